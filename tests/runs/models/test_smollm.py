"""With the real weights of SmolLM2."""

import dataclasses

import pytest

from rolecall.runs.models import Evaluation, device, evaluate, generate, load_weights
from tests.models import SMOLLM
from tests.runs.models.conftest import conversation, prompts, replies

CAPITALS = ["What is the capital of France?", "What is the capital of Japan?"]


@pytest.fixture(scope="module")
def weights(one_thread):
    return load_weights(SMOLLM)


def test_the_right_template_stops(smollm, weights):
    found = evaluate(smollm, weights, prompts(*CAPITALS), max_tokens=16)

    france, japan = replies(found)
    assert (france.text, "Tokyo" in japan.text) == ("The capital of France is Paris.", True)
    assert (france.ending, france.stop, france.ids[-1]) == ("stop-id", 2, 2)
    assert (found.summary, found.tally.suggestion) == (
        "2 of 2 replies stopped properly. 2 of 2 parsed.",
        None,
    )
    assert (found.device, found.model.split("@")[0]) == (device(), SMOLLM)
    assert Evaluation.model_validate_json(found.model_dump_json()) == found
    assert load_weights(SMOLLM) is weights


def test_without_its_stop_id_replies_run_on_and_the_run_suggests_it(smollm, weights):
    # The suggestion must come from the replies, so the configs that name 2 are left out too.
    deaf = smollm.replace(stop_ids=[])
    deaf = dataclasses.replace(deaf, config_stops={})
    found = evaluate(deaf, weights, prompts(*CAPITALS), max_tokens=16)

    assert (found.tally.stopped, found.tally.running_on, found.tally.at_limit) == (0, 2, 2)
    assert found.tally.leaked["<|im_end|>"] == 2
    assert "Paris.<|im_end|>\n<|im_start|>" in replies(found)[0].text
    assert (found.tally.suggestion.stop, found.tally.suggestion.replies) == (2, 2)


@pytest.mark.parametrize("kind", ["stop-id", "stop-string"])
def test_a_hash_as_a_stop_cuts_a_reply(smollm, weights, kind):
    stops = {"stop_ids": [2, smollm.vocabulary.id_of("#")]} if kind == "stop-id" else {"stop_strings": ["#"]}
    asked = conversation("Which language is C#? Start with its name.")

    reply = generate(smollm.replace(**stops), weights, asked, max_tokens=8)

    assert (reply.text, reply.ending, reply.cut, reply.stopped) == ("C", kind, True, False)


def test_a_comparison_on_a_few_prompts_gives_numbers_and_no_verdict(smollm, weights):
    typo = smollm.replace(template=smollm.source.replace("assistant\n", "assistent\n"))
    asked = prompts((CAPITALS[0], "The capital of France is Paris."), (CAPITALS[0], "Bananas sing loudly."))

    found = evaluate(typo, weights, asked, max_tokens=2, against=smollm)

    good, bad = (result.against.likelihood.log_probability for result in found.results)
    assert bad + 20 < good < 0
    assert abs(found.results[0].outcome.likelihood.log_probability - good) > 0.01
    assert (found.likelihood.pairs, found.likelihood.interval, found.stop_rate.pairs) == (2, None, 1)
    assert found.summary.endswith("This is evidence, not a verdict.")
