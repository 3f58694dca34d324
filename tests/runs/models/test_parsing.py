"""How many replies parse, and how many calls fit their tool's schema."""

import io
import json

import pytest

from rolecall.cli.evaluated import print_evaluation
from rolecall.render import isolation
from rolecall.runs.models import Evaluation, evaluate, prompts_of_rows, schemas
from rolecall.runs.models.schemas import Schemas
from rolecall.runs.rows import open_dataset
from tests.models import loaded
from tests.runs.models.conftest import Scripted, prompts
from tests.servers import mocks

DAYS = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
TOOLS = [{"type": "function", "function": {"name": "forecast", "parameters": DAYS}}]


def call(arguments, name="forecast"):
    return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'


def asked(count, tools=TOOLS):
    rows = [{"messages": [{"role": "user", "content": f"Rain {at}?"}], "tools": tools} for at in range(count)]
    file = io.BufferedReader(io.BytesIO("\n".join(map(json.dumps, rows)).encode()))
    return prompts_of_rows(open_dataset(file, "rows.jsonl").rows())


def script(template, *texts):
    return Scripted(template, *(f"{text}<|im_end|>" for text in texts))


@pytest.fixture(scope="module")
def qwen():
    return loaded("models/qwen3")


def test_replies_and_calls_are_counted_and_each_failure_says_why(qwen, capsys):
    twice = call('{"days": 2}') + "\n" + call('{"days": "two"}')
    found = evaluate(qwen, script(qwen, "No.", twice, call("{days 2}"), call("{}", "other")), asked(4))

    assert found.tally.parsing.model_dump() == {
        "parsed": 2,
        "unparsed": 2,
        "problems": {"broken-call": 1, "unknown-tool": 1},
        "fitting": 1,
        "unfitting": 2,
        "unchecked": 0,
    }
    assert found.summary.endswith("2 of 4 parsed. 1 of 3 calls fit the tool's schema.")
    assert found.notes == ()
    print_evaluation(found)
    shown = capsys.readouterr().out
    assert "does not fit. The arguments are wrong at `days`: 'two' is not of type 'integer'." in shown
    assert "Does not parse (broken-call)" in shown


def test_a_rows_tools_reach_the_model_or_a_note_says_that_they_do_not(qwen, smollm):
    class Listening(Scripted):
        def write(self, drafts, pace):
            self.prompt = drafts[0].prompt
            super().write(drafts, pace)

    model = Listening(qwen, "No.<|im_end|>")
    evaluate(qwen, model, asked(1))
    assert json.dumps(TOOLS[0]) in qwen.decode(model.prompt)
    assert evaluate(smollm, script(smollm, "No."), asked(2)).notes == (
        "The template leaves out the tools of 2 prompts, so the model never saw them.",
    )


def test_two_templates_are_compared_on_both_rates(qwen):
    other = qwen.replace(template=qwen.source.replace("# Tools", "# Functions"))
    good, wrong, broken = call('{"days": 2}'), call("{}"), call("{")
    model = script(qwen, good, good, good, wrong, good, broken, "No.", good)
    found = evaluate(qwen, model, asked(4), against=other)
    assert (found.parse_rate.pairs, found.parse_rate.value, found.parse_rate.against) == (4, 1, 0.75)
    assert (found.fit_rate.pairs, found.fit_rate.value, found.fit_rate.against) == (2, 1, 0.5)


def test_a_call_at_the_limit_is_no_call_and_one_without_tools_is_not_checked(qwen):
    model = script(qwen, call('{"days": 2}'))
    cut = evaluate(qwen, model, asked(1), max_tokens=8).tally.parsing
    assert (cut.problems, cut.checked) == ({"cut-off-call": 1}, 0)
    assert evaluate(qwen, model, prompts("Hi")).summary.endswith("1 call could not be checked.")


def test_the_rest_of_the_token_that_holds_a_stop_string_is_no_problem(smollm):
    found = evaluate(smollm.replace(stop_strings=["Hum"]), script(smollm, "Yes. Human"), prompts("Hi"))
    assert (found.results[0].outcome.reply.stop, found.tally.parsing.parsed) == ("Hum", 1)


def test_odd_arguments_can_be_stored(qwen):
    found = evaluate(qwen, script(qwen, call(r'{"days": "\ud83d"}')), asked(1))
    assert Evaluation.model_validate_json(found.model_dump_json()).tally.parsing.problems == {
        "broken-call": 1
    }


def of_x(schema, **more):
    return {"properties": {"x": schema}, **more}


@pytest.mark.parametrize(
    ("schema", "value", "fits", "why"),
    [
        (of_x({"$ref": "#/$defs/n"}, **{"$defs": {"n": {"maximum": 3}}}), 4, False, "maximum of 3"),
        (of_x({"type": "string", "pattern": "^a+$"}), "b", False, "at `x`"),
        (of_x({"type": "string", "enum": ["a"], "nullable": True}), None, True, ""),
        (of_x({"type": "string"}), None, False, "not of type"),
        (of_x({"type": "list", "items": {"type": "float"}}, type="dict"), [1.5], True, ""),
        (of_x({"type": "INTEGER"}), "1", False, "not of type 'integer'"),
        (of_x({"const": {"type": "str"}}), {"type": "str"}, True, ""),
        (of_x({"type": "whole"}), 1, None, "not valid at `properties.x.type`"),
        (of_x({"pattern": "("}), "a", None, "not valid"),
        ({"properties": ["x"]}, 1, None, "not valid at `properties`"),
        ({"$ref": "#/absent"}, 1, None, "does not hold"),
        ({"$ref": "#"}, 1, None, "cannot be applied"),
        ("an object", 1, None, "not valid"),
        (None, 1, None, "no schema"),
    ],
)
def test_a_schema_is_applied_or_says_why_not(schema, value, fits, why):
    fit = Schemas().fit(schema, {"x": value})
    assert fit.fits is fits
    assert why in fit.why


def test_a_reference_is_never_fetched(tmp_path):
    paths = []
    (tmp_path / "never.json").write_text("false")
    with mocks.serving(lambda handler, path, body: paths.append(path) or (200, {"not": {}})) as url:
        places = (f"{url}/never.json", (tmp_path / "never.json").as_uri())
        fits = [Schemas().fit({"$ref": place}, {}).fits for place in places]
    assert (fits, paths) == ([None, None], [])


def test_a_pattern_that_never_ends_is_tried_once_and_the_rest_go_on(monkeypatch):
    isolation.enable(processes=1)
    checks, slow = Schemas(), of_x({"pattern": "^(a+)+$"})
    with monkeypatch.context() as patch:
        patch.setattr(schemas, "_SECONDS", 0.1)
        assert checks.fit(slow, {"x": "a" * 80 + "b"}) == (None, "Its schema took too much time or memory.")
    assert checks.fit(slow, {"x": "a"}).fits is None
    assert checks.fit(DAYS, {"days": 1}).fits is True
