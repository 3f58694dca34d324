"""The prompt of one state. A long one is kept for a minute, for scrolling and searching."""

import hashlib
import pickle
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from cachetools import TTLCache

from playground.chat import read_tab
from playground.log_lines import looks_escaped, unescaped
from playground.state import State
from rolecall import Template
from rolecall.conversation import Conversation
from rolecall.render import following, isolation
from rolecall.requests.bodies import Body
from rolecall.tokens.encoding import Encoding

LONG = 8000
"""Of a prompt with more tokens, only those near the screen are sent, and slow notes come later."""
_KEPT_TOKENS = 600_000  # A token's ID and offsets take about 200 bytes.

_lock = threading.Lock()
_prompts: TTLCache[Hashable, Prompt] = TTLCache(
    _KEPT_TOKENS, 60, getsizeof=lambda each: len(each.encoding.ids)
)
_bodies: TTLCache[bytes, Body | None] = TTLCache(4, 60)  # These outlast an edit of the template.


@dataclass(frozen=True)
class Prompt:
    """`body` has the conversation with the source that the page has chosen. A raw prompt has none."""

    template: Template
    encoding: Encoding
    body: Body | None = None

    @property
    def is_long(self) -> bool:
        return len(self.encoding.ids) > LONG

    @cached_property
    def conversation(self) -> Conversation | None:
        """As the template gets it."""
        return self.body and self.template.fitted(self.body.conversation)

    @cached_property
    def followed(self) -> following.Followed | None:
        return self.follow()

    def follow(self, watched: int = 0) -> following.Followed | None:
        """None if another render gives other text, as one with `random` does."""
        if not (conversation := self.conversation):
            return None
        template = self.template
        source = template.sources[template.source_name(conversation)]
        found = isolation.run(
            following.follow, source, conversation, template.own_variables, template.roles, watched
        )
        return found if found.rendered.text == self.encoding.text else None


def as_rendered(conversation: Conversation, state: State, template: Template) -> Conversation:
    """The conversation with the source that the page has chosen."""
    if state.display.source in template.sources:
        conversation = conversation.changed(chat_template=state.display.source)
    return conversation


def prompt_of(state: State, template: Template, on_read: Callable[[Body], None] = lambda _: None) -> Prompt:
    """`on_read` is given the conversation before it is rendered, which may fail."""
    given, display = state.input, state.display
    input_key = hashlib.sha256(pickle.dumps(given.model_dump())).digest()
    key = (input_key, template.digest, repr(template.variables), display.protects, display.source)
    with _lock:
        prompt, read = _prompts.get(key), _bodies.get(input_key)
    if prompt:
        if prompt.body:
            on_read(prompt.body)
        return prompt
    if given.tab == "raw":
        text = unescaped(given.raw) if given.unescape and looks_escaped(given.raw) else given.raw
        prompt = Prompt(template, template.encode_text(text, given.add_special_tokens))
    else:
        read = read or read_tab(given)
        on_read(body := read._replace(conversation=as_rendered(read.conversation, state, template)))
        encoding = template.encode_conversation(body.conversation, display.protects, offsets=True)
        prompt = Prompt(template, encoding, body)
    if LONG < len(prompt.encoding.ids) <= _KEPT_TOKENS:
        with _lock:
            _prompts.setdefault(key, prompt)
            _bodies.setdefault(input_key, read)
    return prompt
