"""What the list says about each change, in the same few queries however many there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef

from registry.display.blockers import Blockers
from registry.models import AuditEntry, Change, Comment, Review


class Row(NamedTuple):
    change: Change
    approvals: int
    changes_requested: bool
    comments: int
    new_errors: int
    new_warnings: int
    is_behind: bool
    is_rolled_back: bool

    @property
    def required(self) -> int:
        template = self.change.template
        return template.approvals if self.change.label in template.protected_labels else 0


def rows(ids: Iterable[int]) -> list[Row]:
    ids = list(ids)
    undone = Exists(AuditEntry.objects.filter(change=OuterRef("pk"), action="change.rolled_back"))
    numbered = Change.objects.annotate(
        undone=undone, base_number=F("base__number"), head_number=F("head__number")
    )
    changes = numbered.select_related("template", "author").defer("description").in_bulk(ids)
    written = Comment.objects.filter(thread__change__in=ids).order_by().values_list("thread__change")
    comments, reviews = dict(written.annotate(Count("pk"))), _latest_reviews(ids)
    blockers = Blockers(list(changes.values()))
    return [
        _row(changes[pk], reviews[pk].values(), comments.get(pk, 0), blockers, changes[pk].undone)
        for pk in ids
    ]


def _latest_reviews(ids: list[int]) -> dict[int, dict[int, Review]]:
    latest: dict[int, dict[int, Review]] = defaultdict(dict)
    for review in Review.objects.filter(change__in=ids).select_related("reviewer").order_by("pk"):
        latest[review.change_id][review.reviewer_id] = review
    return latest


def _row(change: Change, reviews: Iterable[Review], comments: int, blockers: Blockers, undone: bool) -> Row:
    verdicts = Counter(
        review.verdict
        for review in reviews
        if (review.round == change.round and review.reviewer.is_reviewer)
        or review.verdict == Review.Verdict.REQUEST_CHANGES
    )
    return Row(
        change,
        verdicts[Review.Verdict.APPROVE],
        Review.Verdict.REQUEST_CHANGES in verdicts,
        comments,
        blockers.new_errors(change),
        blockers.new_warnings(change),
        blockers.is_behind(change),
        undone and blockers.current(change) != change.head_id,
    )
