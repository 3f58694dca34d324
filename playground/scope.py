"""What the page edits: a version by itself, a change's head, or that head merged with its label."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from django.urls import reverse

from playground.basis import Basis, Named
from playground.state import Edits
from registry.base.errors import ConflictError, OperationError
from registry.base.validation import storable
from registry.models import PRODUCTION, Change, Version
from registry.versions.operations import labels
from rolecall import Case
from rolecall.layout import Layout
from rolecall.merging import Merge, has_markers, merge


@dataclass(frozen=True)
class Scope(Basis):
    version: Version
    change: Change | None = None
    onto: Version | None = None  # the label's version, while it is being merged in
    take_theirs: tuple[str, ...] = ()  # the conflicting fields that get the label's value

    @property
    def names(self) -> tuple[str, str]:
        return f"this change ({self.version})", f"{self.change.label if self.change else ''} ({self.onto})"

    @cached_property
    def merged(self) -> Merge | None:
        if not (self.change and self.onto):
            return None
        base, ours, theirs = (each.to_template() for each in (self.change.base, self.version, self.onto))
        return merge(base, ours, theirs, self.names, self.take_theirs)

    @cached_property
    def saved(self) -> Named:
        return Named(str(self.version), self.merged.template if self.merged else self.version.to_template())

    @property
    def compared(self) -> Named | None:
        return _named(self.against) if self.against else None

    @property
    def since(self) -> Named:
        """In a change, what is new is what its release will be asked about."""
        return _named(self.against if self.change and self.against else self.version)

    @property
    def cases(self) -> list[Case]:
        return self.version.template.to_cases()

    def other(self, name: str) -> Named:
        """`name`, `name@label` or `name@v3`. This template's own name may be left out."""
        named, _, which = storable(name).strip().lower().partition("@")
        versions = Version.objects.filter(template__name=named or self.version.template.name).order_by(
            "-number"
        )
        if re.fullmatch("v?[0-9]{1,9}", which):
            found = versions.filter(number=int(which.removeprefix("v"))).first()
        else:
            found = versions.filter(labels__name=which or PRODUCTION).first() or (
                None if which else versions.first()
            )
        if found is None:
            raise OperationError(f"There is no {name!r}. Give a name, name@label or name@v3.")
        return Named(f"{found.template} {found}", found.to_template())

    def layout_of(self, given: Edits) -> Layout | None:
        return super().layout_of(given) if given != Edits() or self.onto else self.version.layout

    @cached_property
    def against(self) -> Version | None:
        """What the page compares with."""
        if self.change:
            return self.onto or self.change.base
        return labels.version_of(self.version.template, PRODUCTION)

    @property
    def against_name(self) -> str:
        if not self.change:
            return PRODUCTION
        return self.change.label if self.onto else "base"

    @property
    def takes_versions(self) -> bool:
        return self.change is not None and self.change.is_open

    @property
    def is_behind(self) -> bool:
        return self.change is not None and self.change.is_open and self.change.head_id != self.version.pk

    @property
    def url(self) -> str:
        """It names the version, so that a reload finds its edits even after somebody else saves."""
        page = reverse("playground:template", args=[self.version.template.name])
        return f"{page}?{urlencode([*self._parameters(), ('version', self.version.number)])}"

    def url_of(self, action: str) -> str:
        path = reverse(f"playground:{action}", args=[self.version.template.name, self.version.number])
        return f"{path}?{urlencode(self._parameters())}" if self.change else path

    def name_of(self, given: Edits) -> str:
        return "merged" if self.onto else super().name_of(given)

    def require_resolved(self, given: Edits) -> None:
        if name := self.unresolved(given):
            raise ConflictError(f"The source “{name}” still has conflict markers. Choose a side for each.")

    def unresolved(self, given: Edits) -> str | None:
        """The name of a source that still has this merge's markers."""
        if not self.onto or given.layout:
            return None
        for name, source in (self.start.sources if given.sources is None else given.sources).items():
            if has_markers(source, self.version.sources.get(name, ""), self.onto.sources.get(name, "")):
                return name
        return None

    def _parameters(self) -> list[tuple[str, int | str]]:
        named = {"change": self.change and self.change.pk, "merge": self.onto and self.onto.number}
        given: list[tuple[str, int | str]] = [(name, value) for name, value in named.items() if value]
        return given + [("theirs", place) for place in self.take_theirs]


def _named(version: Version) -> Named:
    return Named(str(version), version.to_template())
