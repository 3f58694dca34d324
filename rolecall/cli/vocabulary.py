"""`rolecall vocabulary`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from rolecall.cli import exported
from rolecall.cli.findings import errors_in, print_paragraph, print_prose, section, warn_before_training
from rolecall.cli.inputs import open_template
from rolecall.cli.options import AsJson, LoaderName, Lossy, Source, TemplateFile
from rolecall.errors import FieldError
from rolecall.formats import model_config
from rolecall.layout import PRESETS
from rolecall.template import Template
from rolecall.tokens.snapshot import Loader
from rolecall.vocabulary import edit, notes, replace_tokenizer


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


_PRESETS = {_plain(name): layout for name, layout in PRESETS.items()}
_PRESET_NAMES = ", ".join(_PRESETS)


def vocabulary(
    source: Source,
    out: Annotated[
        Path,
        typer.Option(metavar="PATH", help="A bundle if it ends in .json, or else a Hugging Face folder."),
    ],
    add_control: Annotated[
        list[str] | None, typer.Option(metavar="TOKEN", help="Add a token that only the template may write.")
    ] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="TOKEN", help="Add an ordinary token.")] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename a reserved token, given by its text or its ID."),
    ] = None,
    eos: Annotated[str | None, typer.Option(metavar="TOKEN", help="Make this EOS, and a stop.")] = None,
    pad: Annotated[str | None, typer.Option(metavar="TOKEN", help="Pad batches with this.")] = None,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="First replace the tokenizer with this one's.")
    ] = None,
    lossy: Lossy = False,
    template: TemplateFile = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"Use this layout as the template. One of {_PRESET_NAMES}."),
    ] = None,
    loader: LoaderName = None,
    as_json: AsJson = False,
) -> None:
    """Add or rename tokens, set EOS and pad, or replace the tokenizer, and say what the weights will need."""
    if all(given is None for given in (add_control, add, rename, eos, pad, tokenizer, preset)):
        raise FieldError(
            "Give one of --add-control, --add, --rename, --eos, --pad, --tokenizer and --preset."
        )
    pairs = list(map(_pair, rename or ()))
    kind = "bundle" if out.suffix.lower() == ".json" else "hf"
    to = exported.Destination(kind, out, [source, template, tokenizer])
    before = after = _opened(source, template, preset, loader)
    if tokenizer is not None:
        after = replace_tokenizer(before, open_template(tokenizer, loader=loader))
    after = edit(after, add_control=add_control or (), add=add or (), rename=pairs, eos=eos, pad=pad)
    warnings = notes(before, after, model_config.embedding_rows_of(source))
    report = exported.write(after, to, exported.target_of("model", "", exported.own_config(source)), lossy)
    errors, limit = errors_in(after), model_config.context_limit_of(source)
    report |= {"tokens": after.vocabulary.size, "warnings": warnings}
    exported.show(report | {"errors": [each.model_dump(mode="json") for each in errors]}, as_json)
    if as_json:
        return
    print_paragraph(section("Vocabulary:", warnings, "- "))
    if limit and limit != model_config.context_limit_of(str(out)):
        print_prose(f"\n{out} does not hold the context limit, so give `rolecall dataset` --limit {limit}.")
    warn_before_training(errors)


def _opened(source: str, template: Path | None, preset: str | None, loader: Loader | None) -> Template:
    if preset is None:
        opened = open_template(source, template, loader)
        if not opened.sources:
            raise FieldError(
                f"This model has no chat template. Give --template, or --preset: {_PRESET_NAMES}."
            )
        return opened
    if template:
        raise FieldError("Give either --template or --preset.")
    if (layout := _PRESETS.get(_plain(preset))) is None:
        raise FieldError(f"--preset takes {_PRESET_NAMES}, not {preset!r:.60}.")
    return open_template(source, loader=loader).replace(layout=layout)


def _pair(text: str) -> tuple[str, str]:
    old, sign, new = text.partition("=")
    if not sign:
        raise FieldError(f"--rename takes OLD=NEW, such as '<unused0>=<tool>', not {text!r:.60}.")
    return old, new
