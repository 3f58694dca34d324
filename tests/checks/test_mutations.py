import pytest

import rolecall
from tests.checks.mutations import SUBJECTS, mutants, subject
from tests.witnesses.test_planted import RULES


def missed_in(subjects):
    """How many faults were planted, and those that gave no new error or warning without witnesses."""
    planted, missed = 0, []
    for model, name in subjects:
        template = subject(model, name)
        before = rolecall.check(template, ignore=RULES)
        for kind, mutant in mutants(template):
            planted += 1
            if all(
                finding.severity == "info"
                for finding in rolecall.check(mutant, ignore=RULES).against(before).new
            ):
                missed.append((name or model, kind))
    return planted, missed


@pytest.mark.parametrize(
    ("subjects", "fewest"),
    [(SUBJECTS[:1] + SUBJECTS[2:3], 80), pytest.param(SUBJECTS, 800, marks=pytest.mark.full)],
)
def test_at_least_95_in_100_planted_faults_are_found(subjects, fewest):
    planted, missed = missed_in(subjects)
    print(f"{planted - len(missed)} of {planted} planted faults were found. Missed: {missed}")
    assert planted >= fewest
    assert len(missed) <= planted * 0.05, missed
