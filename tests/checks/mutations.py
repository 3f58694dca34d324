"""Faults of each kind, planted in real templates that have their real tokenizers.

A source is edited by patterns that know nothing of the rules. An edit that changes no prompt of the
conformance conversations is in dead code, and is left out.
"""

import random
import re
from functools import cache

from rolecall import RolecallError
from rolecall.probes import NOW
from tests.conformance.conversations import ASK, CONVERSATIONS, REPLY
from tests.models import SMOLLM, loaded, trl_templates

SUBJECTS = [
    (SMOLLM, None),
    *(("models/llama-3.1", name) for name in (None, "llama3", "llama3_2", "llama3_training")),
    *(
        ("models/qwen3", name)
        for name in (None, "qwen2_5", "qwen3_coder", "qwen3_thinking_2507", "qwen3_training")
    ),
    *(("models/gemma-3", name) for name in (None, "gemma", "gemma3_training")),
    ("models/mistral-v1", None),
    ("models/codellama-70b", None),
]
SITES = 3

MARKER = r"<\|\w+\|>|<\w+_of_turn>|<step>"
LOOP = r"(for \w+ in )((?:loop_)?messages)(\s*-?%\})"
CONTENT = r"\bmessage(?:\.content|\[.content.\])(?=\s*(?:\+|\||-?\}\}))"
PROMPT = r"(if add_generation_prompt(?:(?!endif).)*?)"
IN_QUOTES = r"(?=[^'\n]*'\s*(?:\+|-?\}\}))"

# Each kind's pattern and replacement. STOP stands for the text of the token that ends a reply.
EDITS = {
    "system message skipped": (LOOP, r"\1\2 | rejectattr('role', 'eq', 'system') | list\3"),
    "replies skipped": (LOOP, r"\1\2 | rejectattr('role', 'eq', 'assistant') | list\3"),
    "results skipped": (LOOP, r"\1\2 | rejectattr('role', 'eq', 'tool') | list\3"),
    "first message skipped": (LOOP, r"\1\2[1:]\3"),
    "last message skipped": (LOOP, r"\1\2[:-1]\3"),
    "old messages skipped": (LOOP, r"\1\2[-3:]\3"),
    "messages reversed": (LOOP, r"\1\2 | reverse | list\3"),
    "message repeated": (LOOP, r"\1\2 + \2[-2:]\3"),
    "content cut": (CONTENT, r"\g<0>[:9]"),
    "content repeated": (CONTENT, r"(\g<0> ~ \g<0>)"),
    "content misnamed": (CONTENT, "message.text"),
    "tools skipped": (r"(for \w+ in tools)(\s*-?%\})", r"\1[1:]\2"),
    "calls skipped": (r"(for \w+ in message.tool_calls)(\s*-?%\})", r"\1[:1]\2"),
    "arguments dropped": (r"[\w.]+\.arguments \| tojson", "'{}'"),
    "BOS dropped": (r"\bbos_token\b", "''"),
    "BOS doubled": (r"\bbos_token\b", "bos_token + bos_token"),
    "terminator dropped": ("STOP", ""),
    "prompt ignored": (r"if add_generation_prompt", "if false"),
    "prompt always on": (r"if add_generation_prompt", "if true"),
    "prompt inverted": (r"if add_generation_prompt", "if not add_generation_prompt"),
    "prompt opens a user turn": (PROMPT + r"\b(assistant|model)\b", r"\1user"),
    "prompt ends in a space": (PROMPT + r"(\\n|\n)'", r"\1 '"),
    "prompt lacks its newline": (PROMPT + r"(\\n|\n)'", r"\1'"),
    "prompt already ended": (PROMPT + r"(\{%-? endif)", r"\1{{- 'STOP' }}\2"),
    "marker with letters swapped": (MARKER, lambda m: m[0][:3] + m[0][4] + m[0][3] + m[0][5:]),
    "marker with a character lost": (MARKER, lambda m: m[0][:-2] + m[0][-1]),
    "marker in capitals": (MARKER, lambda m: m[0].upper()),
    "marker of another model": (MARKER, "<|turn_end|>"),
    "space before a marker": (MARKER, r" \g<0>"),
    "space after a terminator": ("STOP", r"\g<0> "),
    "newline escaped twice": (r"(?<=[>'])\\n" + IN_QUOTES, r"\\\\n"),
    "CR in a separator": (r"(?<=[>'])\\n" + IN_QUOTES, r"\\r\\n"),
    "Python in place of JSON": (r"\| *tojson(\([^)]*\))?", "| string"),
    "JSON encoded twice": (r"\| *tojson(\([^)]*\))?", r"\g<0> | tojson"),
    "JSON with escapes": (r"\| *tojson(\([^)]*\))?", "| tojson(ensure_ascii=true)"),
    "crash": (CONTENT, r"(\g<0> + message.name)"),
    "None written": (LOOP, r"\1\2\3{{- documents }}"),
    "clock read": (r"\A", "{{- strftime_now('%H:%M') }}"),
}
# These change nothing in Python's Jinja, so each is planted once, where every conversation meets it.
UNSEEN_EDITS = {
    "CRLF": (r"\n", "\r\n"),
    "Python's own method": (r"\A", "{%- set who = messages[0].role.casefold() -%}"),
    "needs trim_blocks": (r"\A", "{% if true %}\n  {% endif %}\n"),
    "mask without the stop": (
        r"(\{\{-? *[^{}]*)(STOP)([^{}]*\}\}\s*)(\{%-? endgeneration -?%\})",
        r"\1\3\4{{- '\2' }}",
    ),
    "mask over the prompt": (
        r"\A(.*?)\Z",
        lambda m: "{% generation %}" + without_generation(m[0]) + "{% endgeneration %}",
    ),
}


def without_generation(source):
    return re.sub(r"(\{%-? *)(end)?generation", lambda m: m[1] + ("endif" if m[2] else "if true"), source)


@cache
def subject(model, name):
    return loaded(model).replace(template=trl_templates()[name]) if name else loaded(model)


def mutants(template):
    """Pairs of a kind of fault and the template with that fault."""
    end = [t for t in template.encode([ASK, REPLY]).tokens if t.id in template.stop_ids][-1]
    for kind, changes in _stop_faults(template, end).items():
        yield kind, template.replace(**changes)
    original = _prompts(template)
    for kind, source in _edited(template.source, end.text):
        mutant = template.replace(template=source)
        if kind in UNSEEN_EDITS or _prompts(mutant) != original:
            yield kind, mutant


def _stop_faults(template, end):
    ids = list(template.stop_ids)
    others = [token_id for token_id in ids if token_id != end.id]
    return {
        "terminator is no stop": {"stop_ids": others},
        "BOS as the stop": {"stop_ids": [template.bos_id or min(template.control_ids)]},
        "text as a stop": {"stop_ids": [*ids, template.vocabulary.id_of("#")]},
        "stop out of range": {"stop_ids": [*ids, template.vocabulary.size + 7]},
        "stop twice": {"stop_ids": [*ids, end.id]},
        "stop also a string": {"stop_strings": [end.text]},
        "stop only a string": {"stop_ids": others, "stop_strings": [end.text]},
        "stop string of another format": {"stop_strings": ["### Instruction:"]},
    }


def _edited(source, stop):
    for kind, (pattern, replacement) in (EDITS | UNSEEN_EDITS).items():
        found = re.compile(pattern.replace("STOP", re.escape(stop)), re.DOTALL)
        change = (
            replacement
            if callable(replacement)
            else lambda m, to=replacement: m.expand(to.replace("STOP", stop))
        )
        sites = list(found.finditer(source))
        if kind in UNSEEN_EDITS:
            yield from [(kind, found.sub(change, source))] if sites else []
            continue
        for site in random.Random(kind).sample(sites, min(len(sites), SITES)):
            yield kind, source[: site.start()] + change(site) + source[site.end() :]


def _prompts(template):
    prompts = []
    for options in CONVERSATIONS.values():
        try:
            prompts.append(template.render(**options, now=NOW))
        except RolecallError:
            prompts.append(None)
    return prompts
