"""Templates and inputs made by chance, for comparing the compiler with stock Jinja."""

import enum
from collections import OrderedDict, UserDict
from types import MappingProxyType

KEYS = ["role", "content", "items", "get", "keys", "name", "first", "n", "calls", "split", "_hidden", "a b"]
TEXTS = [
    "",
    " ",
    "a",
    "user",
    " é🚲 \n",
    "<|im_end|>",
    "<|im_",
    "end|>",
    "<",
    "%s",
    "{}",
    '"\\\x01\x7f\u2028',
]
NAMES = ["m", "x", "messages", "tools", "odd", "ns", "loop", "eos_token", "nothing"]
TESTS = [
    "defined",
    "undefined",
    "none",
    "string",
    "mapping",
    "iterable",
    "sequence",
    "number",
    "true",
    "false",
    "boolean",
]
_FILTERS = (
    "trim|length|upper|lower|capitalize|string|list|first|last|safe|e|tojson|"
    "tojson(indent=2)|tojson(sort_keys=true)|tojson(ensure_ascii=true)|tojson(indent=0)|default({})|"
    "join({})|replace({}, {})|indent(1)|dictsort|int|trim({})|format({})"
)
FILTERS = _FILTERS.split("|")
_METHODS = (
    "strip()|lstrip({})|rstrip({})|split({})|split()|rsplit({}, 1)|startswith({})|endswith({})|"
    "upper()|lower()|get({})|get({}, {})|count({})|find({})|replace({}, {})|join({})|format({})|"
    "split(sep={})|title()|append({})|pop({})"
)
METHODS = _METHODS.split("|")
LOOP = ["index", "index0", "first", "last", "length", "revindex", "revindex0", "previtem", "nextitem"]
_FORMS = (
    "{} + {}|{} + {} + {}|{} + 1|{} ~ {}|{} == {}|{} != {}|{} < {}|{} in {}|{} not in {}|"
    "{} in ['a', 'user']|{} and {}|{} or {}|not {}|{} if {} else {}|{} if {}|[{}, {}]|"
    "{{'content': {}}}|{}[{}]|{}[0]|{}[-1]|{}[1:]|{}[::-1]|{} * 2|{} % {}|{} - 1|show({})|"
    "show({}, b={})"
)
FORMS = _FORMS.split("|")


class Shouting(str):
    __slots__ = ()


class Role(enum.StrEnum):
    USER = "user"


def filled(chance, form, depth):
    return form.format(*(expression(chance, depth - 1) for _ in range(form.count("{}"))))


def expression(chance, depth):
    kind = chance.randrange(10) if depth > 0 else chance.randrange(3)
    if kind == 0:
        return chance.choice([*map(repr, TEXTS), *map(repr, KEYS), "1", "none", "true", "1.5"])
    if kind == 1:
        return chance.choice(["m.content", "m.role", "m['content']", "x", "ns.n", "odd", "m"])
    if kind == 2:
        name = chance.choice(NAMES)
        return f"loop.{chance.choice(LOOP * 5 + ['depth'])}" if name == "loop" else name
    subject, key = expression(chance, depth - 1), chance.choice(KEYS)
    if kind == 3:
        return (
            f"({subject}).{key}" if key.isidentifier() and chance.random() < 0.5 else f"({subject})[{key!r}]"
        )
    if kind == 4:
        return f"({subject} is {chance.choice(['', 'not '])}{chance.choice(TESTS)})"
    if kind == 5:
        return f"({subject}|{filled(chance, chance.choice(FILTERS), depth)})"
    if kind == 6:
        return f"({subject}).{filled(chance, chance.choice(METHODS), depth)}"
    return f"({filled(chance, chance.choice(FORMS), depth)})"


def statement(chance, depth):
    def value():
        return expression(chance, chance.randrange(3))

    def body():
        return "".join(statement(chance, depth - 1) for _ in range(chance.randint(1, 2)))

    simple = [
        lambda: chance.choice(TEXTS[:-2]),
        *[lambda: "{{ " + value() + " }}"] * 4,
        lambda: "{% set " + chance.choice(["x", "ns.n", "ns.items", "m"]) + " = " + value() + " %}",
    ]
    over = chance.choice(["messages", "messages[::-1]", "odd", "odd.items()", "m.calls", value()])
    block = f"{chance.randrange(10**6)} {chance.choice(['', 'scoped'])}"
    nested = [
        lambda: "{% if " + value() + " %}" + body() + "{% else %}" + body() + "{% endif %}",
        lambda: "{% for x in " + over + " %}" + body() + "{% endfor %}",
        lambda: "{% for x in " + over + " if " + value() + " %}" + body() + "{% else %}-{% endfor %}",
        lambda: "{% set " + chance.choice(["x", "ns.n", "m.name"]) + " %}" + body() + "{% endset %}",
        lambda: "{% filter " + chance.choice(["trim", "upper"]) + " %}" + body() + "{% endfilter %}",
        lambda: "{% block b" + block + " %}" + body() + "{% endblock %}",
        lambda: "{% with x = " + value() + " %}" + body() + "{% endwith %}",
        lambda: "{% generation %}" + body() + "{% endgeneration %}",
        lambda: "{% autoescape true %}" + body() + "{% endautoescape %}",
    ]
    return chance.choice(simple + nested * (depth > 0))()


def source(chance):
    return (
        "{% macro show(a, b='<|im_start|>') %}{{ b + a|string }}{{ a ~ b }}{% endmacro %}"
        "{% set ns = namespace(n='') %}{% set x = 'x' %}{% for m in messages %}"
        + statement(chance, 2)
        + "{{ ns.n }}{% endfor %}"
    )


def data(chance, depth):
    kind = chance.randrange(6 if depth else 3)
    if kind < 3:
        return chance.choice(TEXTS if kind else [0, 7, 10**30, 2.5, 1e22, True, None])
    if kind == 3:
        return [data(chance, depth - 1) for _ in range(chance.randrange(3))]
    keys = chance.sample([*KEYS, *TEXTS, 1, None, True], chance.randrange(4))
    return {key: data(chance, depth - 1) for key in keys}


def conversation(chance):
    messages = [
        {"role": chance.choice(["user", "assistant", "im_end"]), "content": chance.choice(TEXTS)}
        | {key: data(chance, 2) for key in chance.sample(KEYS[2:], 2)}
        for _ in range(chance.choice([1, 2, 2, 3, 14]))
    ]
    tools = chance.choice([None, [{"name": "f", "items": data(chance, 2)}]])
    return {"messages": messages, "tools": tools, "odd": data(chance, 3)}


def disguised(chance, value):
    """The same data, partly in mappings that are no `dict` and in subclasses of `str`."""
    if type(value) is dict:
        kind = chance.choice([dict, OrderedDict, UserDict, MappingProxyType])
        return kind({disguised(chance, key): disguised(chance, item) for key, item in value.items()})
    if type(value) is list:
        return [disguised(chance, item) for item in value]
    if type(value) is str and chance.random() < 0.3:
        return Role.USER if value == "user" else Shouting(value)
    return value
