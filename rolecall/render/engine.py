"""Compile and render one template in this process."""

import re
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import jinja2
from jinja2.exceptions import SecurityError

from rolecall import limits
from rolecall.conversation import Conversation
from rolecall.errors import ConversationError, RolecallError, TemplateError
from rolecall.io import watchdog
from rolecall.origin import Rendered
from rolecall.render import blocks, continuation, inputs, other_languages, render_limits
from rolecall.render.sandbox import Program, Sandbox
from rolecall.render.spans import spans_of
from rolecall.render.syntax import tree_of

_SANDBOX = Sandbox()
# A tag that is unknown for any other reason is at fault itself.
_UNCLOSED = re.compile("^Unexpected end of template|nesting mistake")
_MISSING_TOKEN = re.compile(r"'((?:bos|eos|pad|unk)_token)' is undefined")
_MISSING_FIELD = re.compile(r"'dict object' has no attribute ('.{1,80}')")
_BARE_CALL = (
    " A message here has `tool_calls` and no content, as OpenAI's clients send it. "
    "The template must allow for that, and may not support tool calls at all."
)


def check_syntax(source: str) -> None:
    program_of(source)


def program_of(source: str) -> Program:
    render_limits.begin(None)
    return explaining(None, _compiled, source)


def render(
    source: str,
    conversation: Conversation,
    trusted: Mapping[str, Any],
    roles: Collection[str],
    options: render_limits.Options = render_limits.USUAL,
    program: Program | None = None,
) -> Rendered:
    """The prompt and its origins. `trusted` holds the special tokens and the default variables.

    A `program` is the source, compiled in another way.
    """
    if not conversation.messages:
        raise ConversationError("The conversation is empty. Add at least one message.")
    messages = inputs.prepared_messages(conversation.messages, options.keep_nulls)
    field = conversation.continue_final_message
    continued = continuation.mark(messages[-1], field, source) if field else None
    render_limits.begin(conversation.now, options)

    def run() -> Rendered:
        compiled = program or _compiled(source)
        pieces = compiled.pieces(inputs.variables_for(conversation, messages, trusted, roles))
        spans = [span for piece in pieces for span in spans_of(piece)]
        ends = list(accumulate([span[0] for span in spans]))
        rendered = Rendered("".join(pieces), ends, [span[1] for span in spans])
        _check_encodable(rendered)
        return rendered

    rendered = explaining(conversation, run)
    return rendered if continued is None else continuation.cut(rendered, continued)


@lru_cache(maxsize=64)
def _compiled(source: str) -> Program:
    try:
        return Program(_SANDBOX, _SANDBOX.compile(tree_of(source)))
    except jinja2.TemplateSyntaxError as error:
        if other := other_languages.explanation(source):
            raise TemplateError(other) from None
        if _UNCLOSED.search(error.message or "") and (tag := blocks.unclosed(source)):
            said = f"Syntax error: this {{% {tag.name} %}} is not closed with {{% end{tag.name} %}}."
            raise TemplateError(said, tag.line) from None
        raise


def _check_encodable(rendered: Rendered) -> None:
    try:
        render_limits.check_size(len(rendered.text.encode()))
    except UnicodeEncodeError as error:
        line = rendered.origin_between(error.start, error.end).line
        raise TemplateError("It writes a lone surrogate, which is not valid Unicode.", line) from None


def explaining[Result](
    conversation: Conversation | None, function: Callable[..., Result], *args: Any
) -> Result:
    """Ends a render. Whatever a template can raise becomes one of our errors, at its line."""
    try:
        return function(*args)
    except jinja2.TemplateSyntaxError as error:
        raise TemplateError(f"Syntax error: {error.message}", error.lineno) from None
    except Exception as error:
        explained = _explanation(error, conversation.messages if conversation else ())
        raise type(explained)(explained.message, explained.line or _line_of(error)) from None
    finally:
        watchdog.render_ends()


def _explanation(error: Exception, messages: Sequence[Mapping[str, Any]]) -> RolecallError:
    match error:
        case RolecallError():
            return error
        case MemoryError():
            return limits.RENDER_MEMORY.error()
        case RecursionError():
            return TemplateError("The template nests or calls itself too deeply.")
        case SecurityError():
            return TemplateError(f"The sandbox refused this: {error}")
        case jinja2.UndefinedError() if field := _MISSING_FIELD.fullmatch(str(error)):
            hint = _BARE_CALL * (field[1] == "'content'" and any(map(_is_bare_call, messages)))
            return TemplateError(f"It needs the field {field[1]}, which is missing or null here.{hint}")
        case jinja2.UndefinedError() if token := _MISSING_TOKEN.fullmatch(str(error)):
            return TemplateError(f"It needs {token[1]}, which no tokenizer_config.json of this model names.")
        case jinja2.TemplateError():
            return TemplateError(str(error)[:2000])
    return TemplateError(f"{type(error).__name__}: {error}"[:2000])


def _is_bare_call(message: Mapping[str, Any]) -> bool:
    return bool(message.get("tool_calls")) and message.get("content") is None


def _line_of(error: Exception) -> int | None:
    line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if template := frame.f_globals.get("__jinja_template__"):
            line = template.get_corresponding_lineno(number)
    return line
