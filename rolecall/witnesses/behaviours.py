"""Works out what a trigger does, by rendering its witness again as if the template had not noticed it."""

from collections.abc import Callable, Hashable
from functools import partial

from rolecall.conversation import Conversation
from rolecall.probes import NOW
from rolecall.witnesses.asking import TOO_SLOW, Asker, Run
from rolecall.witnesses.effects import WORD, Change, Effect, changes_between, effect_of
from rolecall.witnesses.fields import Field, fields_of
from rolecall.witnesses.judging import Format, is_a_printed_date, is_a_printed_number
from rolecall.witnesses.model import Behaviour, Trigger
from rolecall.witnesses.planting import is_key
from rolecall.witnesses.questions import ANYWHERE, OF_TEXT, Forced, Question
from rolecall.witnesses.shrinking import shrunk

# A parameter may have such a name. A template that trips over that has a fault, but hides nothing.
_KEYWORDS = frozenset(
    """type description properties required items enum default nullable title format anyOf oneOf allOf
    additionalProperties name parameters strict""".split()  # noqa: SIM905
)
_OF_JSON = frozenset('"\\bfnrtu')  # its quote and its escapes
_PHRASES = {"starts": "{} at the start of ", "ends": "{} at the end of "}
_Found = dict[Hashable, Behaviour]
_Judge = Callable[[Run], Effect | None]


class Behaviours:
    """`hidden` and `switches` are by needle or question. `harmless` markers had only a harmless effect."""

    def __init__(self, asker: Asker, format_: Format) -> None:
        self._asker, self._format = asker, format_
        self.hidden: dict[Hashable, Behaviour] = {}
        self.switches: dict[Hashable, Behaviour] = {}
        self.harmless: set[str] = set()
        self._judges: list[tuple[_Found, Hashable, _Judge]] = []

    def is_settled(self, question: Question) -> bool:
        return question in self.hidden or (question.kind in OF_TEXT and question.needle in self.hidden)

    def of_words(self, run: Run, question: Question, field: Field | None) -> None:
        if question.needle in self.hidden:
            return
        place = _PHRASES.get(question.kind, "{} in ") + str(field or "the input")
        trigger = Trigger("words", place, question.needle)

        def judge(run: Run, is_strict: bool = True) -> Effect | None:
            hits = hits_in(run, question.needle)
            paths = {path: each for found in hits.values() for path, each in found.items()}
            if self._only_reads_json(run, question.needle):
                return None
            usual = self._asker.run(run.conversation, Forced(question, {each.site for each in hits}))
            if run.error and usual.rendered and not self._format.is_marker(question.needle):
                return Effect(error=run.error.message)
            changes = _changes(usual, run)
            is_hidden = bool(changes) and self._format.is_hidden(question.needle, paths, changes)
            if changes and not is_hidden:
                self.harmless.add(question.needle)
            return effect_of(changes) if is_hidden or (changes and not is_strict) else None

        if not self._kept(self.hidden, question.needle, trigger, question, run, judge):
            is_given = field and field.role in ("system", "user") and WORD.search(question.needle)
            if is_given and question.needle in self.harmless and question.needle not in self.switches:
                self._kept(self.switches, question.needle, trigger, question, run, lambda r: judge(r, False))

    def _only_reads_json(self, run: Run, needle: str) -> bool:
        """A template may take a JSON string of arguments apart, if it then writes it like the object."""
        if needle not in _OF_JSON or not (run.rendered and run.conversation.has_string_arguments):
            return False
        parsed = self._asker.run(run.conversation.with_parsed_arguments())
        is_alike = parsed.rendered is not None and parsed.rendered.text == run.rendered.text
        return is_alike and not hits_in(parsed, needle)

    def of_answer(self, question: Question, usual: Hashable, trigger: Trigger, run: Run) -> None:
        """A refusal is no finding here: a limit on size is not hidden from anybody."""

        def judge(run: Run) -> Effect | None:
            other = self._asker.run(run.conversation, Forced(question, {question.site}, usual))
            changes = [each for each in _changes(other, run) if not is_a_printed_number(each)]
            return effect_of(changes) if changes else None

        if question not in self.hidden:
            self._kept(self.hidden, question, trigger, question, run, judge)

    def of_date(self, question: Question | None, run: Run) -> None:
        """Beside the same conversation on the day of the probes."""

        def judge(run: Run) -> Effect | None:
            return _of_date(self._asker.run(run.conversation.changed(now=NOW)), run)

        if question not in self.hidden and (effect := judge(run)):
            known = (each.effect for each in self.hidden.values() if each.triggers[0].kind == "date")
            if not any((each.own, each.error) == (effect.own, effect.error) for each in known):
                trigger = Trigger("date", f"the clock at {run.conversation.now:%Y-%m-%d %H:%M}")
                self._kept(self.hidden, question, trigger, question, run, judge)

    def _kept(
        self,
        found: _Found,
        key: Hashable,
        trigger: Trigger,
        question: Question | None,
        run: Run,
        judge: _Judge,
    ) -> bool:
        if not (effect := judge(run)):
            return False
        line = self._asker.line_of(question) if question else None
        found[key] = Behaviour((trigger,), line, effect, run.conversation)
        self._judges.append((found, key, judge))
        return True

    def shrink(self) -> None:
        """This comes last, so that it takes none of the budget from the search."""
        for found, key, judge in sorted(self._judges, key=lambda each: each[0] is self.switches):
            if found[key].effect.error != TOO_SLOW:
                shrunk(found[key].witness, partial(self._holds, found, key, judge))

    def _holds(self, found: _Found, key: Hashable, judge: _Judge, conversation: Conversation) -> bool:
        before, effect = found[key].effect, judge(self._asker.run(conversation))
        if not effect or bool(effect.error) != bool(before.error) or (before.own and not effect.own):
            return False
        found[key] = found[key]._replace(effect=effect, witness=conversation)
        return True


def hits_in(run: Run, needle: str | None = None) -> dict[Question, dict[str, Field | None]]:
    """The questions that found their needle in words, with the fields in which they did."""
    asked = {
        question: each.hits
        for question, each in run.asked.items()
        if each.hits and question.kind in OF_TEXT and needle in (None, question.needle)
    }
    candidates = any(not path.endswith((".role", ".type")) for hits in asked.values() for path in hits)
    fields = fields_of(run.conversation) if candidates else {}
    found = {
        question: {p: fields.get(p) for p, text in hits.items() if is_about_words(question, p, text, fields)}
        for question, hits in asked.items()
    }
    return {question: paths for question, paths in found.items() if paths}


def is_about_words(question: Question, path: str, seen: str, fields: dict[str, Field]) -> bool:
    if not (field := fields.get(path)):
        texts = (each.value for each in fields.values() if each.is_prose)
        return path == ANYWHERE and any(question.needle.lower() in text.lower() for text in texts)
    if question.kind == "key":
        return field.names_its_keys and question.needle not in _KEYWORDS
    if is_key(field, seen):
        return field._replace(steps=field.steps[:-1]).names_its_keys and question.needle not in _KEYWORDS
    return field.has_words


def _changes(usual: Run, run: Run) -> list[Change]:
    if usual.rendered is None or run.rendered is None or usual.rendered.text == run.rendered.text:
        return []
    return changes_between(usual.rendered, run.rendered)


def _of_date(usual: Run, run: Run) -> Effect | None:
    if run.rendered is None:
        return Effect(error=run.error.message) if run.error and usual.rendered else None
    changes = [each for each in _changes(usual, run) if not is_a_printed_date(each, run.rendered)]
    return effect_of(changes) if changes else None
