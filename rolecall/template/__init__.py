"""A template: everything that turns a conversation into token IDs and ends the reply."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, SupportsIndex, Unpack

from rolecall import masks
from rolecall.conversation import Conversation
from rolecall.errors import FieldError
from rolecall.io.frozen import FrozenDict
from rolecall.io.plain import PlainCopier
from rolecall.origin import Rendered
from rolecall.render import engine, isolation, output_cap, parts
from rolecall.render.plain import PlainRenderer, own_text
from rolecall.render.render_limits import USUAL, Options
from rolecall.render.sources import source_name
from rolecall.template.content import Content
from rolecall.template.digest import digest_of
from rolecall.template.keywords import Keywords, changed_fields
from rolecall.template.provenance import Provenance
from rolecall.tokens import decoding
from rolecall.tokens.decoding import ControlMode, Decoder
from rolecall.tokens.encoder import Encoder
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.snapshot import Loader, Snapshot
from rolecall.tokens.vocabulary import Vocabulary, vocabulary_of
lazy from rolecall.layout import Layout
lazy from rolecall.replies.model import ReplyFormat
lazy from rolecall.replies.openings import Prompt
lazy from rolecall.replies.parser import Language, Parser, Written
lazy from rolecall.replies.reply import Reply
lazy from rolecall.replies.rollout import Rollout
lazy from rolecall.template.derived_layout import derive
lazy from rolecall.template.replying import format_of, language_of

Messages = Sequence[Any]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Template(Content):
    """Immutable, and safe to share between threads. Get one from `rolecall.load`."""

    snapshots: Mapping[Loader, Snapshot]
    authored_layout: Layout | None = None
    provenance: Provenance = field(default_factory=Provenance)
    config_stops: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The stop IDs that each of the model's configs named when it was imported."""
    model_settings: Mapping[str, str] | None = None
    """What else each of the model's configs sets, as JSON text, for exports to keep. None if unknown."""

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            config_stops=FrozenDict({file: tuple(ids) for file, ids in self.config_stops.items()}),
            model_settings=None if self.model_settings is None else FrozenDict(self.model_settings),
        )

    def __repr__(self) -> str:
        return f"<Template {self.provenance.source or 'unnamed'} {self.digest[:19]}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    @property
    def source(self) -> str:
        """The default Jinja source, which is empty if the model has none."""
        return self.sources.get("default", "")

    @property
    def snapshot(self) -> Snapshot:
        return self.snapshots[self.loader]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.snapshot)

    @cached_property
    def digest(self) -> str:
        return digest_of(self, self.snapshot.hash)

    @cached_property
    def layout(self) -> Layout | None:
        """Roles and separators: as authored, or else derived by rendering. None if there are none to find."""
        return self.authored_layout or derive(self)

    @cached_property
    def reply_format(self) -> ReplyFormat:
        """How a reply's reasoning, text and tool calls are written: derived, except for what is authored."""
        return format_of(self)

    @property
    def own_variables(self) -> dict[str, Any]:
        """What the source can read without the caller giving it."""
        return {**self.special_tokens, **self.variables}

    @property
    def bos_id(self) -> int | None:
        named = self._id_of("bos_token")
        return next(iter(self.vocabulary.leading_ids), None) if named is None else named

    @property
    def eos_id(self) -> int | None:
        return self._id_of("eos_token")

    def replace(self, **changes: Unpack[Keywords]) -> Template:
        """A new template with these fields changed.

        Roles, control tokens and allowed tags follow a new source unless they are given too.
        """
        return dataclasses.replace(self, **changed_fields(self, changes))

    def compile(self) -> None:
        """Raise a `TemplateError` if a source has a syntax error."""
        for source in self.sources.values():
            isolation.run(engine.check_syntax, source)

    def render(
        self,
        messages: Messages,
        tools: Sequence[Any] | None = None,
        add_generation_prompt: bool = False,
        now: datetime | None = None,
        **variables: Any,
    ) -> str:
        """The prompt as text, exactly as transformers' `apply_chat_template` gives it.

        `documents`, `continue_final_message` and `chat_template` (a source's name) work as they do there.
        Text cannot tell a user's `<|im_end|>` from the template's, so send a model the IDs from `encode`.
        """
        return self.text_of(_conversation(messages, tools, add_generation_prompt, now, variables))

    def text_of(self, conversation: Conversation) -> str:
        """Like `render`, for a conversation that is `fitted` already."""
        renderer = self._plain_renderer(self.source_name(conversation), finds_tokens=False)
        text = renderer.text(conversation) if renderer else None
        return self.render_conversation(conversation).text if text is None else text

    def encode(
        self,
        messages: Messages,
        tools: Sequence[Any] | None = None,
        add_generation_prompt: bool = False,
        now: datetime | None = None,
        **variables: Any,
    ) -> Encoding:
        """The prompt as token IDs. Input that spells a control token stays text, and is reported."""
        return self.encode_conversation(_conversation(messages, tools, add_generation_prompt, now, variables))

    def render_conversation(self, conversation: Conversation, options: Options = USUAL) -> Rendered:
        source = self.sources[self.source_name(conversation)]
        return output_cap.render(source, self.fitted(conversation), self.own_variables, self.roles, options)

    def encode_conversation(
        self,
        conversation: Conversation,
        protect: bool = True,
        offsets: bool = False,
        options: Options = USUAL,
    ) -> Encoding:
        """Without `protect`, encode as a server does. `offsets` saves time if you will read `tokens`.

        With neither, it loads fastokens at its first call, and works out origins only when they are read.
        """
        conversation, name, encoding = self.fitted(conversation), self.source_name(conversation), None
        if protect and not offsets and options is USUAL:
            now = conversation.now or datetime.now()
            renderer = self._plain_renderer(name, finds_tokens=True)
            if renderer and (plain := renderer.render(conversation, now)):
                text, pieces = plain
                encoding = self._encoder.encode_plain(
                    text, own_text(pieces), lambda: self.render_conversation(conversation.changed(now=now))
                )
        if encoding is None:
            encoding = self._encoder.encode(self.render_conversation(conversation, options), protect, offsets)
        encoding.trained = partial(isolation.run_renders, masks.spans_in, self._recipes[name], conversation)
        return encoding

    def reference_ids(self, conversation: Conversation) -> list[int]:
        """From `tokenizers` itself, for IDs that are stored or compared. It does not load fastokens."""
        return self.encode_conversation(conversation, offsets=True).ids

    def fitted(self, conversation: Conversation) -> Conversation:
        """As its source gets it: one that reads only lists of parts gets back those that reading joined."""
        if conversation.joined_parts is None:
            return conversation
        return parts.fitted(conversation, self.sources[self.source_name(conversation)], self.own_variables)

    def source_name(self, conversation: Conversation) -> str:
        """Which named source renders this conversation."""
        return source_name(self.sources, conversation)

    def recipe(self, name: str) -> masks.Recipe:
        """What loss masks need of this template, with one of its sources."""
        tokens = (self.vocabulary.text(each) for each in self.stop_ids if each in self.control_ids)
        stops = tuple(filter(None, (*tokens, *self.stop_strings)))
        return masks.Recipe(self.sources[name], self.own_variables, self.roles, stops)

    def encode_text(self, text: str, add_special_tokens: bool = False) -> Encoding:
        """A raw prompt as a server encodes it: every control token that it spells is parsed."""
        rendered = Rendered.unknown(PlainCopier().copy(text, "The prompt"))
        encoding = self._encoder.encode(rendered, protect=False, offsets=True)
        if not add_special_tokens:
            return encoding
        placed = [
            *((token_id, 0, 0) for token_id in self.vocabulary.leading_ids),
            *((token.id, token.start, token.end) for token in encoding.tokens),
            *((token_id, len(text), len(text)) for token_id in self.vocabulary.trailing_ids),
        ]
        return self._encoder.encoding_of(rendered, placed)

    def inspect_ids(self, ids: Iterable[SupportsIndex]) -> Encoding:
        """IDs that a server logged, as tokens."""
        text, placed = decoding.place(self.vocabulary, ids)
        return self._encoder.encoding_of(Rendered.unknown(text), placed)

    def decode(self, ids: Iterable[SupportsIndex], control: ControlMode = "show") -> str:
        """All of these IDs as text. `control` shows control tokens, hides them, or hides only BOS and EOS."""
        return decoding.decode(self.vocabulary, ids, self._hidden(control))

    def decoder(self, control: ControlMode = "show", keep_leading_space: bool = False) -> Decoder:
        """A streaming decoder for one reply, which ends at this template's stops.

        Like `decode`, it drops the space that SentencePiece puts before a text's first word.
        Keep that space when the reply continues a message.
        """
        return Decoder(
            self.vocabulary, self._hidden(control), self.stop_ids, self.stop_strings, keep_leading_space
        )

    def parse(
        self,
        ids: Written,
        prompt: Prompt = None,
        tools: Sequence[Any] | None = None,
        stopped: bool = False,
    ) -> Reply:
        """What the model wrote after `prompt`, as a message. Bad output never raises: see `problems`.

        `stopped` says that the model did stop, and that the server left the stop out.
        """
        return self.parser(prompt, tools).whole(ids, stopped)

    def parser(self, prompt: Prompt = None, tools: Sequence[Any] | None = None) -> Parser:
        """A streaming parser for one reply. With no `prompt`, it follows the default generation prompt."""
        return self._language.parser(prompt, tools)

    def rollout(
        self,
        messages: Messages,
        tools: Sequence[Any] | None = None,
        now: datetime | None = None,
        **variables: Any,
    ) -> Rollout:
        """A conversation for RL, which keeps each reply as the very IDs that were sampled."""
        variables.pop("add_generation_prompt", None)
        given = _conversation(messages, tools, False, now, variables)
        is_asked = not given.continue_final_message
        return Rollout(self, given.changed(add_generation_prompt=is_asked), self._encoder.encode)

    def piece(self, id: SupportsIndex) -> bytes:  # noqa: A002
        """A token's raw bytes, which may be part of a character."""
        return self.vocabulary.pieces[decoding.checked_id(self.vocabulary, id)]

    def _plain_renderer(self, name: str, finds_tokens: bool) -> PlainRenderer | None:
        """None unless renders take place in this process."""
        if isolation.is_enabled() or output_cap.is_set():
            return None
        if (renderer := self._renderers.get((name, finds_tokens))) is None:
            tokens = self._encoder.tokens if finds_tokens else frozenset()
            renderer = PlainRenderer(self.sources[name], self.own_variables, self.roles, tokens)
            self._renderers[name, finds_tokens] = renderer
        return renderer

    @cached_property
    def _renderers(self) -> dict[tuple[str, bool], PlainRenderer]:
        return {}

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.vocabulary, self.snapshot, frozenset(self.control_ids), self.allow, self.bos_id)

    @cached_property
    def _language(self) -> Language:
        return language_of(self)

    @cached_property
    def _recipes(self) -> dict[str, masks.Recipe]:
        """An encoding holds its recipe and not the template, so that it pickles without the tokenizer."""
        return {name: self.recipe(name) for name in self.sources}

    def _id_of(self, name: str) -> int | None:
        text = self.special_tokens.get(name)
        return self.vocabulary.id_of(text) if text else None

    def _hidden(self, control: ControlMode) -> Collection[int]:
        match control:
            case "show":
                return ()
            case "hide":
                return self.control_ids
            case "hide-bos-eos":
                return {token_id for token_id in (self.bos_id, self.eos_id) if token_id is not None}
        raise FieldError(f"control must be 'show', 'hide' or 'hide-bos-eos', not {control!r:.40}.")


def _conversation(
    messages: Messages,
    tools: Sequence[Any] | None,
    add_generation_prompt: bool,
    now: datetime | None,
    variables: dict[str, Any],
) -> Conversation:
    if not variables:
        return Conversation(messages, tools, None, add_generation_prompt, False, None, variables, now)
    options = {name: variables.pop(name) for name in _OPTIONS if name in variables}
    return Conversation(
        messages, tools, add_generation_prompt=add_generation_prompt, now=now, variables=variables, **options
    )


_OPTIONS = ("documents", "continue_final_message", "chat_template")
