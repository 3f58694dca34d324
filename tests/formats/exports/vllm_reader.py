"""Run by vLLM's own Python: reads replies with its real parsers, as its chat route does.

Each line of input is a JSON job: a template's `tokens`, its `replies`, and `pairs` of a tool and a reasoning
parser. Each line of output has, for each pair, the messages that it read whole and streamed.
"""

import json
import re
import sys

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.parser import ParserManager

PIECE = r" ?[A-Za-z]+|\n+|[\s\S]"


def tokenizer_for(tokens, texts):
    """It has the template's tokens, and a piece for each word and character of the texts."""
    spelled = re.compile("|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))
    words = {word for text in texts for part in spelled.split(text) for word in re.findall(PIECE, part)}
    pieces = dict.fromkeys(["<?>", *sorted(words), *map(chr, range(32, 127))])
    tokenizer = Tokenizer(models.WordLevel({piece: i for i, piece in enumerate(pieces)}, "<?>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = (
        pre_tokenizers.Split(Regex(PIECE), "isolated"),
        decoders.Fuse(),
    )
    tokenizer.add_tokens(tokens)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, clean_up_tokenization_spaces=False)


def whole(parser, request, prompt, ids):
    parser.set_prompt_token_ids(prompt)
    reasoning, text, calls = parser.parse(parser.model_tokenizer.decode(ids), request, True, ids)
    return reasoning, text, [(call.name, call.arguments) for call in calls or ()]


def streamed(parser, request, prompt, ids):
    reasoning, text, calls = "", "", {}
    for count, each in enumerate(ids, 1):
        piece = parser.model_tokenizer.decode([each])
        if delta := parser.parse_delta(piece, [each], request, prompt, finished=count == len(ids)):
            reasoning, text = reasoning + (delta.reasoning or ""), text + (delta.content or "")
            for call in delta.tool_calls or ():
                name, arguments = calls.get(call.index, ("", ""))
                calls[call.index] = name or call.function.name, arguments + (call.function.arguments or "")
    return reasoning, text, list(calls.values())


def read(way, pair, tokenizer, reply):
    prompt, ids = (tokenizer.encode(reply[each], add_special_tokens=False) for each in ("prompt", "text"))
    request = ChatCompletionRequest(
        messages=[], tools=reply["tools"], chat_template_kwargs=reply["variables"]
    )
    try:
        kind = ParserManager.get_parser(*pair, enable_auto_tools=True)
        parser = kind(tokenizer, request.tools, chat_template_kwargs=reply["variables"])
        reasoning, text, calls = way(parser, request, prompt, ids)
        calls = [[name, json.loads(arguments)] for name, arguments in calls]
    except Exception as error:
        return {"error": repr(error)}
    return {"reasoning": (reasoning or "").strip(), "text": (text or "").strip(), "calls": calls}


def answer(job):
    replies = job["replies"]
    tokenizer = tokenizer_for(job["tokens"], [each[key] for each in replies for key in ("prompt", "text")])
    ways = [{"whole": whole, "streamed": streamed}[name] for name in job["ways"]]
    return [[[read(way, pair, tokenizer, each) for each in replies] for way in ways] for pair in job["pairs"]]


if __name__ == "__main__":
    for line in sys.stdin:
        print("ANSWER", json.dumps(answer(json.loads(line))), flush=True)
