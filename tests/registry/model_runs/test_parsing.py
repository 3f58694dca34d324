"""How replies parsed, on a run's page and in the API."""

import json

import pytest

from registry.model_runs.operations import model_runs
from registry.model_runs.operations.model_runs import Plan
from registry.versions.operations.cases import save_case
from rolecall import Conversation
from tests.playground.samples import words
from tests.registry.model_runs.test_runs import finished
from tests.runs.models.test_parsing import TOOLS, call

CALLING = (
    "{% if tools %}{{ tools|tojson }}{% endif %}{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{{ m.content or '' }}{% for c in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments|tojson }}}\n'
    "</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture
def run(stand_in, version, edit, author):
    asked = Conversation([{"role": "user", "content": "Rain?"}], TOOLS)
    save_case(version.template, "rain", asked, author)
    stand_in.reply = call('{"days": 1}') + call(json.dumps({"days": "<b>two</b>"})) + call("{<i>}")
    return finished(model_runs.start(edit(template=CALLING), Plan("cases", 200), author, against=version))


def test_the_page_and_the_api_count_both_versions_and_show_the_failures(signed_in, run):
    assert "Parsed: 0 with v2, 1 with v1. Calls that fit: 1 of 2 with v2, 0 of 0 with v1." in run.step
    page = signed_in.get(run.get_absolute_url(), {"only": "unfitting"})
    assert "'<b>two</b>' is not of type 'integer'" in words(page)
    assert "broken-call" in words(page)
    assert "the other template: The template leaves out the tools of 1 prompt" in words(page)
    assert "<b>" not in page.text
    assert "<i>" not in page.text

    api = f"/api/v1/model-runs/{run.pk}"
    found = signed_in.get(api).json()["evaluation"]
    assert (found["tally"]["parsing"]["unfitting"], found["parse_rate"]["difference"]) == (1, -1)
    assert "two" not in json.dumps(found)  # These counts outlive a dataset's rows.
    counts = {
        only: signed_in.get(f"{api}/results", {"only": only}).json() for only in ("unparsed", "unchecked")
    }
    assert counts["unchecked"]["items"] == []
    assert [each["fits"] for each in counts["unparsed"]["items"][0]["outcome"]["parsed"]["calls"]] == [
        True,
        False,
    ]


def test_a_report_from_before_replies_were_parsed_opens_without_the_figures(signed_in, run):
    stored, row = run.model_result, run.prompt_results.get()
    del stored.content["parse_rate"], stored.content["fit_rate"]
    del stored.content["tally"]["parsing"], stored.content["against"]["parsing"]
    del stored.listed["unparsed"], stored.listed["unfitting"], stored.listed["unchecked"]
    del row.content["outcome"]["parsed"], row.content["against"]["parsed"]
    stored.save()
    row.save()

    page = words(signed_in.get(run.get_absolute_url()))
    assert "Stopped properly" in page
    assert "How the replies parsed" not in page
    assert "Parse rate" not in page
    assert signed_in.get(f"/api/v1/model-runs/{run.pk}").json()["evaluation"]["tally"]["parsing"] is None
