"""What the list says about each change, in the same few queries however many there are."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Count, F

from registry.models import Change, Comment, Label, Review, Waiver, standing_reviews
from registry.models.rollbacks import Rollbacks
from registry.review.queries.gate import required_approvals
from registry.versions.operations import checks
from registry.versions.queries.check_pair import PIN_RULE
from rolecall.checks.findings import Severity


class Row(NamedTuple):
    change: Change
    approvals: int
    required: int
    changes_requested: bool
    comments: int
    new_errors: int
    new_warnings: int
    is_behind: bool
    is_rolled_back: bool


def rows(ids: Iterable[int]) -> list[Row]:
    ids = list(ids)
    numbered = Change.objects.annotate(base_number=F("base__number"), head_number=F("head__number"))
    found = numbered.select_related("template", "author").defer("description").in_bulk(ids)
    changes = [found[pk] for pk in ids]
    written = Comment.objects.filter(thread__change__in=ids).order_by().values_list("thread__change")
    comments = dict(written.annotate(Count("pk")))
    reviews = list(standing_reviews.latest().filter(change__in=ids).select_related("reviewer"))
    approvals = Counter(review.change_id for review in standing_reviews.approvals(changes, reviews))
    objected = {review.change_id for review in reviews if review.verdict == Review.Verdict.REQUEST_CHANGES}
    labels = Label.objects.filter(template__in={change.template_id for change in changes})
    pointing = {(t, name): v for t, name, v in labels.values_list("template", "name", "version")}
    current = {change.pk: pointing.get((change.template_id, change.label)) for change in changes}
    new, rollbacks = _new_findings(changes), Rollbacks(changes)
    return [
        Row(
            change,
            approvals[change.pk],
            required_approvals(change),
            change.pk in objected,
            comments.get(change.pk, 0),
            new[change.pk, "error"],
            new[change.pk, "warning"],
            change.is_open and current[change.pk] not in (None, change.base_id, change.head_id),
            rollbacks.of(change) is not None,
        )
        for change in changes
    ]


def _new_findings(changes: Sequence[Change]) -> Counter[tuple[int, Severity]]:
    """Counts what an open change's base lacks or has less gravely, apart from errors that are waived."""
    findings = _findings({pk for each in changes if each.is_open for pk in (each.base_id, each.head_id)})
    waived = set(Waiver.objects.filter(change__in=changes).values_list("change", "rule", "subject"))
    counts: Counter[tuple[int, Severity]] = Counter()
    for change in changes:
        if change.is_open and change.base_id in findings:
            before = set(findings[change.base_id])
            for key, severity in findings.get(change.head_id, []):
                is_known = (key, severity) in before or (key, "error") in before
                if not (is_known or (severity == "error" and (change.pk, *key) in waived)):
                    counts[change.pk, severity] += 1
    return counts


def _findings(versions: set[int]) -> dict[int, list[tuple[tuple[str, str], Severity]]]:
    """Of the versions whose checks are done. Reports are read as plain JSON, since building one is slow."""
    done = checks.all_current().filter(version__in=versions, errors__isnull=False)
    return {
        pk: [((f["rule"], f["subject"]), f["severity"]) for f in report["findings"] if f["rule"] != PIN_RULE]
        for pk, report in done.values_list("version", "result")
        if report
    }
