import json
from datetime import datetime

import pytest
from django.core.exceptions import PermissionDenied

from registry.base.errors import NameTakenError, OperationError
from registry.models import Case, Check
from registry.versions.operations import cases
from registry.versions.operations.labels import set_label
from registry.versions.operations.templates import fork
from rolecall import Conversation
from rolecall.probes import NOW
from tests.registry.review.pages.reading import words
from tests.registry.versions.test_pages import PAGE, SECOND

HELLO = Conversation([{"role": "user", "content": "Hello"}])


def test_a_case_comes_back_exactly_with_its_clock(template, author):
    tools = [{"z": "\0", "a": [1.0, None]}]
    given = Conversation(HELLO.messages, tools, variables={"b": 1, "a": 2}, now=datetime(2030, 1, 2, 3, 4))
    cases.save_case(template, " exact \n one ", given, author)
    [stored] = template.to_cases()
    assert (stored.name, stored.ids) == ("exact one", None)
    assert json.dumps(stored.conversation.to_json()) == json.dumps(given.to_json())


def test_a_case_without_a_clock_gets_the_probes(case):
    assert Case.objects.get().to_case().conversation.now == NOW


@pytest.mark.parametrize(("name", "reason"), [(" ", "a name"), ("x" * 101, "limit of 100"), ("a\0", "NUL")])
def test_a_bad_name_is_refused(template, author, name, reason):
    with pytest.raises(OperationError, match=reason):
        cases.save_case(template, name, HELLO, author)


def test_saving_twice_saves_once_but_never_overwrites(case, template, author):
    assert cases.save_case(template, "refund", case.to_case().conversation, author) == case
    with pytest.raises(NameTakenError, match="refund"):
        cases.save_case(template, "refund", HELLO, author)
    assert Case.objects.get().conversation == case.conversation


def test_pinning_keeps_the_ids_of_that_version(case, version, spaced, author):
    for pinned_from in (version, spaced):
        cases.pin(case, pinned_from, author)
        stored = Case.objects.get()
        expected = pinned_from.to_template().encode(case.conversation["messages"], add_generation_prompt=True)
        assert (stored.ids, stored.pinned_from) == (expected.ids, pinned_from)
    cases.unpin(case, author)
    assert Case.objects.values_list("ids", "pinned_from").get() == (None, None)


def test_a_version_that_refuses_the_case_cannot_pin_it(template, edit, author):
    refusing = edit(template="{{ raise_exception('Not today') }}")
    with pytest.raises(OperationError, match=r"v2 gives no IDs.*Not today"):
        cases.save_case(template, "hello", HELLO, author, pin_to=refusing)
    assert not Case.objects.exists()


def test_another_templates_version_cannot_pin_it(case, version, author):
    with pytest.raises(OperationError, match="not a version of"):
        cases.pin(case, fork(version, "other", author), author)


def test_an_outsider_changes_nothing(case, version, outsider):
    for change in (
        lambda: cases.save_case(case.template, "hello", HELLO, outsider),
        lambda: cases.pin(case, version, outsider),
        lambda: cases.unpin(case, outsider),
        lambda: cases.delete_case(case, outsider),
    ):
        with pytest.raises(PermissionDenied):
            change()


def test_each_change_rechecks_the_labelled_and_latest_versions_only(case, version, edit, author):
    _, third, _ = (edit(stop_ids=[2, extra]) for extra in (3, 4, 5))
    set_label(third, "staging", author)
    for change in (
        lambda: cases.save_case(case.template, "hello", HELLO, author),
        lambda: cases.pin(case, version, author),
        lambda: cases.unpin(case, author),
        lambda: cases.delete_case(case, author),
    ):
        last = Check.objects.latest("pk").pk
        change()
        change()
        assert sorted(Check.objects.filter(pk__gt=last).values_list("version__number", flat=True)) == [
            1,
            3,
            4,
        ]


def test_the_page_pins_shows_a_difference_re_pins_and_deletes(signed_in, case, spaced, run_checks):
    def after(number, action):
        response = signed_in.post(f"{PAGE}versions/{number}/cases/{case.pk}/{action}/")
        assert response.url == f"{PAGE}versions/{number}/"
        run_checks()
        return words(signed_in.get(SECOND))

    assert f"?version=2&amp;case={case.pk}" in signed_in.get(SECOND).text
    differing = after(1, "pin")
    assert "pinned from v1 v2 differs" in differing
    assert "pinned-case-differs" in differing
    assert "pinned from v2 v2 matches" in after(2, "pin")
    assert "Pin to v2" in after(2, "unpin")
    assert "None yet" in after(2, "delete")
    assert "has no such case" in after(2, "pin")


def test_a_case_is_reached_only_through_its_own_template(signed_in, case, version, author):
    fork(version, "other", author)
    for case_id in (case.pk, "9" * 40):
        response = signed_in.post(f"/templates/other/versions/1/cases/{case_id}/delete/", follow=True)
        assert "has no such case" in response.text
    assert Case.objects.exists()
