"""Comparing the texts that a template writes between a reply's words, atom by atom."""

from rolecall.replies.marks import Marks


class Gaps:
    """Whitespace does not keep two texts from being alike, and no marker is ever parted."""

    def __init__(self, marks: Marks) -> None:
        self._marks = marks

    def start(self, text: str, *others: str) -> str:
        """As much of the text's start as the others have too."""
        for other in others:
            atoms = self._marks.atoms(text)
            text = "".join(atoms[: _shared(atoms, self._marks.atoms(other))])
        return text

    def end(self, text: str, other: str) -> str:
        atoms = self._marks.atoms(text)[::-1]
        return "".join(reversed(atoms[: _shared(atoms, self._marks.atoms(other)[::-1])]))

    def after(self, text: str, *starts: str) -> str:
        """The text without each of these in turn, where it begins with that."""
        for start in starts:
            if _is_alike(shared := self.start(text, start), start):
                text = text[len(shared) :]
        return text

    def before(self, text: str, end: str) -> str:
        shared = self.end(text, end)
        return text[: len(text) - len(shared)] if _is_alike(shared, end) else text

    def repeated(self, first: str, between: str, last: str) -> tuple[str, str, str, str, str]:
        """From the gaps around two items: what opens all, opens one, closes one, parts two and closes all."""
        close = self.start(between, last).rstrip()
        opening = self.end(between[len(close) :], first).lstrip()
        separator = between[len(close) : len(between) - len(opening)]
        return self.before(first, opening), opening, close, separator, self.after(last, close)

    def from_last_marker(self, text: str, words: str | None = None) -> str:
        """Also from the marker before that, if the two enclose a word. `words` limits which."""
        atoms = self._marks.atoms(text)
        places = [index for index, atom in enumerate(atoms) if self._marks.is_marker(atom)]
        if len(places) > 1 and not "".join(atoms[places[-1] + 1 :]).strip():
            enclosed = "".join(atoms[places[-2] + 1 : places[-1]])
            if enclosed[-1:].strip() and (words is None or enclosed in words):
                places.pop()
        return "".join(atoms[places[-1] :]) if places else text.lstrip()


def _is_alike(text: str, other: str) -> bool:
    return "".join(text.split()) == "".join(other.split())


def _shared(atoms: list[str], others: list[str]) -> int:
    """How many of the atoms begin the others too. Whitespace at the end counts if both have it."""
    here = there = count = 0
    while here < len(atoms):
        if there < len(others) and atoms[here] == others[there]:
            is_next = count == here
            here, there = here + 1, there + 1
            count = here if is_next or not atoms[here - 1].isspace() else count
        elif atoms[here].isspace():
            here += 1
        elif there < len(others) and others[there].isspace():
            there += 1
        else:
            break
    return count
