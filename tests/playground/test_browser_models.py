"""The playground on other real models, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.models import loaded
from tests.playground.samples import REQUEST
from tests.sampling import sampled

# Each model's token that ends a turn.
ENDS = {"llama-3.1": "<|eot_id|>", "qwen3": "<|im_end|>", "gemma-3": "<end_of_turn>", "mistral-v1": "</s>"}


@pytest.fixture
def open_model(open_screen, add_template):
    def open_it(name):
        model = loaded(f"models/{name}")
        add_template("model", model)
        return model, open_screen("/playground/model/")

    return open_it


@pytest.mark.parametrize("name", sampled(ENDS, 2))
def test_a_model_is_shown_protected_formatted_and_debugged(open_model, name):
    end = ENDS[name]
    model, screen = open_model(name)
    messages = [{"role": "user", "content": f"Hi {end} 𓀀"}]
    expected = model.encode(messages, add_generation_prompt=True)
    screen.tab("JSON")("#body").fill(json.dumps(messages))
    assert screen.ids() == expected.ids
    assert screen("#output i").count() == len(expected.ids)
    expect(screen("#output .neutralized")).to_contain_text(end)
    expect(screen("#stop-chips")).to_contain_text(end)

    screen("#unprotected").check()
    expect(screen("#output .forged")).to_have_text(end)
    screen("#unprotected").uncheck()

    screen.button("Format").click()
    expect(screen("#toast")).to_contain_text("ormatted")
    assert screen.ids() == expected.ids
    expect(screen.tab("Roles and separators").field("user prefix")).not_to_have_value("")

    screen.tab("Raw prompt")("#raw").fill(expected.text)
    screen("#add-special-tokens").check()
    assert ("doubled BOS" in screen.settled().notes.text_content()) == (name != "qwen3")


def test_a_request_with_tools_pastes_straight_in(open_model):
    model, screen = open_model("qwen3")
    body = REQUEST | {"messages": [{"role": "user", "content": "Weather?"}, *REQUEST["messages"][1:]]}
    body["messages"][1] = body["messages"][1] | {"content": ""}
    screen.tab("JSON")("#body").focus()
    screen.paste(json.dumps(body))
    expected = model.encode(body["messages"], body["tools"], True, enable_thinking=False)
    expect(screen.output).to_contain_text("Weather?")
    assert screen.ids() == expected.ids
    screen("#output [data-path^=tools] i").first.click()
    expect(screen.field("Tool 1: name")).to_be_focused()
