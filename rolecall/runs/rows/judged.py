"""A file's records as rows: for SFT only what was not judged bad, and for preferences every answer."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from rolecall.errors import ConversationError, RolecallError
from rolecall.masks.chat import trained_replies
from rolecall.requests import columns, flat, preferences
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.preferences import LABELS, BadAnswerError, IdenticalAnswersError, Kind
from rolecall.requests.shapes import Shape, body_of
from rolecall.requests.turns import is_plain_chat
from rolecall.runs.flags import Flag
from rolecall.runs.methods import Method
from rolecall.runs.rows.piece import Format
from rolecall.runs.rows.row import PlainRow, Row

_JUDGING = (*LABELS, "rejected", "body")
_METHODS: dict[Kind, Method] = {"pair": "dpo", "good": "kto", "bad": "kto", "plain": "sft"}

_UNSUITED: dict[tuple[Method, Kind], str] = {
    ("dpo", "plain"): "It has no rejected answer, so it is not a pair.",
    ("dpo", "good"): "It has one labelled answer, and not a pair.",
    ("dpo", "bad"): "It has one labelled answer, and not a pair.",
    ("kto", "plain"): "It has no label that says whether its answer is good.",
}


class Judged(NamedTuple):
    """`row` ends with the labelled answer, which may be bad, or with a pair's chosen one.

    `rejected` is the same row with a pair's other answer.
    """

    kind: Kind
    row: Row
    rejected: Row | None = None


class RowReader(NamedTuple):
    """`unread` names a table's columns that were left in the file."""

    format: Format
    shape: Shape
    unread: Sequence[str]

    def row(self, number: int, record: Any) -> Row:
        """A row that is refused for its label or its pair has no body, and one note whose flag says why."""
        if isinstance(record, RolecallError):
            return Row(number, None, str(record))
        reading = Reading()
        columns.note_unread(self.unread, reading)
        try:
            body = body_of(record, self.shape, self.format not in ("json", "jsonl"), reading)
        except BadAnswerError as error:
            return _refused(number, "unsuited", str(error))
        except IdenticalAnswersError as error:
            return _refused(number, "identical", str(error))
        except RolecallError as error:
            return Row(number, None, str(error))
        return Row(number, body, notes=reading.notes)

    def for_method(self, method: Method, number: int, record: Any) -> Judged:
        is_whole = self.format in ("json", "jsonl") and not self.unread
        if method == "sft" and is_whole and self.shape == "messages" and is_plain_chat(record):
            return Judged("plain", PlainRow(number, record))
        if method == "sft":
            return Judged(kind_of(record), self.row(number, record))
        found = self.judged(number, record)
        if found.row.body and (cause := _UNSUITED.get((method, found.kind))):
            return Judged(found.kind, _refused(number, "unsuited", cause))
        return found

    def judged(self, number: int, record: Any) -> Judged:
        kind = kind_of(record)
        row = self.row(number, _unlabelled(record) if kind in ("good", "bad") else record)
        if kind == "plain" or row.body is None:
            return Judged(kind, row)
        try:
            _check_answer(row.body["messages"])
            if kind == "pair":
                return _pair(row, row.body, record)
        except RolecallError as error:
            return Judged(kind, Row(number, None, str(error)))
        return Judged(kind, row._replace(notes=(*row.notes, *_label_notes(row.body, record))))


def kind_of(record: Any) -> Kind:
    try:
        if not isinstance(record, dict) or columns.meanings(record).keys().isdisjoint(_JUDGING):
            return "plain"
        kinds = map(preferences.judgement_of, (columns.fields_of(record), _own_fields(record)))
        return min(kinds, key=("pair", "bad", "good", "plain").index)
    except RolecallError:
        return "plain"


def method_of(records: Sequence[Any]) -> Method:
    """The method that suits most records. If any label is neither good nor bad, all are class labels."""
    readable = [record for record in records if isinstance(record, dict | list)]
    counts = Counter(_METHODS[kind_of(record)] for record in readable)
    if any(map(_has_class, readable)):
        counts["sft"] += counts.pop("kto", 0)
    return max(_METHODS.values(), key=counts.__getitem__) if counts else "sft"


def rejected_column(record: Any) -> str | None:
    return columns.meanings(columns.request_of(record))["rejected"] if kind_of(record) == "pair" else None


def _refused(number: int, flag: Flag, cause: str) -> Row:
    return Row(number, None, cause, ((flag, cause),))


def _has_class(record: Any) -> bool:
    with contextlib.suppress(RolecallError):
        label = columns.fields_of(record).get("label")
        return not is_empty(label) and preferences.verdict_of(label) is None
    return False


def _own_fields(record: dict[str, Any]) -> flat.Fields:
    """A batch API's line may have a label beside its body."""
    return {key: record[name] for key, name in columns.meanings(record).items() if key in LABELS}


def _unlabelled(record: dict[str, Any]) -> dict[str, Any]:
    named, request = columns.meanings(record), columns.request_of(record)
    verdicts = {named[key]: preferences.verdict_of(label) for key, label in _own_fields(record).items()}
    rest = {name: value for name, value in record.items() if verdicts.get(name) is None}
    return rest if request is record or "body" not in named else rest | {named["body"]: _unlabelled(request)}


def _check_answer(messages: list[dict[str, Any]]) -> None:
    if messages[-1].get("role") != "assistant":
        raise ConversationError("It does not end with an answer to judge.")
    if len(messages) == 1:
        raise ConversationError("Its answer has no prompt.")
    if messages[-1].get("weight") == 0:
        raise ConversationError("The answer that it judges is marked as not to be trained.")


def _label_notes(body: dict[str, Any], record: Any) -> list[tuple[str, str]]:
    """In a chat, a label judges the last reply. Beside a completion, it judges all of that."""
    fields = columns.fields_of(record)
    if fields.keys() & {"messages", "history"} or len(trained_replies(body["messages"])) < 2:
        return []
    return [("doubtful", "Its label judges several replies, and only the last can be trained.")]


def _pair(chosen: Row, body: dict[str, Any], record: Any) -> Judged:
    fields, reading, named = columns.fields_of(record), Reading(), Reading()
    columns.note_unread([str(rejected_column(record))], named)
    notes = tuple(note for note in chosen.notes if note not in named.notes)
    try:
        messages = _with_rejected(body["messages"], fields, reading)
        _check_answer(messages)
    except ConversationError as error:
        raise ConversationError(_of_rejected(str(error))) from None
    own = tuple((flag, _of_rejected(sentence)) for flag, sentence in reading.notes)
    reading.joined += body.get("joined_parts", [])
    rejected = Row(chosen.number, body | {"messages": messages} | reading.joined_parts, notes=own)
    return Judged("pair", chosen._replace(notes=notes), rejected)


def _with_rejected(chosen: list[dict[str, Any]], fields: flat.Fields, reading: Reading) -> list[Any]:
    """The rejected side is read as any chat is. Unless it has a prompt, it takes the chosen side's."""
    chat: flat.Fields = {key: fields[key] for key in ("tools", "functions") if key in fields}
    chat["messages"] = preferences.turns_of(fields, "rejected")
    messages: list[Any] = body_of(chat, "messages", False, reading)["messages"]
    if preferences.has_prompt(messages):
        has_system = not is_empty(fields.get("system")) and messages[0]["role"] != "system"
        return chosen[:has_system] + messages
    # A pair's prompt trains nothing. Without `chosen`, ms-swift replaces the last reply.
    start = trained_replies(chosen)[0] if preferences.is_pair(fields) else -1
    return chosen[:start] + messages


def _of_rejected(sentence: str) -> str:
    named = re.sub(r"^messages\b", "rejected", sentence)
    return named if "rejected" in named[:30] else f"Rejected side: {named}"
