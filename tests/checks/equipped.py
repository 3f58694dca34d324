"""trl's templates, each on SmolLM2's vocabulary with its own markers as added tokens.

The stops are model-labelled: of the tokens below, those that the template spells, and its EOS.
"""

import json
import re
from functools import cache

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

from rolecall import Template
from rolecall.template import control
from rolecall.tokens.snapshot import Snapshot
from rolecall.tokens.vocabulary import vocabulary_of
from tests.models import SMOLLM, loaded, trl_names, trl_templates

MARKER = re.compile(
    r"""<[|｜][^<>\s'.]+?[|｜]?>|<\w+\|>|\[/?[A-Z][A-Z_]{2,}\]|\[gMASK\]|<(?:sop|\w+_of_\w+|image|video|audio)>"""
    r"""|</?(?:s|think|tool_call|tool_response|arg_key|arg_value|assistant)>"""
)
STOPS = (
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<end_of_turn>", "<turn|>", "<|tool_response>", "<|eot|>"),
    *("<|return|>", "<|call|>", "<｜end▁of▁sentence｜>", "<|END_OF_TURN_TOKEN|>", "<end_of_utterance>"),
    *("</assistant>", "<|content_model_end_sampling|>", "<|observation|>"),
)
BOS, EOS = "<s>", "</s>"


def originals():
    return [name for name in trl_names() if "_training" not in name]


def _markers(source):
    built = (
        [f"<|{role}|>" for role in ("system", "user", "assistant")] if re.search(r"<\|['\"]", source) else []
    )
    return list(dict.fromkeys([BOS, EOS, *MARKER.findall(source), *built]))


def _stops(markers):
    stops = [EOS, *(marker for marker in STOPS if marker in markers)]
    # A format that stops at a tool's result has no terminator, and stops at the next question too.
    stops += ["<|user|>"] * ("<|observation|>" in markers)
    # Beside these two, <|end|> also closes reasoning.
    return stops + ["<|end|>"] * ("<|end|>" in markers and "<|return|>" not in markers)


@cache
def _bare_pipeline():
    return json.dumps(json.loads(loaded(SMOLLM).snapshot.read()) | {"added_tokens": []})


def equipped(name):
    return equipped_source(trl_templates()[name])


def _of_bytes():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def equipped_source(source, in_bytes=False):
    """`in_bytes` takes a vocabulary of single bytes, which is built much sooner."""
    markers = _markers(source)
    tokenizer = _of_bytes() if in_bytes else Tokenizer.from_str(_bare_pipeline())
    for marker in markers:  # As in their real tokenizers, tags such as <think> are not special.
        tokenizer.add_tokens([AddedToken(marker, normalized=False, special=not control.is_plain_tag(marker))])
    snapshot = Snapshot.of(tokenizer.to_str().encode())
    special_tokens = {"bos_token": BOS, "eos_token": EOS}
    stop_ids = [tokenizer.token_to_id(stop) for stop in _stops(markers)]
    start = control.defaults([source], vocabulary_of(snapshot), special_tokens, stop_ids)
    return Template(
        sources={"default": source},
        snapshots={"file": snapshot},
        loader="file",
        special_tokens=special_tokens,
        roles=start.roles,
        stop_ids=stop_ids,
        stop_strings=[],
        control_ids=start.control_ids,
        allow={"assistant": start.reply_tags},
    )
