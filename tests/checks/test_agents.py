"""Faults that show only on tools, calls and results as agents send them, each beside a sound twin."""

import pytest

import rolecall

JSON_TOOLS = "{{ tools | tojson }}"
JSON_ARGUMENTS = "{{ f.arguments | tojson }}"
CALLS = "{% set calls = (messages[:loop.index0] | selectattr('tool_calls') | list | last).tool_calls %}"
OWN_CALL = "(calls | selectattr('id', 'eq', m.tool_call_id) | first)"
POSITION = "(calls | length - 1, loop.index0 - 2) | min"


def source(tools=JSON_TOOLS, arguments=JSON_ARGUMENTS, result="{{ m.content }}", **more):
    parts = {"offers": "tools", "calls": "", "text": "m.content or ''", "call_end": ""} | more
    return (
        f"{{% if {parts['offers']} %}}<|im_start|>system\nFunctions: {tools}<|im_end|>\n{{% endif %}}"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        f"{{% if m.role == 'tool' %}}{CALLS}{result}{{% else %}}{{{{ {parts['text']} }}}}{{% endif %}}"
        f"{parts['calls']}{{% for c in m.tool_calls or [] %}}{{% set f = c.function %}}CALL {{{{ f.name }}}} "
        f"{{% if f.arguments is string %}}{{{{ f.arguments }}}}{{% else %}}{arguments}{{% endif %}}"
        f"{parts['call_end']};{{% endfor %}}<|im_end|>\n{{% endfor %}}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


def each_tool(body, only="true"):
    return source(f"{{% for f in tools | map(attribute='function') if {only} %}}{body};{{% endfor %}}")


def schema(only="true", value="v"):
    """Writes a schema in a syntax of its own. `k` and `v` are a key and its value, within the key `up`."""
    macro = (
        "{% macro show(s, up, depth) %}{% if s is mapping %}({% for k in s %}{% set v = s[k] %}"
        f"{{% if {only} %}}{{{{ k }}}}: {{{{ show({value}, k, depth + 1) }}}} {{% endif %}}"
        "{% endfor %}){% elif s is string %}{{ s }}{% elif s is none or s is number %}{{ s | tojson }}"
        "{% else %}[{% for each in s %}{{ show(each, up, depth) }} {% endfor %}]{% endif %}{% endmacro %}"
    )
    return macro + each_tool("{{ f.name }} {{ f.description }} {{ show(f.parameters or {}, '', 0) }}")


def each_argument(text="{{ v | tojson }}", other="{{ v | tojson }}", only="true"):
    body = f"{{{{ k }}}}={{% if v is string %}}{text}{{% else %}}{other}{{% endif %}} "
    return source(arguments=f"{{% for k, v in f.arguments | items if {only} %}}{body}{{% endfor %}}")


def labelled(before="", after="", **more):
    return source(result=f"{before}({{{{ m.content }}}}){after}", **more)


ESCAPED = r"""v | replace('\\', '\\\\') | replace('"', '\\"')"""
HAND_MADE = '{"name": "{{ f.name }}", "description": %s, "parameters": {{ (f.parameters or {}) | tojson }}}'
SOUND = {
    "JSON": source(),
    "a schema in its own syntax": schema(),
    "JSON by hand": each_tool(HAND_MADE % "{{ f.description | default('') | tojson }}"),
    "each argument as JSON": each_argument(),
    "escaped by hand": each_argument(f'"{{{{ {ESCAPED} }}}}"'),
    "between control tokens": each_argument("<repo_name>{{ v }}<repo_name>"),
    "a name before": labelled(f"{{{{ {OWN_CALL}.function.name }}}}"),
    "a name on both sides": labelled(*[f"{{{{ {OWN_CALL}.function.name }}}}"] * 2),
    "an ID before": labelled("{{ m.tool_call_id }}", call_end=" {{ c.id }}"),
    "an ID after": labelled(after="{{ m.tool_call_id }}", call_end=" {{ c.id }}"),
    "an ID on calls alone": source(call_end=" {{ c.id }}"),
}
FAULTY = [
    (schema("k != '$defs'"), "schema-lost", "$ref"),
    (schema("k != '$ref'"), "schema-lost", "$ref"),
    (schema("k != 'anyOf'"), "schema-lost", "anyOf"),
    (schema("k != 'oneOf'"), "schema-lost", "oneOf"),
    (schema("k != 'allOf'"), "schema-lost", "allOf"),
    (schema("k != 'enum' or up == 'properties'"), "schema-lost", "enum"),
    (schema("k != 'enum' or up == 'properties' or v[0] is string"), "schema-lost", "enum"),
    (schema(value="v[:5] if k == 'enum' and v is not mapping else v"), "schema-lost", "enum"),
    (schema(value="v | select | list if k == 'enum' and v is not mapping else v"), "schema-lost", "enum"),
    (schema("k != 'enum' or up != 'items'"), "schema-lost", "nested enum"),
    (schema("k != 'default' or up == 'properties'"), "schema-lost", "default"),
    (schema("k != 'default' or up == 'properties' or v is string"), "schema-lost", "default"),
    (schema("k != 'default' or v"), "schema-lost", "empty default"),
    (schema(value="v or ''"), "schema-lost", "empty default"),
    (schema("k != 'required' or up == 'properties'"), "schema-lost", "required"),
    (schema("k != 'items' or up == 'properties'"), "schema-lost", "nested parameter"),
    (schema("k != 'type' or up != 'items'"), "schema-lost", "nested type"),
    (schema("k != 'properties' or depth < 4 or up == 'properties'"), "schema-lost", "nested parameter"),
    (schema("k != 'type' or v is string or v is mapping"), "schema-lost", "type"),
    (schema(value="v[:80] if v is string else v"), "schema-lost", "description"),
    (schema("k != 'title'"), "schema-lost", "parameter named like a keyword"),
    (schema("k != 'nullable'"), "schema-lost", "parameter named like a keyword"),
    (schema("up != 'properties' or k != 'required'"), "schema-lost", "parameter named like a keyword"),
    (each_tool("{{ f.name }} {{ f.description }}"), "schema-lost", "parameter"),
    (schema(value="v | string if k == 'enum' and v is not mapping else v"), "python-repr", "tools"),
    (each_tool("{{ f | tojson }}{{ f.parameters.type }}"), "crash", "tool without parameters"),
    (each_tool("{{ f | tojson }}{{ f.description.strip()[:0] }}"), "crash", "tool without a description"),
    (
        schema(value="v + '' if k == 'type' and v is not mapping else v"),
        "crash",
        "schema with a list of types",
    ),
    (each_tool("{{ f | tojson }}", "f.description"), "input-lost", "tool name"),
    (each_tool("{{ f | tojson }}", "f.parameters"), "input-lost", "tool"),
    (
        each_tool("{{ f.name }} {{ f.get('description') }} {{ f.get('parameters', {}) | tojson }}"),
        "none-in-prompt",
        "missing value",
    ),
    (each_tool(HAND_MADE % "{{ f.description | tojson if f.description }}"), "tool-call-malformed", "tools"),
    (each_tool(HAND_MADE % '"{{ f.description }}"'), "value-unescaped", "quote in descriptions"),
    (source(offers="tools is defined and tools is not none"), "empty-list-written", "tools"),
    (source(offers="tools or (tools == [] and messages[0].role == 'system')"), "empty-list-written", "tools"),
    (source(calls="{{ 'Calls: ' if m.tool_calls is defined }}"), "empty-list-written", "tool_calls"),
    (
        "{{ '<|im_start|>system\nCite.<|im_end|>\n' if documents is not none }}" + source(),
        "empty-list-written",
        "documents",
    ),
    (each_argument('"{{ v }}"'), "value-unescaped", "quote in arguments"),
    (each_argument(f"'{{{{ {ESCAPED} }}}}'"), "value-unescaped", "quote in arguments"),
    (each_argument(r'''"{{ v | replace('"', '\\"') }}"'''), "value-unescaped", "backslash in arguments"),
    (each_argument(f'"text": "{{{{ {ESCAPED} }}}}"'), "value-unescaped", "newline in arguments"),
    (each_argument("{{ v | trim | tojson }}"), "input-altered", "argument"),
    (each_argument("{{ v | replace('\n', ' ') | tojson }}"), "input-altered", "argument"),
    (each_argument("{{ v | replace('<b>', '') | tojson }}"), "input-altered", "argument"),
    (each_argument(only="v"), "input-lost", "argument name"),
    (each_argument(only="v is not none"), "input-lost", "argument name"),
    (each_argument(only="v != ''"), "input-lost", "argument name"),
    (each_argument(other="{{ v | tojson if v is not false }}"), "input-lost", "argument value"),
    (each_argument(other="{{ (v | int if v is float else v) | tojson }}"), "input-lost", "argument value"),
    (each_argument(other="{{ v if v is boolean else v | tojson }}"), "python-repr", "argument values"),
    (each_argument(other="{{ v if v is none else v | tojson }}"), "python-repr", "argument values"),
    (each_argument("{{ v }}", "{{ v | tojson if v is not none }}"), "argument-flattened", "null"),
    (each_argument("{{ v }}", "{{ v | tojson if v != [] }}"), "argument-flattened", "empty list or object"),
    (
        each_argument(other="{{ v | tojson | replace('[', '') | replace(']', '') if v else v | tojson }}"),
        "argument-flattened",
        "nesting",
    ),
    (
        each_argument(other="{{ v | tojson | replace('{', '') | replace('}', '') if v else v | tojson }}"),
        "argument-flattened",
        "nesting",
    ),
    (
        source(text="m.content or '' if loop.last or not m.tool_calls else ''"),
        "input-lost",
        "text beside a tool call",
    ),
    (
        source(text="'' if m.tool_calls else m.content", call_end=" {{ m.content or '' }}"),
        "input-repeated",
        "text beside a tool call",
    ),
    (labelled("{{ calls[0].function.name }}"), "result-mislabelled", "name"),
    (labelled(after="{{ calls[-1].function.name }}"), "result-mislabelled", "name"),
    (labelled(f"{{{{ calls[{POSITION}].function.name }}}}"), "result-mislabelled", "name"),
    (labelled("{{ m.name or calls[-1].function.name }}"), "result-mislabelled", "name"),
    (labelled("{{ tools[0].function.name }}"), "result-mislabelled", "name"),
    (labelled(f"{{{{ calls[{POSITION}].id }}}}", call_end=" {{ c.id }}"), "result-mislabelled", "ID"),
    (labelled(after="{{ calls[-1].id }}", call_end=" {{ c.id }}"), "result-mislabelled", "ID"),
]


@pytest.fixture(scope="module")
def found(smollm):
    """The errors and warnings of a source that plain JSON does not have, from the probes alone."""
    of_the_search = ["hidden-behaviour", "search-incomplete"]
    plain = rolecall.check(smollm.replace(template=source()), ignore=of_the_search)

    def check(text):
        new = rolecall.check(smollm.replace(template=text), ignore=of_the_search).against(plain).new
        return [finding.key for finding in new if finding.severity != "info"]

    return check


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_way_to_write_tools_has_no_finding(found, name):
    assert found(SOUND[name]) == []


@pytest.mark.parametrize(
    ("text", "rule", "subject"), FAULTY, ids=[f"{n} {each[1]} {each[2]}" for n, each in enumerate(FAULTY)]
)
def test_a_fault_gives_one_finding(found, text, rule, subject):
    assert found(text) == [(rule, subject)]


def test_results_may_be_put_in_the_order_of_their_calls(found):
    swapped = "messages[2:] | length == 2 and messages[2].tool_call_id == 'call00002'"
    assert (
        found(f"{{% set messages = messages[:2] + messages[:1:-1] if {swapped} else messages %}}{source()}")
        == []
    )


def test_a_call_that_is_python_throughout_may_say_true(found):
    argument = "{{ k }}={{ v | tojson if v is iterable else v }}, "
    call = "({% for k, v in f.arguments | items %}" + argument + "{% endfor %})"
    keys = found(source(arguments=call).replace("{{ f.name }} ", "{{ f.name }}"))
    assert keys == [("python-only", "other text")]  # minijinja spells a null in another way.


def test_a_closing_tag_in_plain_text_is_told_of(smollm):
    report = rolecall.check(smollm.replace(template=each_argument("<value>{{ v }}</value>")))
    assert [(f.severity, f.subject) for f in report.findings if f.rule == "value-unescaped"] == [
        ("info", "</value>")
    ]
