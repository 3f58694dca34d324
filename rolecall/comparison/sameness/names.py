"""The names that nothing can observe, so that another spelling makes no difference."""

from collections.abc import Hashable

from jinja2 import nodes

from rolecall.comparison.sameness.scopes import Scopes, Variable
from rolecall.render import loops


class Names:
    """`private` has, by the `id` of each node that holds such a name, the thing that it names.

    `is_contained` says that no macro, `loop` or `raise_exception` is handed on as a value.
    `is_steady` says that, besides, no value can change between being read and being written out.
    """

    def __init__(self, tree: nodes.Template) -> None:
        self._variables = Scopes(tree).variables
        everything = set(self._variables.values())
        self.is_contained = not any(map(_is_handed_on, everything))
        namespaces = set(filter(self._is_private_namespace, everything))
        changed = {each for each in everything if any(isinstance(use, nodes.NSRef) for use in each.uses)}
        self.is_steady = self.is_contained and changed <= namespaces
        self.private: dict[int, Hashable] = {}
        self.fields: dict[int, Hashable] = {}
        """The same for the fields of namespaces."""
        # A macro that is handed on shows its names, and can outlive the scope whose variables it reads.
        if self.is_contained:
            self._find_private(everything, namespaces)

    def _find_private(self, everything: set[Variable], namespaces: set[Variable]) -> None:
        kept = {each for each in everything if each.is_free}
        reads_kwargs = any(each.name == "kwargs" for each in everything)
        for variable in everything:
            # `caller` may pass a call block's parameters by name.
            if any(isinstance(each, nodes.CallBlock) for each in variable.bindings):
                kept.add(variable)
            parameters = [self._variables[id(name)] for macro in variable.macros for name in macro.args]
            is_known = len(variable.bindings) == 1 and not (variable.is_free or reads_kwargs)
            if any(call.dyn_kwargs or (call.kwargs and not is_known) for call in variable.calls):
                kept.update(parameters)
            else:
                named = {each.name: each for each in parameters}
                keywords = (each for call in variable.calls for each in call.kwargs if each.key in named)
                self.private.update({id(each): named[each.key] for each in keywords})
        self.private.update({node: each for node, each in self._variables.items() if each not in kept})
        for variable in namespaces:
            keywords = (each for binding in variable.bindings for each in binding.node.kwargs)  # type: ignore[attr-defined]
            self.fields.update({id(each): (variable, each.key) for each in keywords})
            self.fields.update({id(use): (variable, _field_read_by(use)) for use in variable.uses})

    def _is_private_namespace(self, variable: Variable) -> bool:
        """Whether it always holds a namespace, of which only named fields are used."""
        return (
            not variable.is_free
            and all(map(self._makes_namespace, variable.bindings))
            and all(map(_field_read_by, variable.uses))
        )

    def _makes_namespace(self, statement: nodes.Node) -> bool:
        match statement:
            case nodes.Assign(node=nodes.Call(node=nodes.Name(name="namespace"), args=[]) as call):
                is_hidden = self._variables[id(call.node)].bindings
                is_refused = any(each.key.startswith("_") for each in call.kwargs)
                return not (is_hidden or is_refused or call.dyn_args or call.dyn_kwargs)
        return False


def _field_read_by(use: nodes.Node) -> str | None:
    match use:
        case (
            nodes.Getattr(attr=name)
            | nodes.NSRef(attr=name)
            | nodes.Getitem(arg=nodes.Const(value=str(name)))
        ):
            return None if name.startswith("_") else name
    return None


def _is_handed_on(variable: Variable) -> bool:
    if variable.name == "loop":
        return not all(_field_read_by(use) in loops.FIELDS for use in variable.uses)
    return bool(variable.uses) and (variable.name in ("caller", "raise_exception") or bool(variable.macros))
