"""Proposing, promoting and rolling back from a template's pages, and its labels' history."""

from datetime import UTC, datetime

import pytest

from registry.base.errors import OperationError
from registry.models import Change, LabelMove, Template
from registry.review.operations import releases, reviews
from registry.versions.operations import cases, labels
from registry.versions.queries import label_history
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.review.pages.reading import words
from tests.registry.review.test_siblings import queries

PAGE = "/templates/small/"
PRODUCTION = f"{PAGE}labels/production/"


@pytest.fixture
def version(author):
    return create_template("small", small_model.template(), author)


@pytest.fixture
def released(propose, release):
    change = propose()
    release(change)
    return change


def production():
    return labels.version_of(Template.objects.get(), "production").number


def test_a_templates_page_shows_production_and_marks_any_other_version(signed_in, propose, version):
    change = propose()
    response = signed_in.get(PAGE)
    assert response.context["version"] == version
    for shown in ("the latest is v2", "bundle?label=production", f"Stop at a heading {change}"):
        assert shown in words(response)
    text = words(signed_in.get(f"{PAGE}versions/2/"))
    assert "not in production, which is v1" in text
    assert f"See change {change}" in text
    assert "Propose v2" not in text


def test_a_protected_label_has_no_control_that_moves_it(signed_in, version, edit, author):
    labels.set_label(version, "staging", author)
    text = words(signed_in.get(edit(stop_strings=["x"]).get_absolute_url()))
    assert "production v1 protected" in text
    assert "Propose v2 for production" in text
    assert [f"{verb} staging" in text for verb in ("Move", "Remove")] == [True, True]
    assert [f"{verb} production" in text for verb in ("Move", "Remove")] == [False, False]


def test_a_viewer_is_offered_nothing_that_writes(client, viewer, released, case):
    client.force_login(viewer)
    for path in (PAGE, f"{PAGE}versions/1/", PRODUCTION, "/templates/", "/runs/"):
        main = client.get(path).text.partition("<main")[2]
        assert not [
            part for part in ('method="post"', "/fork/", "/import/", "/propose/", "/promote/") if part in main
        ]
    for path in ("/import/", "/import/files/", f"{PAGE}versions/1/fork/", f"{PAGE}versions/1/propose/"):
        assert client.get(path).status_code == 403


def test_proposing_a_version_opens_a_change_and_a_refusal_keeps_the_text(signed_in, edit):
    path = f"{edit(stop_strings=['x']).get_absolute_url()}propose/"
    form = {"title": "Stop at x", "label": "v9", "description": "Because"}
    refused = signed_in.post(path, form)
    assert refused.status_code == 400
    assert all(text in refused.text for text in form.values())
    assert signed_in.post(path, form | {"label": "Production"}).url == Change.objects.get().get_absolute_url()
    assert production() == 1


def test_promoting_proposes_the_version_that_was_seen(signed_in, edit, author):
    for stop in "xy":
        labels.set_label(edit(stop_strings=[stop]), "staging", author)
    path = f"{PAGE}labels/staging/promote/"
    assert "staging does not point at v2" in words(signed_in.post(path, {"label": "production", "seen": 2}))
    signed_in.post(path, {"label": "production", "seen": 3})
    assert (Change.objects.get().head.number, production()) == (3, 1)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"reason": " "}, "Say why"),
        ({"seen": 1}, "Nothing was rolled back: production has moved, and points at v2 now"),
        ({"to": 2}, "already points at v2, so nothing was changed"),
        ({"to": 3}, "never pointed at v3"),
    ],
)
def test_a_refused_rollback_moves_nothing(signed_in, released, edit, form, message):
    edit(stop_strings=["x"])
    form = {"to": 1, "seen": 2, "reason": "It loops"} | form
    response = signed_in.post(f"{PRODUCTION}roll-back/", form)
    assert (response.status_code, production()) == (400, 2)
    assert message in words(response)
    assert f'value="{form["reason"]}"' in response.text


def test_history_gives_each_moves_kind_and_cause_as_text(signed_in, propose, release):
    release(propose("<img src=title>"))
    form = {"to": 1, "seen": 2, "reason": "<img src=reason>"}
    response = signed_in.post(f"{PRODUCTION}roll-back/", form, follow=True)
    assert production() == 1
    for shown in (
        "rollback v2 → v1 by author",
        "<img src=reason>",
        "release v1 → v2",
        "<img src=title>",
        "set v1",
    ):
        assert shown in words(response)
    assert "<img" not in response.text + signed_in.get(PRODUCTION, {"at": "<img>"}).text
    assert "alone" not in words(response)


def test_history_says_when_somebody_released_alone(propose, admin, client, run_checks):
    change = propose(by=admin)
    run_checks()
    releases.release(change, 1, admin)
    client.force_login(admin)
    assert "alone, without approval" in words(client.get(PRODUCTION))


def test_a_second_rollback_goes_further_back_by_default(signed_in, released, propose, release, author):
    release(propose(parent=released.head, variables={"third": 3}))
    releases.roll_back(released.head, "production", "Bad", author)
    context = signed_in.get(PRODUCTION).context
    assert ([number for number, *_ in context["choices"]], context["chosen"]) == ([3, 1], 1)
    assert signed_in.get(f"{PRODUCTION}?to=3").context["chosen"] == 3


@pytest.mark.parametrize(
    ("moment", "answer"),
    [
        ("2026-03-09", "did not exist yet"),
        ("2026-03-10", "was v1"),
        ("2026-03-17T11:59:59", "was v1"),
        (" 2026-03-17 12:00:00 ", "was v2"),
        ("2026-03-17T12:30+01:00", "was v1"),
        ("2026-03-24t12:00z", "had been removed"),
        ("last Tuesday", "is not a time"),
        ("0001-01-01T00:00+05:00", "is not a time"),
    ],
)
def test_what_a_label_was_at_a_time(signed_in, version, edit, moment, answer):
    for day, after in ((10, version), (17, edit(stop_strings=["x"])), (24, None)):
        when = datetime(2026, 3, day, 12, 0, 0, 500, UTC)
        LabelMove.objects.create(template=version.template, name="old", after=after, created_at=when)
    assert answer in words(signed_in.get(f"{PAGE}labels/old/", {"at": moment}))


def test_a_label_that_never_was_has_no_page(signed_in, version):
    assert signed_in.get(f"{PAGE}labels/nothing/").status_code == 404
    with pytest.raises(OperationError):
        label_history.parse_moment("\0")


def test_only_an_admin_sets_the_policy(client, admin, reviewer, version):
    path, form = f"{PAGE}policy/", {"protected": "production", "new": "Staging, canary", "approvals": "2"}
    client.force_login(reviewer)
    assert path not in client.get(PAGE).text
    assert client.post(path, form).status_code == 403
    client.force_login(admin)
    refused = client.post(path, form | {"approvals": "two"})
    assert "must be from 0 to 10" in refused.text
    assert form["new"] in refused.text
    assert "needs 2 approvals" in words(client.post(path, form, follow=True))
    assert Template.objects.get().protected_labels == ["canary", "production", "staging"]


def test_the_policy_says_which_labels_lost_protection(client, admin, version):
    client.force_login(admin)
    assert 'value="production" checked' in client.get(f"{PAGE}policy/").text
    saved = client.post(f"{PAGE}policy/", {"new": "staging", "approvals": "1"}, follow=True)
    assert "No longer protected: production." in words(saved)


def test_a_new_label_is_a_deliberate_choice(signed_in, edit):
    path = f"{edit(stop_strings=['x']).get_absolute_url()}propose/"
    assert '<option value="production" selected>' in signed_in.get(path).text
    refused = signed_in.post(path, {"title": "T", "label": "+", "new_label": "v9"}).text
    assert ("data-new selected" in refused, 'value="v9"' in refused) == (True, True)
    signed_in.post(path, {"title": "T", "label": "+", "new_label": "canary"})
    assert Change.objects.get().label == "canary"


def test_a_doubtful_version_is_marked_and_not_preselected(signed_in, released, version, edit, author):
    releases.roll_back(version, "production", "Bad", author)
    page = signed_in.get(PRODUCTION)
    assert (page.context["chosen"], "v2 (rolled back)" in page.text) == (None, True)
    assert "selected disabled>Choose a version" in page.text
    for stop in "xy":
        labels.move(version.template, "production", edit(stop_strings=[stop]), author)
    page = signed_in.get(PRODUCTION)
    assert (page.context["chosen"], "v3 (set by hand" in page.text) == (1, True)


def test_unpinning_says_which_approvals_it_voided(signed_in, propose, case, version, author, reviewer):
    cases.pin(case, version, author)
    change = propose()
    reviews.approve(change, 1, reviewer)
    assert "This voids the approvals" in signed_in.get(PAGE).text
    response = signed_in.post(f"{PAGE}versions/1/cases/{case.pk}/unpin/", follow=True)
    assert f"voided the approvals on {change}" in words(response)


def test_more_moves_and_changes_take_no_more_queries(signed_in, released, version, propose, release, author):
    propose(stop_strings=["open"])
    few = [queries(signed_in, path) for path in (PAGE, PRODUCTION)]
    for i in range(2):
        releases.roll_back(version, "production", "Bad", author)
        release(propose(stop_strings=[f"released {i}"]))
        propose(stop_strings=[f"open {i}"])
    assert [queries(signed_in, path) for path in (PAGE, PRODUCTION)] == few
