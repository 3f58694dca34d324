"""Whether a template has tools, calls or reasoning, for which a server needs a parser.

Any trace of them counts. `checks/capabilities.py` asks whether a template writes all of them, which would
miss one that writes calls and drops their results.
"""

import re

from rolecall.probes import PROBES
from rolecall.template import Template
from rolecall.template.probing import text_of

_TOOL = (PROBES["tools"].tools or ())[0]["function"]["name"]
_ARGUMENT = PROBES["tool call"].messages[-1]["tool_calls"][0]["function"]["arguments"]["item"]
_THOUGHT = PROBES["reasoning"].messages[-1]["reasoning_content"]


def shows_tools(template: Template) -> bool:
    return _writes(template, _TOOL, "tools") or _writes(template, _TOOL, "tool result")


def writes_calls(template: Template) -> bool:
    return _writes(template, _ARGUMENT, "tool call") or _writes(template, _ARGUMENT, "tool result")


def has_reasoning(template: Template) -> bool:
    is_named = re.search(r"</?think>|\benable_thinking\b", template.source)
    return bool(is_named) or _writes(template, _THOUGHT, "reasoning")


def _writes(template: Template, text: str, probe: str) -> bool:
    return text in (text_of(template, PROBES[probe]) or "")
