"""trl's response templates, on transformers' own parser. trl is read as data, since it imports torch."""

import ast
from functools import cache
from types import SimpleNamespace

from tests.checks.equipped import EOS
from tests.models import TRL_TEMPLATES
from tests.replies.peers.cases import TOOLS, Read

SOURCE = TRL_TEMPLATES.parent / "chat_template_utils.py"


@cache
def response_templates():
    """By the name of the chat template that `add_response_schema` gives each to."""
    if not SOURCE.exists():
        return {}
    module = ast.parse(SOURCE.read_text(encoding="utf-8"))
    names = {"_CHAT_TEMPLATES_DIR": _Folder(), "_SUPPORTS_PARSE_RESPONSE_TOOLS": True}
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    first = functions["clone_chat_template"].end_lineno
    constants = [node for node in module.body if node.lineno > first and _is_constant(node)]
    exec(compile(ast.Module(constants, []), str(SOURCE), "exec"), names)
    return {
        names[chat.id]: names[branch.body[0].value.elts[1].id]
        for branch in ast.walk(functions["add_response_schema"])
        if isinstance(branch, ast.If) and ast.unparse(branch.test).startswith("chat_template in ")
        for chat in branch.test.comparators[0].elts
    }


class _Folder:
    """Each file's text is its name."""

    def __truediv__(self, name):
        return SimpleNamespace(read_text=lambda encoding: name.removesuffix(".jinja"))


def _is_constant(node):
    used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return isinstance(node, ast.Assign | ast.For) and not used & {"_STORED_CHAT_TEMPLATES", "TypeVar"}


def read_by_trl(family, sample):
    """None where transformers raises. trl then takes the whole reply as text."""
    name = {"models/qwen3": "qwen3", "models/llama-3.1": "llama3_1"}.get(family.name, family.name)
    schema = response_templates()[name]
    # A response template names its model's own EOS, and not the stand-in's.
    ids = sample.ids[:-1] if sample.ids[-1:] == family.ids(EOS) else sample.ids
    try:
        return Read.of(family.tokenizer.parse_response(ids, schema, prefix=sample.prompt, tools=TOOLS))
    except ValueError:
        return None
