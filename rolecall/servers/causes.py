"""Why a server's IDs for one conversation are not the template's."""

import contextlib
import dataclasses
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.io.prefixes import shared_length
from rolecall.servers import evidence, variables
from rolecall.servers.candidates import Candidate, candidates
from rolecall.servers.connection import AbsentError, RefusedError
from rolecall.servers.model import Cause
from rolecall.servers.server import Server, UnaskableError, as_normalized
from rolecall.tokens.encoding import Encoding

_Tried = tuple[Candidate, Encoding]
_PLAIN_WORDS = "the little shop opens every morning"
_MOST_ADDED = 600  # Ollama tokenizes only what fits its context.


class Fault(NamedTuple):
    cause: Cause
    shown: evidence.Evidence | None = None
    remarks: tuple[str, ...] = ()


def faults(server: Server, conversation: Conversation, found: list[int]) -> list[Fault]:
    """Empty when the server gives exactly the template's IDs."""
    tried: list[_Tried] = []
    rest = _after_bos(server, found)
    for candidate, encoding in candidates(server, conversation):
        tried.append((candidate, encoding))
        if _after_bos(server, encoding.ids) == rest or _is_protected(server, candidate, found):
            return _of_bos(server, encoding, found) + _of_rewritings(server, tried[0][1], candidate, encoding)
    if not tried:
        raise UnaskableError("the template does not take it")
    return _unmatched(server, conversation, tried, found)


def has_other_vocabulary(server: Server) -> bool:
    """With the same vocabulary, its IDs for plain words spell those words, however it splits them."""
    ours, theirs = server.template.encode_text(_PLAIN_WORDS).ids, _own_ids(server, _PLAIN_WORDS)
    return bool(theirs) and _letters(server, ours) not in _letters(server, theirs)


def lacked_tokens(server: Server) -> list[str]:
    """The template's added tokens that the server does not make of their text. No probe spells a new one."""
    template = server.template
    added = {i: text for i, (text, _) in template.vocabulary.added_texts.items() if text.strip()}
    asked = sorted(added, key=lambda i: (i not in template.control_ids, -i))[:_MOST_ADDED]
    sample = "".join(f"{added[i]} a " for i in asked)
    theirs = _own_ids(server, sample) if sample else []
    lacked = set(template.encode_text(sample).ids).difference(theirs) if theirs else set()
    return [added[i] for i in asked if i in lacked]


def _own_ids(server: Server, text: str) -> list[int]:
    with contextlib.suppress(AbsentError, RefusedError):
        return server.own_ids(text)
    return []


def _letters(server: Server, ids: list[int]) -> str:
    return "".join(filter(str.isalpha, "".join(map(server.name_of, ids))))


def _unmatched(
    server: Server, conversation: Conversation, tried: list[_Tried], found: list[int]
) -> list[Fault]:
    rest = _after_bos(server, found)
    same_text = (each for each in tried if _after_bos(server, server.tokenize(each[1].text)) == rest)
    tokenized = next(same_text, None)
    candidate, expected = tokenized or max(
        tried, key=lambda each: _likeness(_after_bos(server, each[1].ids), rest)
    )
    # Where BOS also opens each turn, a prompt without it is just another template's.
    bos = _of_bos(server, expected, found) if tokenized or len(found) - len(rest) > 1 else []
    if bos:
        found = expected.ids[: _count_bos(server, expected.ids)] + rest
    if tokenized:
        cause, remark = _of_ids(server, candidate, expected), ""
    else:
        cause, remark = _of_text(server, candidate, expected, rest)
    if cause == "engine" and server.continues(conversation):
        cause = "continuation"
    return [*bos, Fault(cause, evidence.between(server.template, expected, found), (remark,))]


def _of_ids(server: Server, candidate: Candidate, expected: Encoding) -> Cause:
    composed = as_normalized(server.template, expected.text)
    if composed != expected.text and server.tokenize(composed) == expected.ids:
        return "unicode"
    rest = _without_named_tokens(server, candidate, composed)
    if rest != composed and server.tokenize(rest) == server.template.encode_text(rest).ids:
        return "named-token"
    return "tokenizer"


def _without_named_tokens(server: Server, candidate: Candidate, text: str) -> str:
    """Only ordinary pieces, such as Qwen's `</s>`, and only if the template writes none of its own."""
    given = repr(candidate.conversation.to_json()) + candidate.reply
    for name in server.named_tokens:
        if 0 < text.count(name) <= given.count(name) and len(server.template.encode_text(name).ids) > 1:
            text = text.replace(name, "")
    return text


def _of_text(server: Server, candidate: Candidate, expected: Encoding, rest: list[int]) -> tuple[Cause, str]:
    if server.own_encoder:
        return "own-encoder", ""
    if remark := _other_variables(server, candidate, expected, rest):
        return "variables", remark
    if server.source_state() == "same" and server.sources:
        return "engine", ""
    if not server.sources:
        return "template", "It tells no source, so its settings or its Jinja engine could be the cause too."
    with contextlib.suppress(RolecallError):
        theirs = candidate.encode(dataclasses.replace(server.template, sources=server.sources))
        if theirs and theirs.text == expected.text:
            return "engine", ""
    return "template", "Its source is not this one."


def _other_variables(server: Server, candidate: Candidate, expected: Encoding, rest: list[int]) -> str:
    """By the server's own tokenizer, which may also differ in a harmless way."""
    tried = {expected.text}
    for remark, template in variables.guesses(server.template):
        if (encoding := candidate.encode(template)) and encoding.text not in tried:
            tried.add(encoding.text)
            if _after_bos(server, server.tokenize(encoding.text)) == rest:
                return remark
    return ""


def _of_rewritings(server: Server, plain: Encoding, candidate: Candidate, encoding: Encoding) -> list[Fault]:
    shown = None if plain is encoding else evidence.between(server.template, plain, encoding.ids)
    remarks = tuple(f"It {each.says}." for each in candidate.rewritings if not each.fault)
    return [
        *(Fault(each.fault, shown) for each in candidate.rewritings if each.fault),
        *[Fault("date", shown)] * candidate.is_redated,
        *[Fault("rewriting", shown, remarks)] * bool(remarks),
    ]


def _of_bos(server: Server, expected: Encoding, found: list[int]) -> list[Fault]:
    surplus = _count_bos(server, found) - _count_bos(server, expected.ids)
    if not surplus:
        return []
    cause: Cause = "doubled-bos" if surplus > 0 else "missing-bos"
    return [Fault(cause, evidence.between(server.template, expected, found))]


def _is_protected(server: Server, candidate: Candidate, found: list[int]) -> bool:
    """A server that keeps a user's control tokens as text does better than most, and matches too."""
    with contextlib.suppress(RolecallError):
        if not candidate.reply:
            return server.template.reference_ids(candidate.conversation) == found
    return False


def _count_bos(server: Server, ids: Sequence[int]) -> int:
    bos = server.template.bos_id
    return len(list(takewhile(lambda each: each == bos, ids)))


def _after_bos(server: Server, ids: list[int]) -> list[int]:
    return ids[_count_bos(server, ids) :]


def _likeness(ours: list[int], theirs: list[int]) -> int:
    return shared_length(ours, theirs) + shared_length(ours[::-1], theirs[::-1])
