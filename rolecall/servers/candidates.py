"""The prompts that a server with the right template could make of one conversation."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations
from typing import NamedTuple

from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, TemplateError
from rolecall.requests.rewriting import Rewriting
from rolecall.servers.server import Server
from rolecall.template import Template
from rolecall.tokens.encoding import Encoding


class Candidate(NamedTuple):
    """`reply` is text that follows the rendered conversation."""

    conversation: Conversation
    reply: str = ""
    rewritings: tuple[Rewriting, ...] = ()
    is_redated: bool = False

    def encode(self, template: Template) -> Encoding | None:
        """As servers do, with control tokens parsed everywhere. None if the template does not take it."""
        try:
            encoding = template.encode_conversation(self.conversation, protect=False)
        except ConversationError, TemplateError:
            return None
        if not self.reply:
            return encoding
        if all(each.reply != "ids" for each in self.rewritings):
            return template.encode_text(encoding.text + self.reply)
        reply = template.encode_text(self.reply, add_special_tokens=True).ids
        return template.inspect_ids(encoding.ids + reply[reply[:1] == [template.bos_id] :])


def candidates(server: Server, conversation: Conversation) -> Iterator[tuple[Candidate, Encoding]]:
    """Each with IDs of its own, the least changed first."""
    seen = set()
    for rewritten in _rewritten(server.rewritings, conversation):
        for candidate in (rewritten, *_redated(server, rewritten)):
            server.connection.check_time()
            encoding = candidate.encode(server.template)
            if encoding and tuple(encoding.ids) not in seen:
                seen.add(tuple(encoding.ids))
                yield candidate, encoding


def _rewritten(rewritings: Sequence[Rewriting], conversation: Conversation) -> Iterator[Candidate]:
    yield Candidate(conversation)
    # By repr, since the order of keys shows in a prompt.
    applicable = [each for each in rewritings if repr(each.apply(conversation)) != repr(conversation)]
    for size in range(1, len(applicable) + 1):
        for chosen in combinations(applicable, size):
            with contextlib.suppress(ConversationError):
                yield _apply(chosen, conversation)


def _apply(rewritings: Sequence[Rewriting], conversation: Conversation) -> Candidate:
    reply = ""
    for each in rewritings:
        if each.reply:
            reply = str(conversation.with_joined_parts().messages[-1].get("content") or "")
        conversation = each.apply(conversation)
    return Candidate(conversation, reply, tuple(rewritings))


def _redated(server: Server, candidate: Candidate) -> Iterator[Candidate]:
    """A day either way, for a server in another time zone."""
    if not any("date" in source or "strftime_now" in source for source in server.template.sources.values()):
        return
    for days in (0, -1, 1):
        today = replace(candidate.conversation, now=datetime.now() + timedelta(days))
        for conversation in server.clocks(today):
            yield candidate._replace(conversation=conversation, is_redated=True)
