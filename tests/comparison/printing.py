"""A Jinja tree as source again, in a layout chosen by chance."""

import json

from jinja2 import nodes
from jinja2.compiler import operators


def printed(tree, chance):
    return "".join(_pieces(tree.body, chance))


def _pieces(statements, chance):  # noqa: C901 - One case for each kind of node.
    def tag(text, edges="%%"):
        margin = chance.choice(["", " ", "\n", "\n    ", "\n{#- a note -#}\n"])
        return f"{margin}{{{edges[0]}- {text} -{edges[1]}}}"

    def block(opening, body, end):
        return tag(opening) + "".join(_pieces(body, chance)) + (tag(end) if end else "")

    def otherwise(node, end):
        return block("else", node.else_, end) if node.else_ else tag(end)

    for node in statements:
        match node:
            case nodes.Output():
                yield from (tag(code(each), "{}") for each in node.nodes)
            case nodes.If():
                yield block(f"if {code(node.test)}", node.body, None)
                yield from (block(f"elif {code(each.test)}", each.body, None) for each in node.elif_)
                yield otherwise(node, "endif")
            case nodes.For():
                more = (f" if {code(node.test)}" if node.test else "") + " recursive" * node.recursive
                yield block(f"for {code(node.target)} in {code(node.iter)}{more}", node.body, None)
                yield otherwise(node, "endfor")
            case nodes.Assign():
                yield tag(f"set {code(node.target)} = {code(node.node)}")
            case nodes.AssignBlock():
                yield block(f"set {code(node.target)}{_filters(node.filter)}", node.body, "endset")
            case nodes.FilterBlock():
                yield block(f"filter {_filters(node.filter)[1:]}", node.body, "endfilter")
            case nodes.With():
                pairs = (f"{code(a)} = {code(b)}" for a, b in zip(node.targets, node.values, strict=True))
                yield block(f"with {', '.join(pairs)}", node.body, "endwith")
            case nodes.Macro():
                defaults = [""] * (len(node.args) - len(node.defaults)) + [
                    f"={code(d)}" for d in node.defaults
                ]
                pairs = (name.name + default for name, default in zip(node.args, defaults, strict=True))
                yield block(f"macro {node.name}({', '.join(pairs)})", node.body, "endmacro")
            case nodes.CallBlock(call=nodes.Call(node=nodes.ExtensionAttribute())):
                yield block("generation", node.body, "endgeneration")
            case nodes.Break() | nodes.Continue():
                yield tag(type(node).__name__.lower())
            case _:
                raise NotImplementedError(node)


def _filters(node):
    return f"{_filters(node.node)}|{node.name}{_arguments(node)}" if node else ""


def _arguments(node):
    starred = [star + code(each) for star, each in (("*", node.dyn_args), ("**", node.dyn_kwargs)) if each]
    keywords = (f"{each.key}={code(each.value)}" for each in node.kwargs)
    return f"({', '.join([*map(code, node.args), *keywords, *starred])})"


def code(node):  # noqa: C901
    """An expression, with brackets around every operation."""
    match node:
        case None:
            return ""
        case nodes.TemplateData(data=text) | nodes.Const(value=str(text)):
            return json.dumps(text, ensure_ascii=False)
        case nodes.Const():
            return f"({node.value!r})"
        case nodes.Name():
            return node.name
        case nodes.NSRef():
            return f"{node.name}.{node.attr}"
        case nodes.Getattr():
            return f"{code(node.node)}.{node.attr}"
        case nodes.Getitem():
            return f"{code(node.node)}[{code(node.arg)}]"
        case nodes.Slice():
            return ":".join(map(code, (node.start, node.stop, node.step)))
        case nodes.Call():
            return code(node.node) + _arguments(node)
        case nodes.List():
            return f"[{', '.join(map(code, node.items))}]"
        case nodes.Dict():
            return f"{{{', '.join(f'{code(each.key)}: {code(each.value)}' for each in node.items)}}}"
    return f"({_operation(node)})"


def _operation(node):
    match node:
        case nodes.Tuple():
            return "".join(f"{code(each)}, " for each in node.items)
        case nodes.Filter():
            return f"{code(node.node)}|{node.name}{_arguments(node)}"
        case nodes.Test():
            return f"{code(node.node)} is {node.name}{_arguments(node)}"
        case nodes.Concat():
            return " ~ ".join(map(code, node.nodes))
        case nodes.Compare():
            return code(node.expr) + "".join(f" {operators[each.op]} {code(each.expr)}" for each in node.ops)
        case nodes.CondExpr():
            return f"{code(node.expr1)} if {code(node.test)}" + (
                f" else {code(node.expr2)}" if node.expr2 else ""
            )
        case nodes.UnaryExpr():
            return f"{node.operator} {code(node.node)}"
    return f"{code(node.left)} {node.operator} {code(node.right)}"
