"""The tags of reasoning and of calls, which Ollama reads from a template to split replies."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from rolecall.formats.ollama.samples import CALLING, MARKS, RESULT, THOUGHT, USER, Render, Sample

_REASONING = re.compile(rf"([<\[][\w:]+[>\]])\s*{MARKS.pattern}\s*([<\[]/[\w:]+[>\]])\s*{MARKS.pattern}")


class Tags(NamedTuple):
    """Many clients send reasoning back in a reply's content, between these."""

    opening: str
    closing: str

    def split(self, message: Mapping[str, Any]) -> Mapping[str, Any]:
        """The reply with the reasoning moved out of its content, unless it has some already."""
        content = message["content"]
        if message["role"] != "assistant" or message.get("reasoning") or self.closing not in content:
            return message
        before, *_, after = content.split(self.closing)
        reasoning = before.split(self.opening)[-1].strip("\n")
        return {**message, "reasoning": reasoning, "content": after.lstrip("\n")}


def declared(render: Render, takes_tools: bool) -> str:
    """Go source that never runs, in the shapes that Ollama looks for."""
    shown = ""
    if reasoning := _reasoning(render):
        shown += "{{ range .Messages }}" + "{{ .Thinking }}".join(reasoning) + "{{ end }}"
    if takes_tools and (tag := _call_tag(render, reasoning.closing if reasoning else "\0")):
        shown += f"{{{{ if .ToolCalls }}}}{tag}{{{{ end }}}}"
    comment = "{{- /* Never written: Ollama finds here the tags that it looks for in a reply. */}}"
    return f"\n{comment}\n{{{{- if false }}}}{shown}{{{{ end }}}}" if shown else ""


def split_at(render: Render) -> Tags | None:
    """The tags, if the template takes reasoning between them in a reply's content as the reply's own."""
    tags = _reasoning(render)
    if tags is None or tags.opening[0] != tags.closing[0]:
        return None
    for messages in ([USER, THOUGHT], [USER, THOUGHT, USER]):
        apart = Sample(messages).conversation()
        question, reply, *rest = apart.messages
        content = f"{tags.opening}\n{reply['reasoning']}\n{tags.closing}\n\n{reply['content']}"
        joined = dataclasses.replace(
            apart, messages=[question, {"role": "assistant", "content": content}, *rest]
        )
        if render(joined) != render(apart):
            return None
    return tags


def _reasoning(render: Render) -> Tags | None:
    found = _REASONING.search(render(Sample([USER, THOUGHT]).conversation()) or "")
    return Tags(*found.groups()) if found else None


def _call_tag(render: Render, reasoning_end: str) -> str:
    """What a reply writes before a call's JSON. With none, Ollama tries any JSON object as a call."""
    asked, called = (
        render(Sample(messages, tools=True).conversation()) or ""
        for messages in ([USER], [USER, CALLING, RESULT])
    )
    question = Sample([USER]).conversation().messages[0]["content"]
    prompt, reply = asked.partition(question)[2], MARKS.split(called.partition(question)[2])[0]
    # A generation prompt may go on to open the reasoning, which a past reply lacks.
    starts = (prompt[: each.start()] for each in re.finditer(r"[<\[]|\Z", prompt))
    shared = max((start for start in starts if reply.startswith(start)), key=len, default="")
    tag = reply.removeprefix(shared).rpartition(reasoning_end)[2].partition("{")[0].strip()
    return tag if tag.isprintable() else ""
