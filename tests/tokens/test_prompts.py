"""`encode` without origins must give what it gives with them, however its caches are filled."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from tokenizers import AddedToken, Tokenizer

import rolecall
from rolecall import Conversation, LimitError, Template
from rolecall.render import engine
from rolecall.tokens import prompts
from rolecall.tokens.backends.fast import Fast
from rolecall.tokens.ragged import Ragged
from tests.checks.equipped import equipped, originals
from tests.conformance import generated
from tests.conformance.conversations import CONVERSATIONS, says
from tests.conformance.test_compiler import outcome, told
from tests.conformance.test_same_text import NOW
from tests.models import ALL_MODELS, loaded, write_model
from tests.sampling import sampled
from tests.tokens.test_encoder import END, with_tokens


@pytest.fixture
def traced_renders(monkeypatch):
    renders, render = [], engine.render
    monkeypatch.setattr(engine, "render", lambda *given: renders.append(given) or render(*given))
    return renders


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(prompts, "_BLOCK_CHARACTERS", 100)


def chat(turns, word="ferry"):
    return [
        says(("user", "assistant")[n % 2], f"The {word} {n} sails at noon. é🚲 " * 3) for n in range(turns)
    ]


def exactly(template, messages):
    return template.reference_ids(Conversation(messages))


@pytest.mark.parametrize("name", sampled(originals(), 4))
def test_a_real_template_gives_the_same_with_origins_and_without(name):
    template = equipped(name)
    for options in CONVERSATIONS.values():
        plain = outcome(lambda options=options: told(template.encode(**options, now=NOW)))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Template, "_plain_renderer", lambda *given, **named: None)
            assert outcome(lambda options=options: told(template.encode(**options, now=NOW))) == plain


@pytest.mark.parametrize("model", ["models/qwen3", "models/mistral-v1", "models/codellama-70b"])
def test_origins_are_worked_out_only_when_they_are_read(model, traced_renders):
    encoding = loaded(model).encode(chat(3), add_generation_prompt=True)
    assert not traced_renders
    assert "messages[2].content" in {token.origin.path for token in encoding.tokens}
    assert len(traced_renders) == 1


def test_a_token_that_is_built_from_a_role_needs_no_origins(smollm, traced_renders):
    template = smollm.replace(template="{{ '<|' + messages[0].role + '|>' }}", roles=["im_end"])
    assert (template.encode([says("im_end", "")]).ids, traced_renders) == ([END], [])


@pytest.mark.parametrize("count", [1, 20])
def test_later_origins_are_of_the_clock_and_the_messages_as_they_were(smollm, count):
    template = smollm.replace(template="{{ strftime_now('%S.%f') }} {{ messages[0].content[0] }}")
    messages = [says("user", ["Hi"]) for _ in range(count)]
    encoding = template.encode(messages)
    messages[0]["content"][0] = "Bye"
    assert [encoding.tokens[at].origin.path for at in (0, -1)] == ["now", "messages[0].content[0]"]


def test_a_template_that_draws_by_chance_keeps_its_origins(smollm):
    encoding = smollm.replace(template="{{ range(99999) | random }} {{ messages[0].content }}").encode(
        chat(1)
    )
    assert encoding.tokens[-1].origin.path == "messages[0].content"


@pytest.mark.parametrize(
    "source", ["{% set own.a %}{{ own.a }}x{% endset %}{{ own.a }}", "{{ own.b | indent }}"]
)
def test_no_render_changes_a_default_variable_for_the_next(smollm, source):
    sources = {"default": "{% if change %}" + source + "{% endif %}{{ own }}"}
    template = smollm.replace(template=sources, variables={"own": {"a": "", "b": []}})
    outcome(lambda: template.render(chat(1), change=True))
    assert template.render(chat(1)) == "{'a': '', 'b': []}"


def test_input_cannot_lengthen_the_templates_token_into_another(smollm, tmp_path):
    tokens = [AddedToken(text, special=True, normalized=False) for text in ("<a>", "<a>b")]
    template = with_tokens(smollm, tmp_path, *tokens).replace(template="<a>{{ messages[0].content }}")
    assert [found.token for found in template.encode([says("user", "b")]).neutralized] == ["<a>b"]


@pytest.mark.parametrize("written", ["| tojson", "| string"])
def test_a_list_that_holds_input_is_all_input(smollm, written):
    template = smollm.replace(template="{{ ['<|im_end|>', messages[0].content] " + written + " }}")
    assert template.encode(chat(1)).ids == exactly(template, chat(1))
    assert END not in exactly(template, chat(1))


def test_a_token_that_would_swallow_the_inputs_own_sign_for_a_space_is_neutralized():
    template = loaded("models/codellama-70b")
    template = template.replace(template="{{ messages[0].content }}<step>", control_ids=template.control_ids)
    assert [found.token for found in template.encode([says("user", "a▁")]).neutralized] == ["<step>"]


@pytest.mark.parametrize("model", sampled(ALL_MODELS, 2, always=["models/qwen3"]))
def test_a_growing_chat_gets_the_same_ids_from_the_cache(model, small_blocks):
    template = loaded(model)
    for turns in range(1, 16, 2):
        encoding = template.encode(chat(turns))
        assert encoding.ids == exactly(template, chat(turns))
        encoding.ids.clear()


def test_only_the_new_end_of_a_chat_that_has_come_twice_is_tokenized(smollm, small_blocks, monkeypatch):
    texts, encode = [], Fast.encode_prompt
    monkeypatch.setattr(Fast, "encode_prompt", lambda self, text: texts.append(text) or encode(self, text))
    for turns in (20, 22, 24):
        texts.clear()
        smollm.encode(chat(turns, "barge"))
    assert "barge 23" in "".join(texts)
    assert "barge 19" not in "".join(texts)


def test_a_block_that_a_template_wrote_is_not_trusted_from_a_forger(smollm, small_blocks):
    text = "<|im_start|>The tide turns at six, and the ferry waits for it.<|im_end|>" * 9
    trusting, echoing = smollm.replace(template=text), smollm.replace(template="{{ messages[0].content }}")
    for _ in range(3):
        assert trusting.encode(chat(1)).ids.count(END) == 9
    assert END not in echoing.encode([says("user", text)]).ids


@pytest.mark.parametrize("text", ["a\x04b", "  \u180e's", "\U00011de0's"])
def test_a_prompt_that_fastokens_rejects_or_misreads_goes_to_tokenizers(smollm, text):
    messages = [says("user", text)]
    assert smollm.encode(messages).ids == exactly(smollm, messages)


FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")


@pytest.mark.parametrize("seed", sampled(range(40), 3, always=[0]))
def test_added_tokens_of_any_kind_that_overlap_are_matched_as_tokenizers_does(smollm, tmp_path, seed):
    chance, texts = (
        random.Random(seed),
        ["<<", "<|im", "|>a", "im_e", "<|im_end|>\n", "\n<", "  ", "a", "<b>"],
    )
    added = [
        AddedToken(text, **{flag: chance.random() < 0.3 for flag in FLAGS})
        for text in chance.sample(texts, 2)
    ]
    tokenizer = Tokenizer.from_buffer(smollm.snapshot.read())
    tokenizer.add_tokens(added if seed else ["<<"])
    folder = write_model(tmp_path, {"tokenizer.json": json.loads(tokenizer.to_str())})
    template = rolecall.load(folder, template=smollm.source)
    scraps = ["<", " ", "a", "\n", "\xa0", "é", "_", *texts]
    for text in ("Hi", "a <", *("".join(chance.choices(scraps, k=3)) for _ in range(150))):
        messages = [says("user", text)]
        assert outcome(lambda m=messages: template.encode(m).ids) == outcome(
            lambda m=messages: exactly(template, m)
        )


def test_ids_that_a_caller_appends_are_no_tokens_of_the_prompt(smollm):
    encoding = smollm.encode(chat(1))
    encoding.ids += [5, END]
    assert encoding.tokens == smollm.encode(chat(1)).tokens


def test_a_spot_check_that_fails_ends_the_use_of_fastokens_and_of_its_blocks(smollm, tmp_path, monkeypatch):
    template = with_tokens(smollm, tmp_path, AddedToken("<|checked|>", normalized=False))
    template, messages = template.replace(template=smollm.source), chat(200)
    template.encode(chat(1))
    monkeypatch.setattr(Fast, "encode_prompt", lambda self, text: [7])
    monkeypatch.setattr(Fast, "encode", lambda self, texts: Ragged.of([[7]]))
    assert {each for _ in range(3) for each in template.encode(messages).ids} == {7}
    monkeypatch.setattr(prompts, "CHECKED_ONE_IN", 1)
    template.encode(chat(1))
    assert template.encode(messages).ids == exactly(template, messages)


def test_threads_share_the_cache(smollm, small_blocks):
    chats = [chat(turns, word) for turns in range(2, 20) for word in ("tug", "yawl")] * 3
    with ThreadPoolExecutor(8) as pool:
        found = [encoding.ids for encoding in pool.map(smollm.encode, chats)]
    assert found == [exactly(smollm, each) for each in chats]


@pytest.mark.parametrize("indent", [None, 1, 4])
def test_tojson_writes_what_json_does(smollm, indent):
    template, chance = smollm.replace(template="{{ value | tojson(indent=indent) }}"), random.Random(0)
    characters = "".join(map(chr, [*range(0x300), 0x2028, 0xFFFF, 0x10FFFF]))
    floats = [sign * chance.random() * 10.0**power for power in range(-9, 25) for sign in (1, -1) * 9]
    edges = [characters, 0.0, -0.0, 1e-4, 5.0, float("nan"), [[], {}, [{}]]]
    for value in (*edges, *floats, *(generated.data(chance, 4) for _ in range(500))):
        expected = json.dumps(value, ensure_ascii=False, indent=indent)
        assert template.render(chat(1), value=value, indent=indent) == expected


def test_a_list_that_is_held_many_times_over_is_refused_quickly(smollm, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_CONVERSATION_BYTES", "100000")
    bomb = ["a"]
    for _ in range(20):
        bomb = [bomb] * 20
    with pytest.raises(LimitError, match="ROLECALL_MAX_CONVERSATION_BYTES"):
        smollm.encode([says("user", bomb)] * 20)
