"""What a page's edits apply to: a version in the site, or a file under `rolecall play`."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from playground import edits
from playground.state import Edits
from rolecall import Case, Template
from rolecall.layout import Layout


class Named(NamedTuple):
    name: str
    template: Template

    def __str__(self) -> str:
        return self.name


class Basis(ABC):
    @property
    @abstractmethod
    def saved(self) -> Named:
        """The template before any edit."""

    @property
    @abstractmethod
    def compared(self) -> Named | None:
        """What the page's diff is against."""

    @abstractmethod
    def other(self, name: str) -> Named:
        """A template that the person has named, to see beside this one."""

    @property
    def start(self) -> Template:
        return self.saved.template

    @property
    def since(self) -> Named:
        """Its findings are not new."""
        return self.saved

    @property
    def cases(self) -> list[Case]:
        return []

    def layout_of(self, given: Edits) -> Layout | None:
        template = self.edited(given)
        template.compile()
        return template.layout

    def name_of(self, given: Edits) -> str:
        return self.saved.name if given == Edits() else "edited"

    def edited(self, given: Edits) -> Template:
        self.require_resolved(given)
        return edits.apply(given, self.start)

    def require_resolved(self, given: Edits) -> None:  # noqa: B027
        """Only a merge has anything to resolve."""

    def unresolved(self, given: Edits) -> str | None:
        return None
