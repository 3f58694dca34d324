"""The page's whole state, as the browser sends it and a shared link stores it.

JSON that a person typed stays text here. A browser would turn 1.0 into 1 and reorder numeric keys,
and either changes what `tojson` writes.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, model_validator

from registry.model_runs.operations.generations import USUAL_TOKENS
from rolecall import limits
from rolecall.errors import ConversationError
from rolecall.io.validation import FailsFast
from rolecall.layout import Layout
from rolecall.replies.logged import Form
from rolecall.template.schemas import with_content


class Message(FailsFast):
    role: str | None = None
    content: str | None = None  # None when it is not plain text, and so is among the fields
    fields: str | None = None  # a JSON object: tool calls, reasoning, content parts
    order: list[str] = []  # the keys as pasted, for templates that write a whole message as JSON


class Chat(FailsFast):
    """The Messages tab. Each text is JSON, or None while its box is closed."""

    messages: list[Message] = []
    tools: str | None = None
    variables: str | None = None
    other: str | None = None  # the rest of a request body, such as documents
    generation_prompt: bool = True
    continue_final: bool | str = False  # a string names the field to continue


class Input(FailsFast):
    tab: Literal["messages", "json", "raw", "ids"] = "messages"
    chat: Chat = Field(default_factory=Chat)
    body: str = ""
    behind: Literal["messages", "json"] | None = "json"  # the tab that lacks the other's latest edits
    raw: str = ""
    ids: str = ""
    add_special_tokens: bool = False
    unescape: bool = False  # a raw prompt that looks like a line of a log is read as one
    as_written: bool = False  # the template gets the messages unchanged, as it gets a probe's
    now: str = ""  # an ISO time, or empty to follow the clock

    @model_validator(mode="before")
    @classmethod
    def _of_stored_link(cls, value: Any) -> Any:
        """A link that has these two switches off was shared to show its messages as written."""
        switches = (
            [value.get(key) for key in ("parse_arguments", "join_parts")] if type(value) is dict else []
        )
        return {"as_written": True} | value if switches == [False, False] else value

    def check_size(self) -> None:
        texts = [self.chat.tools, self.chat.variables, self.chat.other]
        texts += [text for each in self.chat.messages for text in (each.role, each.content, each.fields)]
        for tab in ("".join(filter(None, texts)), self.body, self.raw, self.ids):
            limits.PLAYGROUND.check(len(tab.encode(errors="surrogatepass")))


@with_content(but=("special_tokens", "control_ids"), optional=True)
class Edits(FailsFast):
    """What differs from the saved version. None is unchanged."""

    sources: dict[str, str] | None = None
    layout: Layout | None = None  # wins over sources, which come back when it is undone
    # Differences rather than a list, so that tokens which the source comes to spell still join.
    control_added: list[int] = []
    control_removed: list[int] = []
    allow: str | None = None
    variables: str | None = None
    parsers: str | None = None
    authored_reply_format: str | None = None
    response_template: str | None = None


class Display(FailsFast):
    view: Literal["tokens", "ids", "text", "mask", "against", "beside"] = "tokens"
    decode: Literal["show", "hide", "hide-bos-eos"] = "show"
    unprotected: bool = False
    editor: Literal["jinja", "layout", "fields"] = "jinja"
    source: str | None = None  # the named source to edit and render; None chooses as transformers does
    beside: list[Annotated[str, Field(max_length=300)]] = Field([], max_length=3)  # other templates' names
    context: int | None = Field(None, ge=1)  # the most tokens that the model takes; None is its own limit

    @property
    def protects(self) -> bool:
        return not self.unprotected or self.view in ("against", "beside")


class ChosenCase(FailsFast):
    """The case that a request is about: one with this `id`, or a new one with this `name`."""

    id: str = ""
    name: str = ""
    pin: bool = False


class Proposal(FailsFast):
    title: str = ""
    label: str = ""
    description: str = ""


class Generation(FailsFast):
    """The reply that a request is about: that of this `run`, or a new one."""

    run: int = 0
    max_tokens: int = USUAL_TOKENS


class Logged(FailsFast):
    """A reply that a server logged."""

    text: str = ""
    form: Form = "auto"
    stopped: bool = False


class Following(FailsFast):
    """What to find the tokens of: a search, a message or tool, a line, or else the line of a token."""

    search: str = Field("", max_length=1000)
    owner: str = ""
    spelled: bool = False  # only the control tokens that `owner` spells
    caret: int | None = Field(None, ge=0)  # only the token at this place in the text at the path `owner`
    line: int = 0
    token: int | None = Field(None, ge=0)


class State(FailsFast):
    input: Input = Field(default_factory=Input)
    edits: Edits = Field(default_factory=Edits)
    display: Display = Field(default_factory=Display)
    message: str = ""  # what to save the edits with
    on_screen: list[str] = Field([], exclude=True)  # the keys of the chunks that the token view holds
    near: int = Field(0, ge=0, exclude=True)  # the first token on screen
    following: Following = Field(default_factory=Following, exclude=True)
    anyway: bool = Field(False, exclude=True)  # save a template that renders nothing
    mark: tuple[int, int] | None = Field(None, exclude=True)  # the characters whose tokens to mark
    case: ChosenCase = Field(default_factory=ChosenCase, exclude=True)
    proposal: Proposal = Field(default_factory=Proposal, exclude=True)
    generation: Generation = Field(default_factory=Generation, exclude=True)
    logged: Logged = Field(default_factory=Logged, exclude=True)
    carry_over: bool = Field(False, exclude=True)  # merge the edits into a change that has moved on

    @classmethod
    def read(cls, value: object) -> State:
        try:
            state = cls.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "state"
            raise ConversationError(f"The playground cannot use {place}: {first['msg']}.") from None
        state.input.check_size()
        limits.PLAYGROUND.check(len(state.logged.text.encode(errors="surrogatepass")))
        return state
