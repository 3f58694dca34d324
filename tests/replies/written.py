"""What a real template writes for a message, as the IDs that its model would sample."""

from contextlib import suppress
from functools import cache
from typing import NamedTuple

from rolecall import Conversation, TemplateError
from rolecall.probes import NOW
from rolecall.replies.samples import tools_for, with_string_arguments
from tests.checks.equipped import equipped, equipped_source
from tests.models import trl_names, trl_templates

QUESTION = {"role": "user", "content": "Is it in stock?"}
# One template of each family.
FAMILIES = [
    *("qwen3", "qwen3_6", "glm4moe", "gptoss", "gemma4_v5", "llama3_1", "mistral_large_4", "muse_spark"),
    *("inkling", "lfm2_2_5", "olmo3_instruct", "deepseekv4_1_flash", "deepseekv3_v6"),
]

template_of = cache(equipped)


def in_bytes(name):
    return equipped_source(trl_templates()[name], in_bytes=True)


class Sampled(NamedTuple):
    prompt: list[int]
    ids: list[int]
    tools: list


def writers():
    """The templates that may write calls or reasoning."""
    names = trl_names()
    if names == ["none downloaded"]:
        return names
    return [
        name for name in names if any(each in trl_templates()[name] for each in ("tool_calls", "reasoning"))
    ]


def sampled_for(template, message):
    """From the reply's header through its stop. None if the template turns the message down."""
    tools = tools_for(message)
    for given in (message, with_string_arguments(message)):
        with suppress(TemplateError):
            return _cut(template, given, tools)
    return None


def _cut(template, message, tools):
    def ids(*messages):
        conversation = Conversation([QUESTION, *messages], tools, add_generation_prompt=not messages, now=NOW)
        return template.encode_conversation(conversation).ids

    prompt, whole = ids(), ids(message)
    start = next(
        (at for at, pair in enumerate(zip(prompt, whole, strict=False)) if len(set(pair)) > 1), len(prompt)
    )
    reply = whole[start:]
    end = next((at + 1 for at, each in enumerate(reply) if each in template.stop_ids), None)
    return Sampled(whole[:start], reply[:end] if end else [*reply, template.stop_ids[-1]], tools)


def calls_of(message):
    return [
        (call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", ())
    ]
