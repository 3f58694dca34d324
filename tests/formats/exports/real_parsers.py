"""Replies as a template's model would write them, and what vLLM's real parsers make of them."""

import json
import subprocess
from pathlib import Path

from rolecall.replies.samples import tools_for
from rolecall.template import parser_choice
from rolecall.template.reply_vectors import reply_vectors
from tests.replies.written import QUESTION

READER = Path(__file__).with_name("vllm_reader.py")
THOUGHT = "The stock comes first."


def replies_of(template, names=("text", "call", "nested and typed arguments")):
    """Under each setting of reasoning, with what each must be read as."""
    form, vectors = template.reply_format, {each.name: each for each in reply_vectors(template)}
    usual = parser_choice.state_of(template, {})
    settings = [{name: value} for name in parser_choice.SWITCHES for value in (True, False)]
    switched = [each for each in settings if parser_choice.state_of(template, each) != usual]
    may_close = any(parser_choice.state_of(template, each) == "closed" for each in [{}, *switched])
    for variables in [{}, *switched]:
        state = parser_choice.state_of(template, variables)
        # A model whose reasoning is turned off by closing it does reason when it is left free.
        thoughts = {"open": [THOUGHT], "closed": [""], "free": [THOUGHT] + [""] * (not may_close)}[state]
        for vector in filter(None, map(vectors.get, names)):
            tools = vector.tools or tools_for({})
            prompt = template.render([QUESTION], tools, add_generation_prompt=True, **variables)
            for thought in thoughts if form.reasoning else [""]:
                text = _reasoned(form, thought, state) + _after_reasoning(template, vector)
                calls = [list(call["function"].values()) for call in vector.message.get("tool_calls", ())]
                meant = {"reasoning": thought, "text": vector.message["content"], "calls": calls}
                yield {"prompt": prompt[-200:], "text": text, "tools": tools, "variables": variables}, meant


def _reasoned(form, thought, state):
    if not thought:
        return ""
    return form.reasoning.open * (state == "free") + thought + form.reasoning.close + form.between


def _after_reasoning(template, vector):
    """A server leaves out the stop."""
    form = template.reply_format
    text = template.decode(vector.ids[:-1] if vector.ids[-1] in template.stop_ids else vector.ids)
    head, close, rest = text.partition(form.reasoning.close.strip()) if form.reasoning else (text, "", "")
    is_empty_block = close and not head.replace(form.reasoning.open.strip(), "").strip()
    return rest.lstrip() if is_empty_block else text


def job_for(template, pairs, replies):
    tokens = [template.vocabulary.text(each) for each in template.control_ids]
    return {"tokens": tokens, "ways": ["whole", "streamed"], "pairs": pairs, "replies": [*replies]}


def answers(python, jobs, environment):
    given = "".join(f"{json.dumps(job)}\n" for job in jobs)
    done = subprocess.run(
        [python, READER], input=given, text=True, capture_output=True, env=environment, check=False
    )
    assert not done.returncode, done.stderr[-2000:]
    return [
        json.loads(line.removeprefix("ANSWER"))
        for line in done.stdout.splitlines()
        if line.startswith("ANSWER")
    ]
