"""The tokens that a version gives, as the playground shows them."""

import json
from typing import Any, Literal

import msgspec
from django.http import HttpRequest, HttpResponse

import rolecall
from registry.base import lookup
from registry.base.api.errors import bad_request
from registry.base.api.routing import Subject, needs
from registry.base.api.shapes import Given, Shown, example
from registry.models import Role
from registry.versions.api.edits import Edit
from rolecall import limits
from rolecall.render import output_cap
from rolecall.requests.bodies import Body, read_body
from rolecall.template.padding import Inspected, inspect_rows
from rolecall.tokens.logged_ids import Row, read_rows

router = Subject("encoding")


class Origin(Shown):
    kind: Literal["template", "input", "unknown"]
    line: int | None
    path: str | None
    """Such as `messages[2].content`."""
    role: str | None


class Token(Shown):
    id: int
    text: str
    control: bool
    origin: Origin


class Neutralized(Shown):
    """Input that spelled a control token, and was encoded as ordinary text."""

    token: str
    id: int
    path: str
    start: int
    end: int


class Loss(Shown):
    """Text, a call, an argument, a result, a document or a tool that the template did not write whole."""

    path: str
    state: str
    message: str


class Encoding(Shown):
    digest: str
    text: str
    ids: list[int]
    tokens: list[Token]
    neutralized: list[Neutralized]
    assistant_mask: list[int] | None
    """1 for each token to train on. Null unless `mask` asked for it."""
    doubled_bos: bool
    """Whether the prompt starts with BOS twice. Padding before logged IDs is passed over."""
    remarks: list[str]
    """What logged IDs hold besides a prompt, such as padding."""
    losses: list[Loss]
    unread: list[str]
    """A sentence for each field of the conversation that nothing read."""


class Prompt(Given):
    """Give one of `conversation`, `text` and `ids`."""

    model_config = example(conversation=[{"role": "user", "content": "Hello"}])

    conversation: dict[str, Any] | list[Any] | None = None
    """A list of messages, a request body or a dataset's row."""
    as_written: bool = False
    """If true, the template gets the conversation's messages unchanged, as in transformers."""
    text: str | None = None
    """A raw prompt, in which every control token is parsed."""
    ids: list[int] | str | None = None
    """IDs that a server logged: a list, or the log's own text, such as a printed tensor."""
    row: int | None = None
    """Which row of `ids` to read, from 1, where that text holds several."""
    protect: bool = True
    """If false, control tokens in a conversation are parsed, as most servers do."""
    mask: bool = False
    """Also derive the loss mask, which takes more renders."""
    edit: Edit | None = None
    """An edit to try. It is not saved."""

    def encoded_by(self, content: rolecall.Template, read: Body | None) -> Inspected:
        match read, self.text, self.ids:
            case Body(conversation), None, None:
                made = content.encode_conversation(conversation, self.protect, True)
            case None, str(text), None:
                made = content.encode_text(text)
            case None, None, list() | str() as ids:
                return self._chosen(
                    inspect_rows(content, read_rows(ids) if isinstance(ids, str) else [Row(ids)])
                )
            case _:
                raise bad_request("Give one of `conversation`, `text` and `ids`.")
        return Inspected("", made, made.doubled_bos, [])

    def _chosen(self, rows: list[Inspected]) -> Inspected:
        number = 1 if self.row is None and len(rows) == 1 else self.row
        if number is None or not 1 <= number <= len(rows):
            raise bad_request(f"Give `row` from 1 to {len(rows):,}, which is how many rows `ids` holds.")
        return rows[number - 1]


@router.post(
    "/templates/{name}/versions/{int:number}/encode", response=Encoding, openapi_extra=needs(Role.VIEWER)
)
def encode(request: HttpRequest, name: str, number: int, body: Prompt) -> HttpResponse:
    """Get a prompt's text and tokens, and who wrote each token.

    It changes nothing, so a token with the scope read will do.
    """
    limits.PLAYGROUND.check(len(request.body))
    saved = lookup.numbered_or_404(name, number).to_template()
    content = body.edit.applied_to(saved) if body.edit else saved
    limit = limits.PLAYGROUND
    read = None if body.conversation is None else read_body(body.conversation, as_written=body.as_written)
    with output_cap.of(limit.value, f"The template adds over {limit} to the prompt ({limit.setting})."):
        found = body.encoded_by(content, read)
        losses, unread = read.account(content, found.encoding.rendered) if read else ([], [])
    encoding, said = found.encoding, {"doubled_bos": found.doubled_bos, "remarks": found.remarks}
    mask = encoding.assistant_mask if body.mask else None
    said |= {"losses": [Loss.of(each, message=str(each)) for each in losses], "unread": unread}
    rest = Encoding.of(encoding, digest=content.digest, assistant_mask=mask, tokens=[], **said)
    # msgspec is far quicker, but refuses a lone surrogate, which a sentence may quote from the input.
    fields = {key: msgspec.Raw(json.dumps(value)) for key, value in rest.model_dump().items()}
    answer = msgspec.json.encode(fields | {"tokens": _tokens(encoding, content)})
    return HttpResponse(answer, "application/json")


class _Token(msgspec.Struct, gc=False):
    """A `Token` as it is written. A model for each of a million would take gigabytes."""

    id: int
    text: str | None
    control: bool
    origin: msgspec.Raw


def _tokens(encoding: rolecall.Encoding, content: rolecall.Template) -> list[_Token]:
    texts = {each: content.vocabulary.text(each) for each in set(encoding.ids)}
    origins = {each.origin for each in encoding.spans}
    written = {origin: msgspec.Raw(json.dumps(origin._asdict())) for origin in origins}
    tokens = []
    for span in encoding.spans:
        ids, origin = encoding.ids[span.first : span.last], written[span.origin]
        tokens += [_Token(each, texts[each], span.control, origin) for each in ids]
    return tokens
