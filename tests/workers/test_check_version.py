"""The check task, and what starts it. tests/site/ has it in real worker processes."""

import pytest

import rolecall
from registry.base.leases import LeaseLostError
from registry.models import Check, Run
from registry.runs.operations import runs
from registry.versions.operations import cases, checks
from registry.versions.operations.templates import fork
from registry.versions.operations.versions import save_version
from registry.versions.queries.rules_revision import RULES_REVISION, revision_of
from workers.tasks import check_version

HELLO = rolecall.Conversation([{"role": "user", "content": "Hello"}])


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(checks, "RULES_REVISION", "sha256:later")


def test_the_stored_report_is_the_librarys(version, template, author, smollm, run_checks):
    faulty = smollm.replace(stop_ids=[2, 19])
    cases.save_case(template, "hello", HELLO, author)
    saved = save_version(template, version, faulty, author).version
    run_checks()
    check = checks.current(saved)
    expected = rolecall.check(faulty, template.to_cases())
    assert check.report == expected
    assert (check.errors, check.warnings) == (len(expected.errors), len(expected.warnings))
    assert (check.rules_revision, list(check.cases), check.run.state) == (
        RULES_REVISION,
        ["hello"],
        "succeeded",
    )


def test_saved_and_forked_versions_each_get_one_run(version, author, smollm):
    saved = save_version(version.template, version, smollm.replace(stop_ids=[0]), author).version
    forked = fork(version, "other", author)
    checks.current(saved)
    checks.catch_up()
    assert [run.version for run in Run.objects.filter(kind="check").order_by("pk")] == [
        version,
        saved,
        forked,
    ]


def test_a_second_delivery_does_nothing(version, run_checks):
    run_checks()
    first = Run.objects.values().get()
    check_version(first["id"])
    assert Run.objects.values().get() == first


def test_a_lost_lease_writes_no_result(version, smollm):
    lease = runs.claim(Run.objects.get().pk)
    work = checks.work_of(lease.run)
    lease.release()
    with pytest.raises(LeaseLostError):
        checks.finish(lease, work, rolecall.check(smollm))
    assert checks.current(version).pending


def test_a_burst_of_changes_to_cases_is_checked_once(template, author, run_checks):
    for name in "abc":
        cases.save_case(template, name, HELLO, author)
    run_checks()
    assert [list(check.cases) for check in Check.objects.all() if check.done] == [["a", "b", "c"]]
    assert set(Run.objects.values_list("state", flat=True)) == {"succeeded"}


def test_new_rules_are_caught_up_with_a_few_at_a_time(version, author, run_checks, upgrade, monkeypatch):
    monkeypatch.setattr(checks, "MOST_UNASKED", 2)
    for name in "ab":
        fork(version, name, author)
    run_checks()
    upgrade()
    for expected in (2, 1, 0):
        checks.catch_up()
        checks.catch_up()
        assert Run.objects.filter(state="queued").count() == expected
        run_checks()
    assert [check.done for check in checks.all_current()] == [True] * 3


def test_an_old_version_is_checked_again_only_when_viewed(
    signed_in, version, author, smollm, upgrade, run_checks
):
    second, _ = (
        save_version(version.template, version, smollm.replace(stop_ids=[n]), author).version for n in (0, 1)
    )
    run_checks()
    upgrade()
    checks.catch_up()
    assert not checks.all_current().filter(version=second).exists()
    for _ in range(2):
        signed_in.get(second.get_absolute_url())
    assert Run.objects.filter(version=second, state="queued").count() == 1


def test_a_worker_with_other_rules_leaves_the_run_for_one_with_the_sites(
    version, upgrade, run_checks, monkeypatch
):
    upgrade()
    run_checks()
    run = Run.objects.get()
    assert (run.state, run.attempts, "same release" in run.step) == ("queued", 0, True)
    monkeypatch.undo()
    run_checks()
    assert checks.current(version).done


def test_a_run_that_was_queued_before_an_upgrade_gives_way_to_a_new_one(version, upgrade, run_checks):
    upgrade()
    checks.catch_up()
    run_checks()
    assert list(Run.objects.order_by("pk").values_list("error_code", flat=True)) == ["withdrawn", ""]
    assert checks.current(version).done


def test_editing_a_rule_changes_the_revision(tmp_path):
    rule = tmp_path / "rule.py"
    rule.write_text("one")
    before = revision_of(tmp_path)
    (tmp_path / "rule.pyc").write_text("compiled")
    assert revision_of(tmp_path) == before
    rule.write_text("two")
    assert revision_of(tmp_path) != before
