"""Each way to turn a request into token IDs, and the timing of several on the same requests."""

import contextlib
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fastokens
from transformers import PreTrainedTokenizerFast
from transformers.utils.chat_template_utils import _compile_jinja_template

from benchmarks.conversations import Body
from rolecall import Template
from rolecall.tokens.backends.fast import source_of

Encoder = Callable[[Body], tuple[list[int], float]]
"""Gives the IDs, and the seconds that they took."""

CACHE = Path(__file__).parent.parent / ".cache"
_CONFIG = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "max_position_embeddings": 10**6}
_CONFIG |= {"vocab_size": 262_400, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
_SETTINGS = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "VLLM_NO_USAGE_STATS": "1", "RUST_LOG": "error"}
_SETTINGS |= {"VLLM_TARGET_DEVICE": "cpu", "VLLM_HOST_IP": "127.0.0.1", "VLLM_LOGGING_LEVEL": "ERROR"}
_SETTINGS |= {"CUDA_VISIBLE_DEVICES": "", "VLLM_HTTP_TIMEOUT_KEEP_ALIVE": "600"}
VLLM = {"rust": CACHE / "servers/vllm-rs/vllm-rs", "python": CACHE / "servers/vllm/bin/vllm"}


def timed(encode: Callable[[Body], list[int]]) -> Encoder:
    def run(body: Body) -> tuple[list[int], float]:
        start = time.perf_counter()
        return encode(body), time.perf_counter() - start

    return run


def ours(template: Template) -> Encoder:
    return timed(lambda body: template.encode(**body, add_generation_prompt=True).ids)


def transformers(model: str) -> Encoder:
    peer: Any = PreTrainedTokenizerFast.from_pretrained(model)
    options = {"add_generation_prompt": True, "return_dict": False}
    return timed(lambda body: peer.apply_chat_template(body["messages"], body.get("tools"), **options))


def jinja(template: Template) -> Encoder:
    """transformers' compiled template with none of the checks around it, and then fastokens."""
    compiled, tokenizer = _compile_jinja_template(template.source), _fastokens(template)
    variables = {**template.own_variables, "tools": None, "documents": None, "add_generation_prompt": True}
    return timed(lambda body: tokenizer.encode(compiled.render(variables, **body)).ids)


def renderers(template: Template) -> Encoder:
    """Its hand-written renderer for Qwen3. It takes any tokenizer, and is quickest with fastokens."""
    sys.path.append(str(CACHE / "renderers"))
    from renderers import Qwen3RendererConfig, create_renderer  # type: ignore[import-not-found]

    fast = _fastokens(template)
    tokenizer = SimpleNamespace(
        encode=lambda text, **_: fast.encode(text).ids,
        decode=fast.decode,
        convert_tokens_to_ids=fast.token_to_id,
        eos_token_id=template.eos_id,
        unk_token_id=None,
        name_or_path="",
    )
    renderer = create_renderer(tokenizer, Qwen3RendererConfig())
    return timed(lambda body: renderer.render_ids(**body, add_generation_prompt=True))


@contextlib.contextmanager
def vllm(front_end: str, model: str) -> Iterator[Encoder]:
    """From sending the request's bytes to having read the answer's, on a connection that is kept."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(_CONFIG))
        port, is_python = free_port(), front_end == "python"
        words = [str(VLLM[front_end]), *["launch"] * is_python, "render", folder, "--tokenizer", model]
        words += ["--served-model-name", "model", "--tool-call-parser", "hermes", "--host", "127.0.0.1"]
        words += ["--port", str(port), *["--enable-auto-tool-choice"] * is_python]
        settings = os.environ | _SETTINGS | {"HOME": folder}
        with subprocess.Popen(words, env=settings, stdout=subprocess.DEVNULL) as server:
            try:
                connection = connected(server, port)
                yield lambda body: _ask(connection, body)
            finally:
                server.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return int(unused.getsockname()[1])


def connected(server: subprocess.Popen[bytes], port: int) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    while server.poll() is None:
        with contextlib.suppress(ConnectionError):
            connection.connect()
            return connection
        time.sleep(0.1)
    raise SystemExit(f"{server.args!s:.100} did not start.")


def request_of(body: Body) -> bytes:
    for call in (call for message in body["messages"] for call in message.get("tool_calls", ())):
        call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
    return json.dumps({"model": "model", **body}).encode()


def _ask(connection: http.client.HTTPConnection, body: Body) -> tuple[list[int], float]:
    request, start = request_of(body), time.perf_counter()
    connection.request("POST", "/v1/chat/completions/render", request, {"Content-Type": "application/json"})
    answer, seconds = connection.getresponse().read(), time.perf_counter() - start
    return json.loads(answer)["token_ids"], seconds


def _fastokens(template: Template) -> Any:
    """With the quicker form of its pattern, where Rolecall knows one."""
    return fastokens.Tokenizer.from_json_str(source_of(template.snapshot.read(), template.vocabulary))


def medians(bodies: Iterator[Body], encoders: Mapping[str, Encoder]) -> tuple[int, dict[str, float]]:
    """The last request's tokens, and each encoder's seconds. The first request only warms them up."""
    times: dict[str, list[float]] = {name: [] for name in encoders}
    chance, ids = random.Random(0), {}
    for text in map(json.dumps, bodies):
        for name in chance.sample(list(encoders), len(encoders)):
            ids[name], seconds = encoders[name](json.loads(text))
            times[name].append(seconds)
        if others := [name for name in ids if ids[name] != ids["Rolecall"]]:
            raise SystemExit(f"{others[0]} gives other IDs for {text[:200]}")
    return len(ids["Rolecall"]), {name: statistics.median(each[1:]) for name, each in times.items()}
