"""What each server's parsers read, in the shapes of `rolecall.replies.shapes`. The first name is preferred.

vLLM's were found by running its parsers, and `make test-full` runs those for trl's templates again.
SGLang's were not run.
"""

from typing import NamedTuple


class Readers(NamedTuple):
    vllm: str = ""
    sglang: str = ""


_JSON = '{"name":"NAME","arguments":{"KEY":"TEXT"}}'
_TAGGED = "<function=NAME><parameter=KEY>TEXT</parameter></function>"
_INVOKED = '<{0}invokename="NAME"><{0}parametername="KEY"{1}>TEXT</{0}parameter></{0}invoke>'
_DSML = "<｜DSML｜{0}>" + _INVOKED.format("｜DSML｜", 'string="true"') + "</｜DSML｜{0}>"
_DEEPSEEK = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
_KEYED = "<{0}tool_call>NAME<{0}arg_key>KEY</{0}arg_key><{0}arg_value>TEXT</{0}arg_value></{0}tool_call>"
_NESTED = '<tool_call>|<invokename="NAME">|<KEY>TEXT|</KEY>|</invoke>|</tool_call>'

CALLS = {
    f"<tool_call>{_JSON}</tool_call>": Readers("hermes qwen3_json ernie45 granite4 ripple", "qwen hermes"),
    f"<tool_call>{_TAGGED}</tool_call>": Readers(
        "qwen3_coder qwen3_xml qwen4 step3p5 step5 granite_toolcall_parser", "qwen3_coder"
    ),
    f"<seed:tool_call>{_TAGGED}</seed:tool_call>": Readers("seed_oss"),
    _KEYED.format(""): Readers("glm47 glm45 ling3 poolside_v1", "glm47 glm"),
    f"<ifm|tool_calls>{_KEYED.format('ifm|')}</ifm|tool_calls>": Readers("k2_horizon", "k2_horizon"),
    '{"name":"NAME","parameters":{"KEY":"TEXT"}}': Readers("llama3_json llama4_json", "llama3"),
    _JSON: Readers("llama3_json llama4_json", "llama3"),
    f"[{_JSON}]": Readers("xlam"),
    f"<|tool_call|>[{_JSON}]": Readers("granite"),
    '[TOOL_CALLS]NAME[ARGS]{"KEY":"TEXT"}': Readers("mistral", "mistral"),
    '[TOOL_CALLS][{"name":"NAME","arguments":{"KEY":"TEXT"},"id":"ID"}]': Readers("mistral xlam", "mistral"),
    '<|tool_call_start|>[NAME(KEY="TEXT")]<|tool_call_end|>': Readers("lfm2", "lfm2"),
    "<|tool_call_start|>[NAME(KEY='TEXT')]<|tool_call_end|>": Readers("lfm2", "lfm2"),
    '[NAME(KEY="TEXT")]': Readers("pythonic llama4_pythonic", "pythonic"),
    '<function_calls>NAME(KEY="TEXT")</function_calls>': Readers("olmo3"),
    '<|tool_call>call:NAME{KEY:<|"|>TEXT<|"|>}<tool_call|>': Readers("gemma4", "gemma4"),
    _DEEPSEEK.format('function<｜tool▁sep｜>NAME```json{"KEY":"TEXT"}```'): Readers(
        "deepseek_v3", "deepseekv3"
    ),
    _DEEPSEEK.format('NAME<｜tool▁sep｜>{"KEY":"TEXT"}'): Readers("deepseek_v31", "deepseekv31"),
    # SGLang's parsers for these three, and for Kimi K3, would also replace the template.
    _DSML.format("function_calls"): Readers("deepseek_v32"),
    _DSML.format("tool_calls"): Readers("deepseek_v4"),
    _DSML.format("calls"): Readers("deepseek_v41"),
    '<|open|>tools<|sep|><|open|>calltool="NAME"index="0"<|sep|><|open|>argumentkey="KEY"type="string"<|sep|>'
    "TEXT<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>": Readers("kimi_k3"),
    '<|tool_calls_section_begin|><|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{"KEY":"TEXT"}'
    "<|tool_call_end|><|tool_calls_section_end|>": Readers("kimi_k2", "kimi_k2"),
    f"<minimax:tool_call>{_INVOKED.format('', '')}</minimax:tool_call>": Readers("minimax_m2", "minimax-m2"),
    f"|{_NESTED}".replace("|", "]<]minimax[>["): Readers("minimax_m3", "minimax-m3"),
    f"to=NAME<|message|><atem:function_calls>{_INVOKED.format('atem:', '')}</atem:function_calls>": Readers(
        "muse muse_glimmer musespark", "muse"
    ),
    'NAME<|content_invoke_tool_json|>{"name":"NAME","args":{"KEY":"TEXT"}}<|end_message|>': Readers(
        "inkling", "inkling"
    ),
    '<functionname="NAME"><paramname="KEY"><![CDATA[TEXT]]></param></function>': Readers(
        "minicpm5", "minicpm5"
    ),
    '<|tools_prefix|>[{"NAME":{"KEY":"TEXT"}}]': Readers("apertus", "apertus2509"),
    'to=functions.NAME<|channel|>commentaryjson<|message|>{"KEY":"TEXT"}': Readers(sglang="gpt-oss"),
}

THINK = "<think>TEXT</think>"
REASONING = {
    THINK: Readers(
        "qwen3 deepseek_r1 deepseek_v3 deepseek_v4 deepseek_v41 ernie45 glm45 glm47 granite_thinking_parser "
        "holo2 kimi_k2 ling3 mimo minicpmv minimax_m2 nemotron_v3 olmo3 poolside_v1 qwen4 ripple "
        "step3 step3p5 step5 zaya",
        "qwen3 qwen3-thinking deepseek-r1 deepseek-v3 glm45",
    ),
    "<|channel>thoughtTEXT<channel|>": Readers("gemma4", "gemma4"),
    "[THINK]TEXT[/THINK]": Readers("mistral", "mistral"),
    "<mm:think>TEXT</mm:think>": Readers("minimax_m3", "minimax-m3"),
    "<seed:think>TEXT</seed:think>": Readers("seed_oss"),
    "<|open|>think<|sep|>TEXT<|close|>think<|sep|>": Readers("kimi_k3", "kimi_k3"),
    "to=self<|message|>TEXT<|eom|>": Readers("muse muse_glimmer musespark", "muse"),
    "<|content_thinking|>TEXT<|end_message|>": Readers("inkling", "inkling"),
    "<|channel|>analysis<|message|>TEXT<|end|>": Readers(sglang="gpt-oss"),
}

THINK_BY_PROMPT = {
    "open": Readers("deepseek_r1 qwen3", "deepseek-r1"),
    "open enable_thinking=False:closed": Readers("qwen3", "qwen3"),
    "open enable_thinking=False:closed thinking=False:closed": Readers("deepseek_v4"),
    "free enable_thinking=False:closed": Readers("qwen3", "qwen3"),
    "free enable_thinking=False:closed enable_thinking=True:open": Readers("qwen3", "qwen3"),
    "closed enable_thinking=True:open": Readers("deepseek_v3"),
    "closed thinking=True:open": Readers("deepseek_v3", "deepseek-v3"),
    "closed enable_thinking=True:open thinking=True:open": Readers("deepseek_v3", "deepseek-v3"),
}
"""Parsers of `<think>` differ in when they take a reply to begin inside it. See `parser_choice.prompting`.

Where the prompt never says, none of vLLM's reads both a reply with reasoning and one without.
"""
