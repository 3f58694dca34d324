"""Token diffs of versions, each worked out once for a revision of the code and of the cases."""

import rolecall
from registry.models import Diff, Template, Version
from registry.versions.queries import model_facts
from registry.versions.queries.rules_revision import RULES_REVISION
from rolecall.comparison import Comparison


def stored(before: Version, after: Version) -> Comparison | None:
    row = Diff.objects.filter(before=before, after=after, basis=_basis(after)).first()
    return Comparison.model_validate(row.result) if row else None


def between(before: Version, after: Version) -> Comparison:
    """On the probes, and the cases of the later version's template."""
    if found := stored(before, after):
        return found
    basis = _basis(after)
    rows = model_facts.embedding_rows(after) if before.snapshot_hash != after.snapshot_hash else None
    found = rolecall.diff(before.to_template(), after.to_template(), after.template.to_cases(), rows)
    row = Diff(before=before, after=after, basis=basis, result=found.model_dump(mode="json"))
    Diff.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["before", "after"], update_fields=["basis", "result"]
    )
    return found


def _basis(version: Version) -> str:
    cases_revision = Template.objects.values_list("cases_revision", flat=True).get(pk=version.template_id)
    return f"{RULES_REVISION} {cases_revision}"
