"""Edits made by chance. Each takes a node and gives what replaces it, or None where it does not apply."""

import re

import jinja2
from jinja2 import nodes

from rolecall.conversation import RESERVED_VARIABLES
from rolecall.render.syntax import DIALECT
from tests.comparison.printing import printed

_PARSER = jinja2.Environment(**DIALECT)
_OPPOSITES = {"eq": "ne", "ne": "eq", "in": "notin", "notin": "in", "lt": "gteq", "gt": "lteq"}
_ALIASES = {"length": "count", "default": "d", "e": "escape"}


def split_text(node, chance):
    if isinstance(node, nodes.Const) and isinstance(node.value, str):
        cut = chance.randint(0, len(node.value))
        halves = [nodes.Const(node.value[:cut]), nodes.Const(node.value[cut:])]
        return nodes.Add(*halves) if chance.random() < 0.5 else nodes.Concat(halves)
    return None


def split_output(node, _):
    match node:
        case nodes.Output(nodes=[nodes.Concat() as joined, *rest]):
            return nodes.Output([*joined.nodes, *rest])
        case nodes.Output(nodes=[nodes.Add(left=nodes.Add(), right=nodes.Const()) as added, *rest]):
            return nodes.Output([added.left, added.right, *rest])
        case nodes.Output(nodes=[_, _, *_]):
            return nodes.Output([nodes.Concat(node.nodes)])
    return None


def other_look_up(node, _):
    match node:
        case nodes.Getattr():
            return nodes.Getitem(node.node, nodes.Const(node.attr), "load")
        case nodes.Getitem(arg=nodes.Const(value=str(key))) if key.isidentifier():
            return nodes.Getattr(node.node, key, "load")
    return None


def negate_the_opposite(node, _):
    match node:
        case nodes.Compare(ops=[only]) if only.op in _OPPOSITES:
            return nodes.Not(nodes.Compare(node.expr, [nodes.Operand(_OPPOSITES[only.op], only.expr)]))
        case nodes.And() | nodes.Or():
            other = nodes.Or if isinstance(node, nodes.And) else nodes.And
            return nodes.Not(other(nodes.Not(node.left), nodes.Not(node.right)))
    return None


def swap_branches(node, _):
    match node:
        case nodes.If(elif_=[]):
            return nodes.If(nodes.Not(node.test), node.else_, [], node.body)
        case nodes.If(elif_=[first, *rest]):
            return nodes.If(node.test, node.body, [], [nodes.If(first.test, first.body, rest, node.else_)])
        case nodes.CondExpr() if node.expr2:
            return nodes.CondExpr(nodes.Not(node.test), node.expr2, node.expr1)
    return None


def use_alias(node, _):
    if isinstance(node, nodes.Filter) and node.name in _ALIASES:
        node.name = _ALIASES[node.name]
        return node
    return None


def rename(node, chance, new=None):
    """One name, wherever it stands in this statement, whether it is a variable, a keyword or a field."""
    if not isinstance(node, nodes.Template | nodes.For | nodes.Macro):
        return None
    holders = (nodes.Name, nodes.Macro, nodes.NSRef, nodes.Keyword, nodes.Getattr)
    everything = [node, *node.find_all(holders)]
    bound = [each.name for each in everything if getattr(each, "ctx", "") in ("store", "param")]
    bound += [each.name for each in everything if isinstance(each, nodes.Macro)]
    bound += [each.attr for each in everything if isinstance(each, nodes.NSRef)]
    if not bound:
        return None
    old, new = chance.choice(bound), new or f"name{chance.randrange(3)}"
    for each in everything:
        vars(each).update({field: new for field in ("name", "key", "attr") if vars(each).get(field) == old})
    return node


def rename_to_a_taken_name(node, chance):
    taken = [each.name for each in node.find_all(nodes.Name)]
    return rename(node, chance, chance.choice(taken)) if taken else None


def slip(node, chance):
    """What a careless refactoring does."""
    match node:
        case nodes.Const(value=str(text)) | nodes.TemplateData(data=text):
            return nodes.Const(chance.choice([text + " ", text[:-1], text.strip()]))
        case nodes.Const(value=int(number)):
            return nodes.Const(chance.choice([number + 1, float(number)]))
        case nodes.Add():
            return chance.choice([nodes.Concat([node.left, node.right]), nodes.Add(node.right, node.left)])
        case nodes.Concat(nodes=[left, right]):
            return nodes.Add(left, right)
        case nodes.And() | nodes.Or():
            return chance.choice([nodes.And, nodes.Or])(node.right, node.left)
        case nodes.Not() | nodes.Filter() if node.node:
            return node.node
        case nodes.If():
            return nodes.If(node.test, node.else_, node.elif_, node.body)
        case nodes.Output() | nodes.Assign():
            return nodes.CallBlock(
                nodes.Call(nodes.ExtensionAttribute("", ""), [], [], None, None), [], [], [node]
            )
        case nodes.Name(ctx="load"):
            return nodes.Name(node.name + "s", "load")
    return None


CAREFUL = [
    split_text,
    split_output,
    other_look_up,
    negate_the_opposite,
    swap_branches,
    use_alias,
    rename,
    rename,
]
"""These mostly keep the meaning. They do not look at scopes or types, so sometimes they change it."""
CARELESS = [slip, slip, rename_to_a_taken_name]


def _places(node):
    """Each child, with the list or dictionary that holds it and its key there."""
    for field, value in node.iter_fields():
        holder, keys = (value, range(len(value))) if isinstance(value, list) else (vars(node), [field])
        for key in keys:
            if isinstance(child := holder[key], nodes.Node):
                if field not in ("elif_", "filter"):
                    yield holder, key
                yield from _places(child)


def edited(source, chance, edits):
    """The source after each of these edits, in another layout."""
    root = [_PARSER.parse(source)]
    for edit in edits:
        places = [*_places(root[0]), *[(root, 0)] * 3]
        chance.shuffle(places)
        for holder, key in places:
            if replacement := edit(holder[key], chance):
                holder[key] = replacement
                break
    # A comment that names a field decides whether a message can be continued in it.
    return printed(root[0], chance) + "".join(re.findall(r"\{#.*?#\}", source, re.DOTALL))


def respaced(source, chance):
    """With whitespace or its control changed at the edge of one tag, which may or may not reach the text."""
    start, end = chance.choice([each.span() for each in re.finditer(r"\s*\{[{%]-?|-?[%}]\}\s*", source)])
    edge = source[start:end]
    bare = edge.replace("-", "")
    return (
        source[:start]
        + chance.choice([bare, edge.strip(), edge.replace("\n", "\n  "), edge.replace("\n", "\n\n")])
        + source[end:]
    )


def scoped(chance, depth=2):
    """A small template that sets, reads and hides the same few names in every kind of scope."""
    a, b = chance.choices("pqr", k=2)
    keyword = chance.choice(["", f"{b}="])

    def body():
        return scoped(chance, depth - 1)

    simple = [
        f"{{{{ {a} }}}}",
        f"{{{{ '<' + {a} + '>' }}}}",
        f"{{{{ {a} ~ {b}.p }}}}",
        f"{{% set {a} = '{chance.randrange(99)}' %}}",
        f"{{% set {a} = {b}{chance.choice(['', '|safe'])} %}}",
        f"{{% set {a} = namespace({b}='n') %}}{{% set {a}.{chance.choice('pq')} = 'm' %}}",
    ]
    nested = [
        lambda: f"{{% if {chance.choice('xy')} %}}{body()}{{% else %}}{body()}{{% endif %}}",
        lambda: f"{{% if x %}}{body()}{{% elif {a} != y %}}{body()}{{% endif %}}",
        lambda: f"{{% for {a} in x if {b} %}}{body()}{{% else %}}{body()}{{% endfor %}}",
        lambda: f"{{% macro {a}({b}=q) %}}{body()}{{% endmacro %}}{body()}{{{{ {a}({keyword}'k') }}}}",
        lambda: f"{{% if {chance.choice('xy')} %}}{{% set {a} = 'set' %}}{body()}{{% endif %}}",
        lambda: f"{{% with {a} = {b} %}}{body()}{{% endwith %}}",
        lambda: f"{{% set {a} %}}{body()}{{% endset %}}",
        lambda: f"{{% filter upper %}}{body()}{{% endfilter %}}",
        lambda: f"{{% generation %}}{body()}{{% endgeneration %}}",
    ]
    first = chance.choice(nested)() if depth and chance.random() < 0.6 else chance.choice(simple)
    return first + (scoped(chance, depth) if chance.random() < 0.55 else "")


def names_in(source):
    """All that a caller may set, which includes the names that the template takes for its own."""
    names = {each.name for each in _PARSER.parse(source).find_all(nodes.Name)}
    return sorted(names - RESERVED_VARIABLES - {"namespace", "range", "strftime_now", "raise_exception"})
