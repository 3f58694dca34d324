"""The parsers that each server has. A version may hold another name, for a later release or a plugin."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from rolecall.template import Template

_NO_START = "will not start with it"
_SERVERS = {
    "vllm": ("vLLM 0.36.0", _NO_START),
    "sglang": ("SGLang 1.0.1", _NO_START),
    "llama-cpp": ("llama-server 9222", _NO_START),
    "ollama": ("Ollama 0.24.0", "silently ignores it"),
}
_NAMES = {
    ("vllm", "tool"): """
        apertus beam cohere_command3 cohere_command4 deepseek_v3 deepseek_v31 deepseek_v32 deepseek_v4
        deepseek_v41 dots ergo ernie45 functiongemma gemma4 gigachat3 glm45 glm47 granite granite-20b-fc
        granite4 granite_toolcall_parser hermes hf hunyuan_a13b hy_v3 hy_v4 inkling internlm k2_horizon
        kimi_k2 kimi_k3 lfm2 ling3 llama3_json llama4_json llama4_pythonic longcat mimo minicpm5 minimax_m2
        minimax_m3 mistral muse muse_glimmer musespark olmo3 openai phi4_mini_json plamo3 poolside_v1
        pythonic qwen3_coder qwen3_json qwen3_xml qwen4 ripple seed_oss step3 step3p5 step5 xlam zaya
        zaya_xml
    """,
    ("vllm", "reasoning"): """
        beam cohere_command3 cohere_command4 deepseek_r1 deepseek_v3 deepseek_v4 deepseek_v41 ergo ernie45
        gemma4 glm45 glm47 granite granite_thinking_parser hf holo2 hunyuan_a13b hy_v3 hy_v4 inkling
        k2_horizon kimi_k2 kimi_k3 ling3 mimo minicpmv minimax_m2 minimax_m2_append_think minimax_m3 mistral
        muse muse_glimmer musespark nemotron_v3 olmo3 openai_gptoss plamo3 poolside_v1 qwen3 qwen4 ripple
        seed_oss step3 step3p5 step5 zaya
    """,
    ("sglang", "tool"): """
        apertus2509 auto beam cohere_command4 deepseekv3 deepseekv31 deepseekv32 deepseekv4 deepseekv41 dots
        ergo ernie55 flint gemma4 gigachat3 gigachat35 gigachat4 glm glm47 gpt-oss granite_toolcall_parser
        hermes hunyuan inkling inkling2 interns1 iquest_q1 k2_horizon kimi_k2 kimi_k3 lfm2 ling3 llama3 mimo
        minicpm5 minimax-m2 minimax-m3 mistral muse nanbeige poolside_v1 pythonic qwen qwen3_coder qwen4
        response_template spark25 step3 step3p5 step5 trinity xing4_0 zyphra_xml
    """,
    ("sglang", "reasoning"): """
        apertus2509 auto beam cohere_command4 deepseek-r1 deepseek-v3 deepseek-v4 deepseek-v41 dots ergo
        ernie55 flint gemma4 gigachat35 gigachat4 glm45 gpt-oss granite_thinking_parser hunyuan inkling
        interns1 iquest_q1 k2_horizon kimi kimi_k2 kimi_k3 ling3 mimo minimax minimax-append-think
        minimax-m3 mistral muse nanbeige nemotron_3 poolside_v1 qwen3 qwen3-thinking qwen4 response_template
        step3 step3p5 step5 xing4_0
    """,
    ("llama-cpp", "reasoning"): "auto deepseek deepseek-legacy none",
    ("ollama", "tool"): """
        cogito deepseek3 functiongemma gemma4 gemma4-no-thinking glm-4.7 glm-ocr harmony laguna lfm2
        lfm2-thinking ministral nemotron-3-nano olmo3 olmo3-think passthrough qwen3 qwen3-coder
        qwen3-thinking qwen3-vl-instruct qwen3-vl-thinking qwen3.5
    """,
}
_THINK, _CALLS = ("<think>", "</think>"), ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>")
VLLM_TOKENS = {
    "reasoning": {
        **dict.fromkeys(("deepseek_r1", "ernie45", "holo2", "step5"), _THINK),
        "k2_horizon": ("<ifm|think>", "</ifm|think>"),
        "minimax_m3": ("<mm:think>", "</mm:think>"),
        "mistral": ("[TOOL_CALLS]",),
        "poolside_v1": ("<assistant>",),
        "step3": ("</think>",),
    },
    "tool": {
        **dict.fromkeys(("deepseek_v3", "deepseek_v31"), _CALLS),
        "lfm2": ("<|tool_call_start|>", "<|tool_call_end|>"),
        "mistral": ("[TOOL_CALLS]",),
    },
}
"""The tokens without which vLLM cannot build a parser."""


def faults(template: Template, server: str) -> Iterator[str]:
    """Why this server cannot use the parsers that are recorded for it."""
    yield from unknown(template.parsers, server)
    for kind, name in template.parsers.get(server, {}).items():
        if absent := absent_tokens(template, server, kind, name):
            tokens = " and ".join(f"`{each}`" for each in absent)
            yield f"vLLM's {kind} parser `{name}` fails with this tokenizer, which has no token for {tokens}."


def absent_tokens(template: Template, server: str, kind: str, name: str) -> list[str]:
    needed = VLLM_TOKENS[kind].get(name, ()) if server == "vllm" else ()
    return [each for each in needed if template.vocabulary.tokenizer.token_to_id(each) is None]


def known(server: str, kind: str) -> list[str]:
    return _NAMES[server, kind].split()


def unknown(parsers: Mapping[str, Mapping[str, str]], server: str) -> Iterator[str]:
    """What to tell of each parser that is recorded for this server, and that it lacks."""
    for kind, name in parsers.get(server, {}).items():
        if name not in (names := known(server, kind)):
            release, effect = _SERVERS[server]
            near = " or ".join(f"`{each}`" for each in get_close_matches(name.lower(), names))
            # A similar name may read another format.
            is_anothers = any(name in each.split() for each in _NAMES.values())
            guess = f" Did you mean {near}?" if near else ""
            guess += " That name is another server's, so check which reads your format." * is_anothers
            yield (
                f"{release} has no {kind} parser `{name}`, and {effect}.{guess} Keep the name only for "
                f"a server that you know to have it. This release has: {', '.join(names)}."
            )
