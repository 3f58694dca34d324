import pytest

import rolecall
from rolecall.render import isolation

LOOP = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


@pytest.mark.parametrize("is_isolated", [False, True])
def test_a_hang_on_one_probe_is_a_finding_and_the_other_rules_report(new, monkeypatch, request, is_isolated):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "2")
    if is_isolated:
        isolation.enable(1)
        request.addfinalizer(isolation.shutdown)
    found = new("{%- if tools %}", f"{{%- if documents %}}{LOOP}{{% endif %}}{{%- if tools %}}", stop_ids=[0])
    assert [(f.rule, f.probe) for f in found] == [
        ("reply-end-not-a-stop", "ends with a reply"),
        ("hang", "documents"),
    ]
    assert "ROLECALL_MAX_RENDER_SECONDS" in found[1].message


def test_a_hang_on_every_probe_ends(smollm, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "0.5")
    report = rolecall.check(smollm.replace(template=LOOP, stop_ids=[19]))
    assert {finding.rule for finding in report.errors} == {"hang", "stop-id-is-text"}
