"""Checks, in the site's own worker and scheduler."""

import signal

from tests.site.processes import eventually


def test_an_import_is_checked_and_checked_again_under_new_rules(serve):
    site = serve()
    assert [run["state"] for run in site.finished_runs("check")] == ["succeeded"]
    site.sign_up()
    assert "System role" in site.get("/templates/model/")
    site.rows("UPDATE registry_check SET rules_revision = 'of an earlier release'")
    eventually(lambda: len(site.finished_runs("check")) == 2)
    first, second = site.rows("SELECT result FROM registry_check")
    assert first == second
    assert site.stop(signal.SIGINT) == 0
    assert "Traceback" not in site.errors
