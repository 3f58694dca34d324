"""What the settings file holds, and reading it."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from tomlkit.exceptions import TOMLKitError

from rolecall import limits, names
from rolecall.errors import LoadError
from rolecall.io.text import parse_json, read_file, read_text
from rolecall.template.content import OPTIONAL
from rolecall.template.schemas import with_content
from rolecall.tokens.snapshot import LOADERS, Loader

FORMAT = 1
SLUG = r"[a-z0-9][a-z0-9_-]*"
_MOST_IN_RANGES = 2_000_000


def shortened(numbers: Iterable[int]) -> list[int | str]:
    """A set of numbers as the file writes it: `[1, "5-9"]`."""
    written: list[int | str] = []
    for _, pairs in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        written += run if len(run) < 3 else [f"{run[0]}-{run[-1]}"]
    return written


def expanded(written: Iterable[int | str]) -> set[int]:
    return {number for item in written for number in _range(item)}


def _range(item: int | str) -> range:
    found = re.fullmatch(r"([0-9]{1,10})(?: *- *([0-9]{1,10}))?", str(item).strip())
    if not (found and (numbers := range(int(found[1]), int(found[2] or found[1]) + 1))):
        raise ValueError(f'{item!r:.40} is neither a number nor a range such as "5-9"')
    return numbers


def _checked(written: list[int | str]) -> list[int | str]:
    if sum(len(_range(item)) for item in written) > _MOST_IN_RANGES:
        raise ValueError(f"these ranges hold more than {_MOST_IN_RANGES:,} numbers")
    return written


Ranges = Annotated[list[int | str], AfterValidator(_checked)]
Hash = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
Slug = Annotated[str, Field(pattern=f"^{SLUG}$")]
Parsers = dict[str, dict[str, str]]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Whitespace(_Table):
    """What git and editors alter in a file, and so is kept here instead."""

    final_newlines: int = Field(0, ge=0, le=1_000_000)
    crlf_lines: Literal["all"] | Ranges = []
    cr_lines: Ranges = []
    byte_order_marks: int = Field(0, ge=0, le=1_000_000)


class ControlIds(_Table):
    add: Ranges = []
    remove: Ranges = []


class Tokenizer(_Table):
    loader: Loader
    file: Hash | None = None
    transformers: Hash | None = None

    @property
    def hashes(self) -> dict[Loader, str]:
        return {loader: digest for loader in LOADERS if (digest := getattr(self, loader))}


class Pulled(_Table):
    """The version that the folder started from."""

    version: int = Field(ge=1)
    digest: Hash
    parsers: Parsers = {}
    layout: Hash | None = None  # of the Jinja that its layout compiled to
    source: str = ""
    revision: str = ""
    config_stops: dict[str, list[int]] = {}
    model_settings: dict[str, str] | None = None


@with_content(but=["loader"], optional=True)
class Settings(_Table):
    format: Literal[1]
    name: Annotated[str, Field(pattern=f"^{names.PATTERN}$")]
    label: Slug
    stop_ids: list[int]
    variables: Any = {}  # a table, or JSON as text
    control_ids: ControlIds = ControlIds()
    sources: dict[str, Whitespace] = {}
    layout: dict[str, Any] | None = None
    tokenizer: Tokenizer
    pulled: Pulled


def read_settings(path: Path) -> Settings:
    document = _parsed(path)
    if isinstance(version := document.get("format"), int) and version > FORMAT:
        raise LoadError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade Rolecall."
        )
    for name in OPTIONAL:  # Each is a table, or JSON as text.
        if isinstance(document.get(name), str):
            document[name] = parse_json(document[name], f"{name} in {path}")
    try:
        return Settings.model_validate(document)
    except pydantic.ValidationError as error:
        # A misspelled key is also a missing one, and the first is the better clue.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise LoadError(f"{path}: there is no setting {place!r:.80}.") from None
        raise LoadError(f"{path}: {place}: {first['msg'].removeprefix('Value error, ')}.") from None


def _parsed(path: Path) -> dict[str, Any]:
    text = read_text(read_file(path, limits.CONVERSATION), str(path))
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        hint = " It has git's conflict markers." if "\n<<<<<<< " in f"\n{text}" else ""
        raise LoadError(f"{path} is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise limits.NESTING.error() from None
