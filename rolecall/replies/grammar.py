"""A reply format, compiled for one tokenizer."""

import re
from functools import partial

from rolecall.replies.literals import Literals
from rolecall.replies.marks import TOKEN, Marks
from rolecall.replies.model import Block, Calls, Pairs, ReplyFormat, texts_of
from rolecall.replies.patterns import END, Ends, Pattern

_BODY = re.compile(r"\{arguments\}|\{call\}")


class Grammar:
    """`pads` says that the tokenizer puts a space after each control token, as old SentencePiece does."""

    def __init__(self, form: ReplyFormat, marks: Marks, pads: bool = False) -> None:
        self.form, self.marks, self._pads = form, marks, pads
        self.header, self.between = self.pattern(form.header), self.pattern(form.between)
        self.has_marked_header = bool(TOKEN.match(marks.marked(self.header.text)))
        self.ending, self.end = self.pattern(form.ending), self.pattern(END)
        reasoning = form.reasoning or Block()
        self.reasoning_open, self.reasoning_close = map(self.pattern, (reasoning.open, reasoning.close))
        self.text_open, self.text_close = map(self.pattern, (form.text.open, form.text.close))
        self.channel = self._channel()
        self.spelling = "\n".join(texts_of(form.model_copy(update={"header": ""})))
        self.calls = CallGrammar(form.calls, self) if form.calls else None
        cues = self.calls.cues_in_text if self.calls else []
        self.closers = [self.text_close, self.ending, self.between]
        self.in_text = Ends([*self.closers, *cues], "" if self.ending else form.ending)
        self.in_reasoning = Ends([self.reasoning_close, *cues])
        self.to_reasoning_close = Ends([self.reasoning_close])

    def pattern(self, text: str) -> Pattern:
        pattern = Pattern(text, self.marks)
        if self._pads and pattern and pattern.atoms[-1] in self.marks.tokens:
            pattern.after = " " + pattern.after
        return pattern

    def _channel(self) -> Pattern | None:
        """Where each part has a header: that of text, with any word in place of its last one."""
        atoms = self.marks.atoms(self.form.text.open)
        words = [index for index, atom in enumerate(atoms) if atom.isalpha()]
        if not (self.between and words and self.marks.is_marker(atoms[-1])):
            return None
        atoms[words[-1]] = "{type}"
        return self.pattern("".join(atoms))


class CallGrammar:
    def __init__(self, form: Calls, grammar: Grammar) -> None:
        self.form, marks, pattern = form, grammar.marks, grammar.pattern
        head, tail = _BODY.split(form.pattern, maxsplit=1)
        self.is_object = "{call}" in form.pattern
        self.open, self.separator, self.close = map(pattern, (form.open, form.separator, form.close))
        self.head, self.tail = pattern(head), pattern(tail)
        self.unclosed_tail = pattern(_without_last_marker(tail, marks) + END)
        self.bare = pattern(form.bare) if form.bare else None
        self.literals = Literals(marks, form.quote, is_python=form.pairs is not None)
        start = head + "{" * (form.pairs is None and not head.endswith("{name}"))
        self.cue, self.call_cue = (pattern(_cue(text, marks)) for text in (form.open + start, start))
        self.next = pattern(form.separator + self.call_cue.text)
        self.is_marked = marks.is_marker(self.cue.atoms[0])
        self.is_token = bool(TOKEN.search(marks.marked(self.cue.text)))
        self.is_named = self.is_marked or any(atom.isalpha() for atom in self.cue.atoms)
        follows_text = form.text == "before" and not grammar.text_close and not self.cue.starts_with_slot
        # A call that follows a broken one has no `open` of its own.
        self.cues = [self.cue, self.call_cue] if _is_marked(self.call_cue, marks) else [self.cue]
        self.cues_in_text = self.cues if self.is_marked or follows_text else []
        self.pairs = PairGrammar(form.pairs, tail, self, grammar) if form.pairs else None
        self.reordered = _reordered(head, grammar)


class PairGrammar:
    def __init__(self, form: Pairs, tail: str, calls: CallGrammar, grammar: Grammar) -> None:
        self.separator = grammar.pattern(form.separator)
        self.is_raw, self.item = form.values == "raw", form.item
        texts = [text.partition("{value}")[::2] for text in (form.string, form.pattern) if text]
        follows = [form.separator + head for head, _ in texts[::-1]] + _endings(tail, calls, grammar.marks)
        follows += [close for _, close in texts if form.item]
        self.kinds = [PairKind(head, close, follows, calls, grammar) for head, close in texts]
        self.string = self.kinds[0] if form.string else None


class PairKind:
    """A raw value ends only where what follows it fits too, so it may hold its own closing tag."""

    def __init__(
        self, head: str, close: str, follows: list[str], calls: CallGrammar, grammar: Grammar
    ) -> None:
        self.head, self.close = grammar.pattern(head), grammar.pattern(close)
        self.closings = [grammar.pattern(close + follow) for follow in follows]
        # A value that is not closed must not swallow the next call.
        cues = [cue for cue in calls.cues if calls.is_token and cue.atoms[0] not in head + close]
        self.ends = Ends([*self.closings, *cues])


def _is_marked(cue: Pattern, marks: Marks) -> bool:
    return bool(cue) and marks.is_marker(cue.atoms[0])


def _cue(opening: str, marks: Marks) -> str:
    """What tells that a call begins: its first marker, or else all that comes before its arguments."""
    atoms = marks.atoms(opening)
    first = next((index for index, atom in enumerate(atoms) if not atom.isspace()), 0)
    return "".join(atoms[: first + 1]) if atoms and marks.is_marker(atoms[first]) else opening


def _without_last_marker(text: str, marks: Marks) -> str:
    atoms = marks.atoms(text.rstrip())
    return "".join(atoms[:-1]) if atoms and marks.is_marker(atoms[-1]) else text


def _endings(tail: str, calls: CallGrammar, marks: Marks) -> list[str]:
    """What may follow a call's last argument. Mere punctuation is too common to end a value by itself."""
    unclosed = partial(_without_last_marker, marks=marks)
    if any(map(marks.is_marker, marks.atoms(tail))):
        return [tail, unclosed(tail) + END]
    close = calls.form.close
    is_sure = any(map(marks.is_marker, marks.atoms(close)))
    return [tail + calls.next.text, tail + close + END * (not is_sure), tail + unclosed(close) + END]


def _reordered(head: str, grammar: Grammar) -> Pattern | None:
    """Where each part has a header, a model may name the recipient after the channel, not before it."""
    recipient, slot, rest = head.partition("{name}")
    atoms = grammar.marks.atoms(rest)
    if not (grammar.channel and slot and len(atoms) > 2 and atoms[0] == grammar.channel.atoms[0]):
        return None
    return grammar.pattern(f"{atoms[0]}{{type}} {recipient}{{name}}")
