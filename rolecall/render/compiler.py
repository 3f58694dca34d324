"""Compiles a template so that its own text carries its line and its operators keep spans."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from jinja2 import nodes
from jinja2.compiler import Frame

from rolecall.render import operators
from rolecall.render.shortcuts import ShortcutGenerator
from rolecall.render.syntax import Families, is_role

CONSTANT = "constant_"
_ONLY_LOOKING = (nodes.Compare, nodes.Getattr, nodes.Getitem, nodes.If, nodes.Operand, nodes.Test)


class TracingGenerator(ShortcutGenerator):
    """Strings become module-level constants, and operators become calls into `operators`."""

    _need_line: Collection[int] = ()

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        self._constants: dict[str, str] = {}
        self._source_lines: list[str] = getattr(node, "source_lines", [])
        super().visit_Template(node, frame)
        self.writeline(f"from {operators.__name__} import *")
        self.writeline("str, Markup = text_of, as_markup")
        self.writeline(f"is_repeatable = {self._is_repeatable}")
        for expression, name in self._constants.items():
            self.writeline(f"{name} = {expression}")

    def survey(self, families: Families) -> None:
        super().survey(families)
        self._loop_bodies = {id(each.body) for each, _ in families if isinstance(each, nodes.For)}
        self._need_line = {id(each) for family in families for each in _trusted_reads(*family)}
        self._unwritten = {id(each) for parent, _ in families for each in _compared_by(parent)}
        self._folded = {id(each) for family in families for each in _folded_slices(*family)}
        macros = (each for each, _ in families if isinstance(each, nodes.Macro | nodes.CallBlock))
        self._macros_assign = any(each.find(nodes.NSRef) for each in macros)
        self._is_repeatable = all(_is_repeatable(each) for each, _ in families)

    def write_commons(self) -> None:
        super().write_commons()
        self.writeline("deadline = current_limits()")

    def _constant(self, expression: str) -> str:
        return self._constants.setdefault(expression, f"{CONSTANT}{len(self._constants)}")

    def _call(self, function: str, frame: Frame, *arguments: nodes.Node) -> None:
        self.write(f"{function}(")
        for argument in arguments:
            self.wrap("{}, ", argument, frame)
        self.write(")")

    def blockvisit(self, nodes: Iterable[nodes.Node], frame: Frame) -> None:
        if id(nodes) in self._loop_bodies:
            self.writeline("if monotonic() > deadline.earliest: check_time()")
        super().blockvisit(nodes, frame)

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        """The operands of `+` and `~` are written one by one, so that no string is built from them."""
        if frame.eval_ctx.autoescape or frame.eval_ctx.volatile or frame.require_output_check:
            super().visit_Output(node, frame)
            return
        for child in node.nodes:
            # A macro may change a namespace that stands before it, which Jinja only then turns into text.
            is_split = isinstance(child, nodes.Concat) and not (
                self._macros_assign and child.find(nodes.Call)
            )
            for part in child.iter_child_nodes() if is_split else (child,):
                self._output(part, child, frame)

    def _output(self, part: nodes.Node, whole: nodes.Node, frame: Frame) -> None:
        if isinstance(part, nodes.Add):
            self._output_sum(_operands(part), whole, frame)
            return
        self.start_write(frame, whole)
        self.wrap("{}" if _is_text(part) else "(v if type(v := {}) in TEXT else text_of(v))", part, frame)
        self.end_write(frame)

    def _output_sum(self, operands: list[nodes.Expr], whole: nodes.Node, frame: Frame) -> None:
        names, guards = [], []
        for number, operand in enumerate(operands):
            if isinstance(operand, nodes.Const) and _is_text(operand):
                names.append(self._literal(operand))
            else:
                names.append(f"operand_{number}")
                guards.append(f"type({names[-1]}) in TEXT")
                self.writeline(f"{names[-1]} = ", whole)
                self.visit(operand, frame)
        self.writeline(f"if {' and '.join(guards) or True}:", whole)
        self.indent()
        for name in names:
            self.simple_write(name, frame)
        self.outdent()
        self.writeline("else:")
        self.indent()
        self.simple_write(f"text_of(add({', '.join(names)}))", frame, whole)
        self.outdent()

    def _output_child_to_const(self, node: nodes.Expr, frame: Frame, finalize: Any) -> str:
        # Folding would lose lines, and would run the template outside the render limits.
        raise nodes.Impossible

    def visit_Const(self, node: nodes.Const, frame: Frame) -> None:
        if isinstance(node.value, str) and id(node) not in self._unwritten:
            self.write(self._literal(node))
        else:
            super().visit_Const(node, frame)

    def _literal(self, node: nodes.Const) -> str:
        function = "data" if self._runs_over_lines(node) else "literal"
        return self._constant(f"{function}({node.value!r}, {node.lineno})")

    def _runs_over_lines(self, node: nodes.Const) -> bool:
        """Whether the newlines in a string are the source's own, as in templates that were kept in JSON."""
        parts = node.value.split("\n")
        lines = self._source_lines[node.lineno - 1 :][: len(parts)] if len(parts) > 1 else []
        return (
            len(lines) == len(parts)
            and lines[0].endswith(parts[0][-1:] or ("'", '"'))
            and lines[-1].startswith(parts[-1][:1] or ("'", '"'))
            and all(line[:1] == part[:1] for line, part in zip(lines[1:-1], parts[1:-1], strict=True))
        )

    def visit_TemplateData(self, node: nodes.TemplateData, frame: Frame) -> None:
        constant = self._constant(f"data({node.data!r}, {node.lineno})")
        may_escape = frame.eval_ctx.autoescape or frame.eval_ctx.volatile
        self.write(
            f"(Markup({constant}) if context.eval_ctx.autoescape else {constant})" if may_escape else constant
        )

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        if id(node) in self._folded and isinstance(part := node.arg, nodes.Slice):
            self.wrap("environment.getitem({}, ", node.node, frame)
            self._call(
                "slice", frame, *(each or nodes.Const(None) for each in (part.start, part.stop, part.step))
            )
            self.write(")")
        else:
            super().visit_Getitem(node, frame)

    def visit_Add(self, node: nodes.BinExpr, frame: Frame) -> None:
        if isinstance(node.right, nodes.Const) and type(node.right.value) is int:
            self.wrap(f"({{}} + {node.right.value})", node.left, frame)
        else:
            self._call("add", frame, *_operands(node))

    def visit_Mul(self, node: nodes.BinExpr, frame: Frame) -> None:
        self._call("multiply", frame, node.left, node.right)

    def visit_Mod(self, node: nodes.BinExpr, frame: Frame) -> None:
        self._call("modulo", frame, node.left, node.right)

    def visit_Pow(self, node: nodes.BinExpr, frame: Frame) -> None:
        self._call("power", frame, node.left, node.right)

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> None:
        if id(node) in self._need_line:
            self.write("(v if type(v := ")
            super().visit(node, *args, **kwargs)
            self.write(f") is not Traced else at_line(v, {node.lineno}))")
        else:
            super().visit(node, *args, **kwargs)


def _trusted_reads(parent: nodes.Node, children: list[nodes.Node]) -> Iterator[nodes.Node]:
    """The variables and roles whose value may be written out, and so may need a line."""
    for node in () if isinstance(parent, _ONLY_LOOKING) else children:
        if (isinstance(node, nodes.Name) and node.ctx == "load") or is_role(node):
            yield node


def _is_text(node: nodes.Node) -> bool:
    return isinstance(node, nodes.TemplateData) or (isinstance(node, nodes.Const) and type(node.value) is str)


def _operands(node: nodes.BinExpr) -> list[nodes.Expr]:
    operands: list[nodes.Expr] = [node.left, node.right]
    while isinstance(first := operands[0], nodes.Add):
        operands[:1] = [first.left, first.right]
    return operands


def _compared_by(parent: nodes.Node) -> Iterator[nodes.Node]:
    """Operands that cannot reach the prompt, and so need no origin."""
    if isinstance(parent, nodes.Operand):
        yield from parent.expr.items if isinstance(parent.expr, nodes.List | nodes.Tuple) else (parent.expr,)
    elif isinstance(parent, nodes.Compare):
        yield parent.expr


def _folded_slices(parent: nodes.Node, children: list[nodes.Node]) -> Iterator[nodes.Node]:
    """Stock Jinja works out constants while it compiles, and a slice of a number is then undefined."""
    if isinstance(parent, (nodes.Output, nodes.Expr)):
        for child in children:
            is_slice = isinstance(child, nodes.Getitem) and isinstance(child.arg, nodes.Slice)
            if is_slice and not (child if isinstance(parent, nodes.Output) else parent).find(nodes.Name):
                yield child


def _is_repeatable(node: nodes.Node) -> bool:
    """False if a second render may give other text. Jinja lets `{% set d.key %}` change a dictionary."""
    if isinstance(node, nodes.AssignBlock):
        return not (isinstance(node.target, nodes.NSRef) or node.target.find(nodes.NSRef))
    if isinstance(node, nodes.Const):  # `map` takes a filter by its name.
        return bool(node.value != "random")
    return not (isinstance(node, nodes.Filter | nodes.Name) and node.name in ("random", "lipsum"))
