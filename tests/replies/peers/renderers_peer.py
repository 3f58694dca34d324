"""The hand-written renderers of the `renderers` package."""

import sys
from pathlib import Path
from unittest import mock

from tests.programs import missing
from tests.replies.peers.cases import TOOLS, Read

FOLDER = Path(__file__).parents[3] / ".cache/renderers"
RENDERER_OF = {
    "models/qwen3": "qwen3",
    "models/llama-3.1": "llama-3",
    "deepseekv3": "deepseek-r1",
    "deepseekv3_v3": "deepseek-v3",
    "gemma4_v10": "gemma4",
    "glm4moe": "glm-4.5",
    "glm5": "glm-5",
    "glm5_1": "glm-5.1",
    "glm5_3": "glm-5.3",
    "gptoss": "gpt-oss",
    "inkling": "inkling",
    "laguna": "laguna-xs.2",
    "laguna_v2": "laguna-m.1",
    "laguna_v3": "laguna-xs-2.1",
    "laguna_v4": "laguna-s-2.1",
    "nemotron_3_nano": "nemotron-3",
    "nemotron_3_ultra": "nemotron-3-ultra",
    "nemotron_3_5_lightning": "nemotron-3.5",
    "qwen3_vl": "qwen3-vl",
    "qwen3_5_think": "qwen3.5",
    "qwen3_6": "qwen3.6",
    "qwen3_8": "qwen3.8",
}
"""Every renderer whose model's template the tests have."""
UNWRITTEN_TOKENS = {
    "deepseek-r1": ["<｜begin▁of▁sentence｜>"],
    "deepseek-v3": ["<｜begin▁of▁sentence｜>"],
    "gemma4": ["<bos>", "<eos>", "<|image>", "<image|>"],
    "gpt-oss": ["<|constrain|>"],
    "inkling": ["<|content_invoke_tool_text|>"],
    "qwen3-vl": ["</think>"],
    **{name: ["〈|EOS|〉"] for name in RENDERER_OF.values() if name.startswith("laguna")},
}
"""What a renderer looks up, and its template does not spell."""


def renderer_for(name, tokenizer, **settings):
    """Settings that it does not have are left out."""
    if not FOLDER.is_dir():
        missing("`renderers` is not downloaded: run `make test`")
    with mock.patch.object(sys, "path", [*sys.path, str(FOLDER)]):
        from renderers import create_renderer
        from renderers.configs import config_from_name

        kind = type(config_from_name(RENDERER_OF[name]))
        config = kind(**{key: value for key, value in settings.items() if key in kind.model_fields})
        # Only its rendering needs that encoding, which it would download.
        with mock.patch("renderers.gpt_oss.load_harmony_encoding"):
            return create_renderer(tokenizer, config)


def read_by_renderers(family, sample):
    """Its failed attempts at a call are left out."""
    renderer = renderer_for(family.name, family.tokenizer, **sample.variables)
    # It reads Harmony only from a message's header on.
    header = family.ids(family.template.reply_format.header) * (family.name == "gptoss")
    parsed = renderer.parse_response([*header, *sample.ids], tools=TOOLS, prompt_ids=sample.prompt)
    calls = tuple((call.name, call.arguments) for call in parsed.tool_calls if call.status == "ok")
    return Read(parsed.content, parsed.reasoning_content or "", calls)
