"""Reading a file's fields, with errors that name the one at fault, and the IDs that its server adds."""

import difflib
from collections.abc import Sequence
from typing import Annotated, Any

import pydantic

from rolecall.errors import LoadError
from rolecall.formats.export_folder import as_json
from rolecall.layout import jinja
from rolecall.probes import PROBES
from rolecall.template import Template, fields

TokenId = Annotated[int, pydantic.Field(strict=True, ge=0, le=fields.MAX_ID)]


class Fields(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")

    def to_file(self, **changes: Any) -> bytes:
        return as_json(self.model_copy(update=changes).model_dump(exclude_none=True))


def parse[SomeFields: Fields](kind: type[SomeFields], value: dict[str, Any]) -> SomeFields:
    for name in value:
        if name not in kind.model_fields:
            close = difflib.get_close_matches(name[:60].lower(), kind.model_fields, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(kind.model_fields)}."
            raise LoadError(f"There is no field {name!r:.60}. {hint}")
    try:
        return kind.model_validate(value)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = "missing" if first["loc"][0] not in value else f"wrong: {first['msg']}"
        raise LoadError(f"The field {first['loc'][0]!r} is {problem}.") from None


def stop_strings(value: str | list[str] | None) -> list[str]:
    return list(dict.fromkeys(filter(None, [value] if isinstance(value, str) else value or ())))


def with_ids(base: Template, source: str, leading: Sequence[int], trailing: Sequence[int] = ()) -> Template:
    """`base` with a source that also writes the IDs which the server adds to each prompt, such as BOS."""
    bare = base.replace(template=source)
    if not (leading or trailing):
        return bare
    text = bare.render_conversation(PROBES["single turn"]).text
    wanted = [*leading, *base.encode_text(text).ids, *trailing]
    before, after = spelled(base, leading), spelled(base, trailing)
    # SentencePiece puts a space before the first word of a text, but not always after a token.
    for opening in (before, f"{before} "):
        if base.encode_text(opening + text + after).ids == wanted:
            return base.replace(template="\n".join([*jinja.write(opening), source, *jinja.write(after)]))
    raise LoadError(
        f"The server adds the IDs {[*leading, *trailing]!s:.80} to the prompt, "
        "and no text gives those on this tokenizer. Is it the model's own?"
    )


def spelled(template: Template, ids: Sequence[int]) -> str:
    vocabulary = template.vocabulary
    if missing := [token_id for token_id in ids if token_id not in vocabulary]:
        raise LoadError(
            f"The ID {missing[0]} is out of range: this tokenizer has {vocabulary.size:,} tokens."
        )
    return template.decode(ids) if ids else ""
