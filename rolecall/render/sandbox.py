"""Jinja's sandbox, set up as transformers sets it up, with origins and render limits added."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import repeat
from types import BuiltinMethodType, CodeType, MethodType
from typing import Any, NoReturn

from jinja2 import Template
from jinja2.nodes import EvalContext
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SandboxedFormatter
from jinja2.utils import generate_lorem_ipsum, missing
from markupsafe import Markup

from rolecall.errors import RefusalError
from rolecall.origin import Origin
from rolecall.render import formatting, loops, operators, render_limits
from rolecall.render.compiler import CONSTANT, TracingGenerator
from rolecall.render.filters import traced_filters
from rolecall.render.methods import call_method
from rolecall.render.namespaces import TemplateNamespace
from rolecall.render.shortcuts import DICT_ATTRIBUTES
from rolecall.render.spans import TEXT, written_by
from rolecall.render.syntax import DIALECT

_missing = repeat(missing).__next__
_CLOCK = Origin("input", path="now")
# What the sandbox always allows. `format` is missing because it has to be wrapped.
_ALWAYS_SAFE: dict[type, frozenset[str]] = {
    dict: frozenset({"get", "items", "keys", "values"}),
    **dict.fromkeys(TEXT, frozenset(name for name in dir(str) if not name.startswith(("_", "format")))),
    LoopContext: loops.FIELDS,
}


def _raise_exception(message: object) -> NoReturn:
    raise RefusalError(str(message)[:2000])


def _strftime_now(format: str) -> str:  # noqa: A002
    return written_by(render_limits.current.get().now.strftime(format), _CLOCK)


def _lipsum(n: int = 5, html: bool = True, min: int = 20, max: int = 100) -> str:  # noqa: A002
    render_limits.check_size(n * max * 16)
    return generate_lorem_ipsum(n, html, min, max)


class _Dict:
    """`dict`, without the class behind it."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)

    def fromkeys(self, *args: Any) -> dict[Any, Any]:
        return dict.fromkeys(*args)


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = TracingGenerator
    concat = staticmethod(operators.concat)
    # The generator writes these itself. Naming them stops Jinja from working them out while compiling.
    intercepted_binops = frozenset({"+", "*", "%", "**"})

    def __init__(self) -> None:
        super().__init__(optimized=False, **DIALECT)
        self.filters = traced_filters()
        self.globals.update(
            dict=_Dict(),
            lipsum=_lipsum,
            namespace=TemplateNamespace,
            raise_exception=_raise_exception,
            strftime_now=_strftime_now,
        )

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The general path is slow, and these are most of what the compiler's shortcuts leave to it.
        kind = type(obj)
        if kind is TemplateNamespace and attribute in obj.__dict__:
            return obj.__dict__[attribute]
        if kind is dict and attribute not in DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if attribute in _ALWAYS_SAFE.get(kind, ()):
            return getattr(obj, attribute)
        return super().getattr(obj, attribute)

    def method(self, context: Context, obj: Any, name: str) -> Callable[..., Any]:
        return partial(self.call, context, self.getattr(obj, name))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        render_limits.check_time()
        kind = type(function)
        # These are for functions that take the context, and a template can reach none.
        kwargs.pop("_loop_vars", None)
        kwargs.pop("_block_vars", None)
        if kind is Macro:
            return function(context.eval_ctx, *args, **kwargs)
        if function is TemplateNamespace:
            return function(*args, **kwargs)
        if kind is BuiltinMethodType or (kind is MethodType and isinstance(function.__self__, Markup)):
            return call_method(function, args, kwargs)
        return super().call(context, function, *args, **kwargs)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        stock = super().wrap_str_format(value)
        if stock is None:
            return None

        def traced_format(*args: Any, **kwargs: Any) -> str:
            is_map = value.__name__ == "format_map" and len(args) == 1 and isinstance(args[0], dict)
            fields = ((), args[0]) if is_map else (args, kwargs)
            return formatting.braces(
                lambda: stock(*args, **kwargs), SandboxedFormatter(self), value.__self__, *fields
            )

        return traced_format


class _Context(Context):
    """It keeps all variables in one dictionary, so that no Python runs when the template looks one up."""

    parent, name, globals_keys = {}, None, set()

    def __init__(self, sandbox: Sandbox, variables: dict[str, Any], blocks: dict[str, Any]) -> None:
        self.vars = names = defaultdict(_missing, sandbox.globals)
        names.update(variables)
        self.resolve_or_missing = names.__getitem__  # type: ignore[method-assign,assignment]
        self.environment, self.eval_ctx, self.exported_vars = sandbox, EvalContext(sandbox), set()
        self.blocks = {name: [block] for name, block in blocks.items()} if blocks else {}


class Program:
    """A compiled template. One that `is_repeatable` gives the same text again, and changes no input."""

    def __init__(self, sandbox: Sandbox, code: CodeType) -> None:
        self._sandbox, self._code = sandbox, code
        self._template = Template.from_code(sandbox, code, {})
        self._names = self._template.root_render_func.__globals__
        self.is_repeatable: bool = self._names["is_repeatable"]

    def with_constants(self, mark: Callable[[str], str]) -> Program:
        """The same code, in which the template's strings have the origins that `mark` gives them."""
        twin = Program(self._sandbox, self._code)
        constants = [name for name in twin._names if name.startswith(CONSTANT)]
        twin._names.update({name: mark(str.__str__(twin._names[name])) for name in constants})
        return twin

    def pieces(self, variables: dict[str, Any]) -> list[str]:
        """What it writes. `Template.render` would rewrite the traceback of each error."""
        context = _Context(self._sandbox, variables, self._template.blocks)
        return operators.collected(self._template.root_render_func(context))
