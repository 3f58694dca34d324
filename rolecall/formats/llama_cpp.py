"""llama-server: a template file with its flags, or a mended copy of a GGUF."""

from pathlib import Path

from rolecall.errors import LoadError
from rolecall.formats.export import Export, Step, Target
from rolecall.formats.gguf import conversion, header, proof
from rolecall.formats.gguf.mending import Mended, mend
from rolecall.formats.gguf.plan import Plan
from rolecall.formats.gguf.tokens import Tokens
from rolecall.template import Template

FILE = "chat_template.jinja"
_TYPES = (
    "No flag changes a GGUF's token types or pre-tokenizer. "
    "`rolecall diff SOURCE MODEL.gguf` shows whether its conversion got them right."
)


def export(template: Template, target: Target, gguf: Path | None = None) -> Export:
    """Right for any sound conversion of the model: the flags override whatever its keys say.

    `gguf` is the weights as a file here. What no flag can mend in its header is a loss.
    """
    plan = Plan(template)
    names = f"{target.weights} {template.provenance.source}"
    proved = proof.prove(plan, proof.converted_tokenizer(template, names))
    weights = target.weights if target.names_gguf else "model.gguf"
    placeholder = [Step("Put your GGUF's path in place of `model.gguf`.")] * (not target.names_gguf)
    unmended, unread = _beyond_flags(template, gguf) if gguf else ([], [])
    return Export(
        files={FILE: plan.written(plan.source).encode()},
        command=plan.command(weights, target.name, FILE),
        losses=(*unmended, *proved.losses),
        notes=(*placeholder, *unread, _TYPES, *proved.notes),
        proved=len(proved.matched),
    )


def _beyond_flags(template: Template, gguf: Path) -> tuple[list[str], list[str]]:
    """Losses and notes. A later llama.cpp may load a header that Rolecall cannot read."""
    try:
        tokens = Tokens(header.read(gguf))
        if fault := conversion.other_vocabulary(template, tokens):
            return [f"These weights have another vocabulary: {fault}. Give this model's GGUF."], []
        if fault := conversion.lost_types(template, tokens):
            return [f"{fault} For a mended copy, give `rolecall export` the file as `--gguf`."], []
    except LoadError as error:
        return [], [Step(f"The weights were not checked. {error}")]
    return [], []


__all__ = ["Mended", "export", "mend"]
