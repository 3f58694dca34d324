"""MLC-LLM's `conv_template`, alone or in a model's mlc-chat-config.json."""

import dataclasses
import shlex
from collections.abc import Iterator
from typing import Any

from rolecall.conversation import Conversation
from rolecall.errors import LoadError
from rolecall.formats.export import Export, Step, Target
from rolecall.formats.model_files import MLC_CONFIG
from rolecall.formats.proof import ids_of
from rolecall.formats.structured import fitting, prefixed, schema
from rolecall.formats.structured.fitting import Serve
from rolecall.formats.structured.frame import Frame, frames
from rolecall.formats.structured.prefixed import Prefixed
from rolecall.io.prefixes import shared_start
from rolecall.probes import FOLLOW_UP, NOW, PROBES, REPLY, RESULTS
from rolecall.template import Template

FILE, SCRIPT = "conv_template.json", "merge.py"

_MERGE = f'''"""Put the conv_template beside this file into a compiled model: python {SCRIPT} MODEL_FOLDER"""

import json
import shutil
import sys
from pathlib import Path

path = Path(sys.argv[1], "{MLC_CONFIG}")
if not path.is_file():
    sys.exit(f"There is no {{path}}. Give the folder of a model that is compiled for MLC, on this machine.")
config = json.loads(path.read_bytes())
config["conv_template"] = json.loads(Path(__file__).with_name("{FILE}").read_bytes())
backup, partial = path.with_suffix(".json.orig"), path.with_suffix(".json.partial")
if not backup.exists():
    shutil.copy(path, backup)
partial.write_text(json.dumps(config, indent=2) + "\\n", encoding="utf-8")
shutil.copymode(path, partial)
partial.replace(path)
'''
_NOTES = (
    f"`{SCRIPT}` replaces the conv_template in the model's `{MLC_CONFIG}`. The first is kept as `.orig`.",
    "MLC cannot be sent tool calls, a system message after the first, roles the export lacks, or content "
    f"parts from anyone but the user. It deletes `{prefixed.FUNCTIONS}` from every message.",
)
_UNNAMED = Step("Put the folder of the model as compiled for MLC in place of `MODEL`. MLC loads no GGUF.")
_STRIPS = (
    "The export relies on `strip_reasoning_in_history`. An MLC-LLM release without that field ignores it, "
    "and keeps the reasoning of earlier replies."
)
# MLC refuses tool calls, so none of the usual probes gets a tool's result to it.
_PROBES = {
    **PROBES,
    "result without a call": Conversation(
        [FOLLOW_UP, REPLY, RESULTS[0]], add_generation_prompt=True, now=NOW
    ),
}


def read(base: Template, value: dict[str, Any]) -> Template:
    """MLC adds no BOS and stops at no EOS but those that the fields name."""
    inner = value.get("conv_template", value)
    if not isinstance(inner, dict):
        raise LoadError(
            f"Its conv_template is {inner!r:.40}, not its fields. `mlc_llm gen_config` writes them."
        )
    conv = schema.parse(Prefixed, inner)
    template = schema.with_ids(base, prefixed.source_of(conv), conv.system_prefix_token_ids or ())
    stop_ids = dict.fromkeys(conv.stop_token_ids)
    return template.replace(stop_ids=stop_ids, stop_strings=schema.stop_strings(conv.stop_str))


def export(template: Template, target: Target) -> Export:
    options = [
        conv
        for leading in _prefixes(template)
        for frame in frames(template, "MLC", leading)
        for conv in _fitted(template, frame, leading)
    ]
    conv, proof = fitting.best(template, "MLC", options, _model, _PROBES)
    stops = {"stop_token_ids": list(template.stop_ids), "stop_str": list(template.stop_strings)}
    folder = "" if target.names_gguf else target.weights
    notes = [*[_UNNAMED] * (not folder), *_NOTES, *[_STRIPS] * conv.strip_reasoning_in_history]
    folder = shlex.quote(f"./{folder}" if folder.startswith("-") else folder or "MODEL")
    return Export(
        files={FILE: conv.to_file(name=target.name, **stops), SCRIPT: _MERGE.encode()},
        command=f"python {SCRIPT} {folder} && mlc_llm serve {folder}",
        losses=tuple(proof.losses),
        notes=(*notes, *proof.notes),
        proved=len(proof.matched),
    )


def _prefixes(template: Template) -> list[list[int]]:
    """BOS goes in as an ID, unless the text after it would then be split in another way."""
    ids = ids_of(template, PROBES["single turn"]) or []
    opens_turns = template.layout and template.layout.turns.get("assistant")
    bos = template.special_tokens.get("bos_token")
    is_separator = bos and opens_turns and opens_turns.prefix.startswith(bos)
    return [ids[:1], []] if ids[:1] == [template.bos_id] and not is_separator else [[]]


def _fitted(template: Template, frame: Frame, leading: list[int]) -> Iterator[Prefixed]:
    roles = {"user": frame.user.prefix, "assistant": frame.assistant.prefix}
    tool = template.layout.turns.get("tool") if template.layout else None
    if tool and tool.suffix == frame.user.suffix:
        roles["tool"] = tool.prefix
    *before, last = frame.opening
    shared = shared_start(frame.assistant.prefix, frame.generation_prompt)
    rest = frame.assistant.prefix.removeprefix(shared)
    is_shared = all(prefix.endswith(rest) for prefix in roles.values())
    fields = Prefixed(
        system_template="{system_message}".join([*before, last.removesuffix(frame.user.prefix)]),
        system_message=frame.default_system,
        system_prefix_token_ids=leading or None,
        add_role_after_system_message=last.endswith(frame.user.prefix),
        roles={role: text.removesuffix(rest) if is_shared else text for role, text in roles.items()}
        | {"assistant": shared},
        role_templates=None if is_shared else {"assistant": rest + "{assistant_message}"},
        seps=list(dict.fromkeys([frame.user.suffix, frame.assistant.suffix])),
        role_content_sep=rest if is_shared else "",
        role_empty_sep=frame.generation_prompt.removeprefix(shared),
    )
    yield from (fields, fields.model_copy(update={"strip_reasoning_in_history": True}))


def _model(template: Template, conv: Prefixed) -> Serve:
    return fitting.serving(template, prefixed.source_of(conv), _received, conv.system_prefix_token_ids or ())


def _received(conversation: Conversation) -> Conversation | None:
    for index, message in enumerate(conversation.messages):
        is_late = message["role"] == "system" and index > 0
        has_parts = isinstance(message["content"], list) and message["role"] != "user"
        if is_late or has_parts or message.get("tool_calls") is not None:
            return None
    return dataclasses.replace(conversation, documents=None)
