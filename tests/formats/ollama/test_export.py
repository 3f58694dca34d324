import dataclasses
import json
import random
import shlex

import pytest

from rolecall import Conversation, RolecallError
from rolecall.errors import ExportError
from rolecall.formats import llama_cpp
from rolecall.formats.export import Target
from rolecall.formats.ollama import export, weights
from rolecall.formats.ollama.plan import plan_of
from rolecall.layout import PRESETS
from rolecall.probes import PROBES, RESULTS
from rolecall.requests.ollama import received
from rolecall.template.probing import text_of
from tests import ggufs
from tests.models import loaded
from tests.sampling import sampled

LOOP = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
HARMONY = "{% for m in messages %}<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}"
TOOLS = "{{ tools | tojson if tools }}"


def modelfile(made):
    return made.files["Modelfile"].decode()


def test_smollm2_is_lossless_with_its_system_prompt_stop_and_parser(smollm):
    made = export(smollm.replace(parsers={"ollama": {"tool": "harmony"}}), Target("me/smol:v2", "a b.gguf"))
    assert (made.losses, made.proved) == ((), sum(received(probe) is not None for probe in PROBES.values()))
    assert modelfile(made).startswith('FROM "a b.gguf"\n')
    assert modelfile(made).endswith(
        f'SYSTEM "{smollm.layout.default_system}"\nPARAMETER stop "<|im_end|>"\nPARSER "harmony"\n'
    )
    assert shlex.split(made.command) == ["ollama", "create", "me/smol:v2", "-f", "Modelfile"]


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_is_lossless(smollm, preset):
    made = export(smollm.replace(layout=preset), Target())
    assert made.losses == ()
    assert made.proved > 30


@pytest.mark.parametrize(
    ("source", "loss"),
    [
        (LOOP + "{% for t in tools or [] %}{{ t.function.name }}{% endfor %}", "Tools: Ollama refuses"),
        (LOOP.replace("m.content", "m.content.strip(' ')"), "Trimming: Ollama writes"),
        (
            LOOP.replace("m.content", "m.content.replace('tubes', 'TUBES')"),
            "`tubes` where the template writes `TUBES`",
        ),
        (LOOP.replace("m.role", "loop.index"), "Prompts: Ollama writes"),
        (LOOP.replace("m.content", "m.content.replace(' /no_think', '')"), "hold `·/no_think`"),
        (LOOP.replace("m.content", "m.content | replace('/go', '')"), "hold `/go`"),
        (LOOP + "{{ 'Hm.' if '/think' in messages[0].content }}", "hold `/think`"),
        (LOOP + "{{ 'Hm.' if messages[-1].content.endswith('?!?') }}", "hold `?!?`"),
        (LOOP + "{{ strftime_now('%Y') }}", "The clock"),
        (LOOP + "{{ documents or '' }}", "Documents"),
        (
            LOOP + "{{ messages[-1].content if messages[-1].role == 'developer' }}",
            "with the roles user, system, developer",
        ),
    ],
)
def test_what_is_not_expressed_is_a_loss(smollm, source, loss):
    assert loss in " ".join(export(smollm.replace(template=source), Target()).losses)


def test_default_variables_are_written_in(smollm):
    made = export(smollm.replace(template="{{ mood }}" + LOOP, variables={"mood": "Be calm."}), Target())
    assert made.losses == ()
    assert "Be calm." in modelfile(made)


def test_a_stop_that_cannot_be_carried_is_a_loss_and_is_not_written(smollm):
    [ordinary] = smollm.encode_text("#").ids
    made = export(smollm.replace(stop_ids=[2, ordinary], stop_strings=['""" \nFROM x', "a\u200db"]), Target())
    assert len(made.losses) == 3
    assert f"stop ID {ordinary} (`#`)" in made.losses[-1]
    assert modelfile(made).count("PARAMETER") == 1


def test_a_control_token_that_the_gguf_does_not_end_at_is_a_loss_until_it_is_mended(
    smollm, tiny_gguf, tmp_path
):
    template = smollm.replace(stop_ids=[2, smollm.vocabulary.id_of("<filename>")])
    for path in (None, tiny_gguf):
        [loss] = export(template, Target(), path).losses
        assert "From Ollama 0.30, replies do not end at `<filename>`" in loss
    llama_cpp.mend(template, tiny_gguf, tmp_path / "mended.gguf", lossy=True)
    assert export(template, Target(), tmp_path / "mended.gguf").losses == ()


def test_a_stop_that_only_the_gguf_has_is_a_loss(smollm, smollm_files, tmp_path):
    path = ggufs.tiny(tmp_path / "a.gguf", smollm_files, "", eos=smollm.vocabulary.id_of("<filename>"))
    [loss] = export(smollm, Target(), path).losses
    assert "also ends replies at `<filename>`" in loss


@pytest.mark.parametrize(("model_type", "losses"), [("gemma4_text", 1), ("gemma3_text", 0), ("gpt_oss", 0)])
def test_without_a_gguf_the_models_config_gives_the_architecture(smollm, model_type, losses):
    settings = {"config.json": json.dumps({"model_type": model_type})}
    made = export(dataclasses.replace(smollm, model_settings=settings), Target())
    assert ["architecture `gemma4`" in loss for loss in made.losses] == [True] * losses


def test_a_parser_is_named_so_that_no_ollama_prefers_the_ggufs_jinja():
    made = export(loaded("models/llama-3.1"), Target())
    assert made.losses == ()
    assert modelfile(made).endswith('\nPARSER "go-template"\n')


@pytest.mark.parametrize(
    ("architecture", "source", "parser", "losses"),
    [
        ("nemotron_h", LOOP, False, ["The template"]),
        ("gpt-oss", HARMONY, False, []),
        ("gpt-oss", HARMONY + TOOLS, False, ["Tool names"]),
        ("gpt-oss", LOOP + TOOLS, True, []),
        ("llama", HARMONY + TOOLS, True, []),
        (None, HARMONY + TOOLS, False, ["Tool names"]),
    ],
)
def test_what_ollama_picks_by_architecture_is_left_to_it_and_told(
    smollm, smollm_files, tmp_path, architecture, source, parser, losses
):
    path = architecture and ggufs.tiny(tmp_path / "a.gguf", smollm_files, "", architecture=architecture)
    made = export(dataclasses.replace(smollm.replace(template=source), model_settings=None), Target(), path)
    assert ("\nPARSER " in modelfile(made)) == parser
    assert [loss.partition(":")[0] for loss in made.losses] == losses


def test_weights_are_read_only_when_given_as_a_file(smollm, smollm_files, tmp_path):
    path = ggufs.tiny(tmp_path / "adds.gguf", smollm_files, "", add_bos=True, types={1: 1})
    template = smollm.replace(layout="### Human:")
    named = export(template, Target(weights=str(path)))
    assert named.losses == ()
    assert "assumes a GGUF with `add_bos_token` false" in named.notes[0]
    assert (
        "Ollama writes `<|im_start|>` where the template writes nothing"
        in export(template, Target(), path).losses[0]
    )
    assert "does not encode `<|im_start|>`" in export(smollm, Target(), path).losses[-1]


@pytest.mark.parametrize(
    ("source", "target", "error"),
    [
        ("{{ messages | length }}", Target(), "cannot express"),
        (LOOP, Target("-f x"), "cannot call a model"),
        (LOOP, Target(weights='"""\nSYSTEM x.gguf'), "cannot hold"),
    ],
)
def test_what_cannot_be_carried_at_all_is_refused(smollm, source, target, error):
    with pytest.raises(ExportError, match=error):
        export(smollm.replace(template=source), target)


def test_a_model_with_no_template_is_refused(gpt2):
    with pytest.raises(RolecallError, match="no chat template"):
        export(gpt2, Target())


@pytest.mark.parametrize("model", sampled(["models/llama-3.1", "models/qwen3", "models/gemma-3"], 1))
def test_a_lossless_export_holds_on_chats_that_it_never_saw(model):
    template, choose = loaded(model), random.Random(0)
    assert export(template, Target()).losses == ()
    plan = plan_of(template, weights.assumed(template, Target()))
    known = [each for probe in PROBES.values() if received(probe) for each in probe.messages]
    compared = 0
    for _ in range(300):
        messages = choose.sample([each for each in known if each["role"] == "system"], choose.randrange(2))
        for role in (["user", "assistant"] * 4)[: choose.randrange(1, 9)]:
            messages.append(choose.choice([each for each in known if each["role"] == role]))
            if messages[-1].get("tool_calls") and choose.random() < 0.8:
                messages += RESULTS[: choose.randrange(1, 3)]
        tools = PROBES["tools"].tools if plan.program.takes_tools and choose.random() < 0.5 else None
        conversation = received(Conversation(messages, tools))
        if (wanted := text_of(template, conversation)) is not None:
            assert plan.prompt(conversation) == wanted
            compared += 1
    assert compared > 50
