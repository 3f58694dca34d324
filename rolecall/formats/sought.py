"""What a source does only to messages that hold certain words, such as ` /no_think`.

No probe spells them, so an export that is found by rendering would lose it unseen.
"""

import dataclasses
from collections.abc import Iterator

from jinja2 import nodes

from rolecall.conversation import Conversation
from rolecall.formats.proof import PromptOf
from rolecall.probes import NOW
from rolecall.render import syntax
from rolecall.template import Template

_MOST_TEXTS = 64
_CHAT = (("system", "Be brief."), ("user", "Hello."), ("assistant", "Welcome."), ("user", "Any news?"))


def lost(template: Template, wanted: PromptOf, found: PromptOf) -> Iterator[tuple[str, Conversation]]:
    """Each text whose presence makes the two prompts differ, with a chat that shows it."""
    for text in _texts(template):
        for plain, spelled in _chats(text):
            if wanted(spelled) not in (None, found(spelled)) and wanted(plain) == found(plain):
                yield text, spelled
                break


def _texts(template: Template) -> list[str]:
    found = (
        node.value
        for source in template.sources.values()
        for node in _operands(syntax.tree_of(source))
        if isinstance(node, nodes.Const) and isinstance(node.value, str) and node.value
    )
    return list(dict.fromkeys(found))[:_MOST_TEXTS]


def _chats(text: str) -> Iterator[tuple[Conversation, Conversation]]:
    """A plain chat, and the same with the text at the start, middle and end of one message."""
    for turns in (_CHAT[1:], _CHAT):
        messages = [{"role": role, "content": content} for role, content in turns]
        plain = Conversation(messages, add_generation_prompt=True, now=NOW)
        for index, message in enumerate(messages):
            spelled = list(messages)
            spelled[index] = {**message, "content": message["content"].join([text] * 3)}
            yield plain, dataclasses.replace(plain, messages=spelled)


def _operands(tree: nodes.Template) -> Iterator[nodes.Node]:
    """The first argument of each method and filter, and what is tested with `in`."""
    for call in syntax.find_all(tree, nodes.Call):
        if isinstance(call.node, nodes.Getattr):
            yield from call.args[:1]
    for applied in syntax.find_all(tree, nodes.Filter):
        yield from applied.args[:1]
    for test in syntax.find_all(tree, nodes.Compare):
        if test.ops[0].op in ("in", "notin"):
            yield test.expr
