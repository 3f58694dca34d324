"""What a change needs before its release. The page and the release itself both ask here."""

from functools import cached_property
from typing import Literal, NamedTuple

from django.template.defaultfilters import pluralize

from registry.models import Change, Check, Repin, Review, Role, User, Version, Waiver, standing_reviews
from registry.versions.operations import checks, diffs, labels
from registry.versions.queries.check_pair import PIN_RULE, CheckPair
from rolecall.checks.findings import Finding
from rolecall.comparison import Comparison, Unreached

State = Literal["met", "waiting", "unmet"]


class Condition(NamedTuple):
    """`waiting` needs only time or a reviewer, and `unmet` needs the change to be worked on."""

    name: Literal["base", "checks", "pins", "approvals", "requests"]
    state: State
    text: str


class Gate:
    """As it stands for the `user` who would release. It makes a constant number of queries."""

    def __init__(self, change: Change, user: User) -> None:
        self.change, self.user = change, user

    @cached_property
    def conditions(self) -> list[Condition]:
        return [
            Condition("base", *self._base()),
            Condition("checks", *self._checks()),
            Condition("pins", *self._pins()),
            Condition("approvals", *self._approvals()),
            Condition("requests", *self._requests()),
        ]

    @property
    def missing(self) -> list[Condition]:
        return [condition for condition in self.conditions if condition.state != "met"]

    @property
    def is_ready(self) -> bool:
        return self.change.is_open and not self.missing

    @cached_property
    def current(self) -> Version | None:
        """The label's version. A label that is new has none."""
        return labels.version_of(self.change.template, self.change.label)

    @property
    def is_behind(self) -> bool:
        return self.current not in (None, self.change.base, self.change.head)

    @property
    def is_overtaken(self) -> bool:
        return self.current == self.change.head

    @cached_property
    def checks(self) -> CheckPair:
        return CheckPair(checks.current(self.change.base), checks.current(self.change.head))

    @cached_property
    def diff(self) -> Comparison | None:
        """None until somebody has asked for it."""
        return diffs.stored(self.change.base, self.change.head)

    @property
    def unreached(self) -> tuple[Unreached, ...] | None:
        """The changed lines that were not tried. They block nothing, and an approval covers them."""
        return self.diff.unreached if self.diff else None

    @cached_property
    def waivers(self) -> dict[tuple[str, str], Waiver]:
        return {waiver.key: waiver for waiver in self.change.waivers.select_related("author").order_by("pk")}

    @cached_property
    def new_errors(self) -> list[Finding]:
        """Waived ones included. Pinned cases have a condition of their own."""
        new = self.checks.against.new if self.checks.done else []
        return [finding for finding in new if finding.severity == "error" and finding.rule != PIN_RULE]

    @cached_property
    def differing_pins(self) -> list[Finding]:
        """Re-pinned ones included. A finding's subject is the case's name."""
        return _differing_pins(self.checks.after)

    @cached_property
    def repins(self) -> dict[str, Repin]:
        repins = self.change.repins.select_related("case", "author").order_by("pk")
        return {each.case.name: each for each in repins}

    @cached_property
    def reviews(self) -> list[Review]:
        """Each person's latest."""
        found = standing_reviews.latest().filter(change=self.change)
        return list(found.select_related("reviewer", "version").order_by("pk"))

    @cached_property
    def approvals(self) -> list[Review]:
        return standing_reviews.approvals([self.change], self.reviews)

    @property
    def requests(self) -> list[Review]:
        """A request for changes stands through new versions, until it is replaced or dismissed."""
        return [review for review in self.reviews if review.verdict == Review.Verdict.REQUEST_CHANGES]

    @property
    def required(self) -> int:
        return required_approvals(self.change)

    @cached_property
    def writers(self) -> set[int]:
        return set(self.change.writers.values_list("pk", flat=True))

    @property
    def is_alone(self) -> bool:
        """Approvals are lacking, the user is the only reviewer, and this is not somebody else's work."""
        is_theirs = self.user.pk in self.writers or not self.writers
        return len(self.approvals) < self.required and is_theirs and self._reviewers == {self.user.pk}

    @cached_property
    def _reviewers(self) -> set[int]:
        return set(User.objects.active(Role.REVIEWER).values_list("pk", flat=True))

    def _base(self) -> tuple[State, str]:
        label = self.change.label
        if self.is_overtaken:
            return "unmet", f"{label} already points at {self.current}, so close this change"
        if self.is_behind:
            return "unmet", f"Based on {self.change.base}, but {label} is now {self.current}"
        return "met", f"Based on the current {label} version" if self.current else f"{label} is a new label"

    def _checks(self) -> tuple[State, str]:
        if self.checks.failed:
            return "unmet", f"The check of {self.checks.failed[0].version} did not finish"
        if not self.checks.done:
            return "waiting", "Checks are running"
        if count := sum(finding.key not in self.waivers for finding in self.new_errors):
            return "unmet", f"{count} new error{pluralize(count)} to fix or waive"
        count = len(self.new_errors)
        return "met", f"{count} new error{pluralize(count)}, waived" if count else "No new errors"

    def _pins(self) -> tuple[State, str]:
        pinned = self.change.template.cases.exclude(ids=None).count()
        if not pinned:
            return "met", "No pinned cases"
        if not self.checks.after.done:
            return "waiting", "Pinned cases wait for the checks"
        if count := sum(finding.subject not in self.repins for finding in self.differing_pins):
            return "unmet", f"Pinned cases: {count} of {pinned} differ{pluralize(count, 's,')}"
        # A case that was pinned to the head on the template's page differs from the base instead.
        moved = {finding.subject for finding in self.differing_pins + _differing_pins(self.checks.before)}
        text = f"Pinned cases: {len(moved)} of {pinned} re-pinned" if moved else "Pinned cases are unchanged"
        return "met", text

    def _approvals(self) -> tuple[State, str]:
        if self.is_alone:
            return "met", "No approval needed while you are the only reviewer"
        if not self.required:
            return "met", f"{self.change.label} needs no approval"
        text = f"Approvals: {len(self.approvals)} of {self.required}"
        if len(self.approvals) >= self.required:
            return "met", text
        able = len(self._reviewers - self.writers)
        if able < self.required:
            remedy = "Add a reviewer, or close it and have one person propose the edit anew"
            remedy = remedy if len(self.writers) > 1 else "An admin can add a reviewer"
            who = f"only {able} account{pluralize(able)}" if able else "nobody"
            return "unmet", f"{text}, and {who} can approve it. {remedy}"
        return "waiting", text

    def _requests(self) -> tuple[State, str]:
        if names := ", ".join(review.reviewer.username for review in self.requests):
            return "unmet", f"Changes requested by {names}"
        return "met", "No request for changes"


def required_approvals(change: Change) -> int:
    return change.template.approvals if change.label in change.template.protected_labels else 0


def _differing_pins(check: Check) -> list[Finding]:
    return [finding for finding in check.report.findings if finding.rule == PIN_RULE] if check.done else []
