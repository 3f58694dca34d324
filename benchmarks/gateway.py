"""`rolecall gateway` beside vLLM's two front ends, and under many streams.

    python -m benchmarks.gateway [MODEL]

The default model is ROLECALL_CORPUS's Qwen3. vLLM's Python front end takes part if `make vllm` has
installed it. The exit status is 1 when a target is missed.
"""

import asyncio
import contextlib
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import psutil
import uvloop

import rolecall
from benchmarks import encoders
from benchmarks.conversations import Body, Maker

ROUNDS, CALLS = 24, 100
STREAMS, TARGET_RATE = 200, 20_000
_Timed = Callable[[Body], float]


def first_token(
    connection: http.client.HTTPConnection, body: Body, path: str = "/v1/chat/completions"
) -> float:
    """From sending the request's bytes until the first event."""
    request = encoders.request_of(body | {"stream": True, "max_tokens": 1})
    start = time.perf_counter()
    connection.request("POST", path, request, {"Content-Type": "application/json"})
    answer = connection.getresponse()
    first, seconds = answer.readline(), time.perf_counter() - start
    if answer.status != 200 or b"[DONE]" not in answer.read():
        raise SystemExit(first.decode())
    return seconds


def server_alone(connection: http.client.HTTPConnection, template: rolecall.Template, body: Body) -> float:
    ids = template.encode(**body, add_generation_prompt=True).ids
    return first_token(connection, {"messages": [], "prompt": ids}, "/v1/completions")


def latencies(timed: dict[str, _Timed]) -> bool:
    maker, met = Maker(), True
    kinds = {
        "One short turn": [json.dumps(maker.chat(1, 80)) for _ in range(10 * ROUNDS)],
        "New agent chat": [json.dumps(maker.agent(CALLS)) for _ in range(ROUNDS)],
        "Growing agent chat": list(map(json.dumps, maker.growing(ROUNDS, CALLS - ROUNDS // 2))),
    }
    for kind, bodies in kinds.items():
        times: dict[str, list[float]] = {name: [] for name in timed}
        for body in bodies:
            for name in random.sample(list(timed), len(timed)):
                times[name].append(timed[name](json.loads(body)))
        medians = {name: 1000 * statistics.median(each[1:]) for name, each in times.items()}
        ours = medians.pop("Rolecall") - (alone := medians.pop("alone"))
        cells = ", ".join(f"{name} {each:.1f} ms ({ours / each:.2f}×)" for name, each in medians.items())
        print(f"| {kind} | {alone:.1f} ms | {ours:.1f} ms | {cells} |", flush=True)
        met &= "agent" not in kind or ours <= min(2 * medians["rust"], medians.get("python", 1e9) / 10)
    return met


async def stream(port: int, tokens: int, microseconds: int) -> None:
    body = {"messages": [{"role": "user", "content": "Hi"}], "stream": True, "max_tokens": tokens}
    data = json.dumps(body | {"seed": microseconds}).encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(data), data))
    end = b""
    while chunk := await reader.read(2**20):
        end = end[-400:] + chunk
    writer.close()
    if b'"finish_reason":"length"' not in end or b"[DONE]" not in end:
        raise SystemExit(end[-1000:].decode(errors="replace"))


def throughput(port: int, process: psutil.Process) -> bool:
    async def run(tokens: int, microseconds: int) -> None:
        await asyncio.gather(*(stream(port, tokens, microseconds) for _ in range(STREAMS)))

    rates, memory = [], []
    for offered in (*[TARGET_RATE * 5 // 4] * 4, 0):
        tokens, start, cpu = 1000, time.perf_counter(), sum(process.cpu_times()[:2])
        uvloop.run(run(tokens, offered and 10**6 * STREAMS // offered))
        seconds, used = time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu
        rates.append(STREAMS * tokens / seconds)
        memory.append(process.memory_info().rss / 1e6)
        print(
            f"| {offered or 'No limit'} | {rates[-1]:,.0f} | {used / seconds:.0%} | {memory[-1]:.0f} MB |",
            flush=True,
        )
    return min(rates) >= TARGET_RATE and memory[3] < 1.05 * memory[1]


@contextlib.contextmanager
def gateway(model: str) -> Iterator[tuple[int, int, psutil.Process]]:
    port = encoders.free_port()
    with subprocess.Popen([sys.executable, "-m", "benchmarks.gateway_server", model, str(port)]) as server:
        try:
            encoders.connected(server, port).close()
            words = ["gateway", model, "--server", f"127.0.0.1:{port}", "--port", "0", "--json"]
            with subprocess.Popen([sys.executable, "-m", "rolecall", *words], stdout=subprocess.PIPE) as ours:
                try:
                    assert ours.stdout
                    url = json.loads(ours.stdout.readline())["base_url"]
                    yield port, int(url.removesuffix("/v1").rpartition(":")[2]), psutil.Process(ours.pid)
                finally:
                    ours.terminate()
        finally:
            server.kill()


def _seconds(encode: encoders.Encoder, body: Body) -> float:
    return encode(body)[1]


def main() -> None:
    corpus = os.environ.get("ROLECALL_CORPUS")
    model = sys.argv[1] if sys.argv[1:] else f"{corpus}/models/qwen3" if corpus else sys.exit("Name a model.")
    with gateway(model) as (server_port, port, process):
        with contextlib.ExitStack() as stack:
            timed: dict[str, _Timed] = {
                "Rolecall": partial(first_token, http.client.HTTPConnection("127.0.0.1", port))
            }
            direct = http.client.HTTPConnection("127.0.0.1", server_port)
            timed["alone"] = partial(server_alone, direct, rolecall.load(model))
            for name, program in encoders.VLLM.items():
                if name == "rust" or program.exists():
                    timed[name] = partial(_seconds, stack.enter_context(encoders.vllm(name, model)))
            print("| Request | The server alone | Added by the gateway | vLLM's renders |\n|---|--:|--:|---|")
            met = latencies(timed)
        print("\n| Offered, tokens a second | Streamed | Of one core | Memory |\n|--:|--:|--:|--:|")
        met &= throughput(port, process)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
