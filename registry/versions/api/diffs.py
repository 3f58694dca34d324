"""What differs between two versions: in tokens, in fields and in the source."""

from typing import Literal

from django.http import HttpRequest
from ninja import Query
from pydantic import BaseModel, Field

from registry.base.api import find
from registry.base.api.routing import Subject
from registry.base.api.shapes import Shown
from registry.models import Version
from registry.review.queries import anchors
from registry.versions.operations import diffs
from registry.versions.queries import source_diff
from rolecall.comparison import Comparison, Group

router = Subject("diffs")


class Difference(Group):
    """One distinct difference: other text, the same text as other IDs, or probes that now fail or work."""

    key: str = Field(description="Names it in a thread.")


class Line(Shown):
    kind: Literal["same", "removed", "added"]
    old: int | None
    new: int | None
    text: str
    """With its line end."""


class Diff(Comparison):
    """The `verdict` is `same` only with a proof. `changed` names the conversations whose IDs differ.

    `differs` is true for that verdict, and also if a changed line was not tried, which `unreached` lists.
    `unturned` has the questions that no conversation answered the other way, and `ran_out` says that
    the search for witnesses stopped at its budget.
    """

    groups: tuple[Difference, ...]
    sources: dict[str, list[list[Line]]] = Field(description="The hunks of each source that differs.")


class Sides(BaseModel):
    before: str = Field(description="A version's number, or `other@3` for a version of another template.")
    after: str = Field(description="The same.")

    def versions(self, name: str) -> tuple[Version, Version]:
        return _named(name, self.before), _named(name, self.after)


def _named(name: str, text: str) -> Version:
    other, _, number = text.rpartition("@")
    return find.version(other or name, number)


def _shown(before: Version, after: Version) -> Diff:
    found = diffs.between(before, after)
    groups = [Difference(**dict(group), key=anchors.key_of(group)) for group in found.groups]
    sources = {
        name: hunks
        for name in before.sources | after.sources
        if (hunks := _hunks(before.sources.get(name, ""), after.sources.get(name, "")))
    }
    return Diff.model_validate(dict(found) | {"groups": groups, "sources": sources})


def _hunks(before: str, after: str) -> list[list[Line]]:
    return [[Line.of(line) for line in hunk] for hunk in source_diff.hunks(source_diff.align(before, after))]


@router.get("/templates/{name}/diff", response=Diff)
def compare_versions(request: HttpRequest, name: str, query: Query[Sides]) -> Diff:
    """Compare two versions."""
    return _shown(*query.versions(name))


@router.get("/changes/{int:change_id}/diff", response=Diff)
def get_change_diff(request: HttpRequest, change_id: int) -> Diff:
    """Compare a change's base and head."""
    change = find.change(change_id)
    return _shown(change.base, change.head)
