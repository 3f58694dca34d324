import os
import re
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx
import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

from rolecall import bundle
from tests.gateway.scripted import Scripted
from tests.site.processes import ROLECALL, Command

HI = [{"role": "user", "content": "Hi"}]
_numbers = count()


class Running(Command):
    """`rolecall gateway`, with OpenAI's own SDK as its client."""

    def __init__(self, folder, *words, **settings):
        words = [ROLECALL, "gateway", *map(str, words), "--port", "0", "--json"]
        words += [] if "--workers" in words else ["--workers", "1"]
        environment = {key: value for key, value in os.environ.items() if key != "ROLECALL_URL"}
        super().__init__(
            words, environment | {"ROLECALL_HOME": str(folder)} | settings, folder / f"{next(_numbers)}.log"
        )

    def ready(self):
        self.url = super().ready().started["base_url"]
        self.http = httpx.Client(base_url=self.url.removesuffix("/v1"), trust_env=False, timeout=120)
        self.sdk = openai.OpenAI(base_url=self.url, api_key="unused", max_retries=0)
        return self

    def ask(self, messages=HI, model="any", extra=None, **fields):
        return self.sdk.chat.completions.create(model=model, messages=messages, extra_body=extra, **fields)

    def streamed(self, messages=HI, model="any", **fields):
        """As the SDK puts a stream together."""
        state = ChatCompletionStreamState()
        for chunk in self.ask(messages, model, stream=True, stream_options={"include_usage": True}, **fields):
            state.handle_chunk(chunk)
        return state.current_completion_snapshot

    def refusal(self, *words, **fields):
        with pytest.raises(openai.APIStatusError) as raised:
            self.ask(*words, **fields)
        return raised.value

    def counted(self, name, model=""):
        found = re.findall(
            rf'^rolecall_gateway_{name}(?:_total)?{{model="{model}.* (\S+)$',
            self.http.get("/metrics").text,
            re.M,
        )
        return sum(map(float, found))


@contextmanager
def running(folder, *words, **settings):
    gateway = Running(folder, *words, **settings)
    try:
        yield gateway.ready()
    finally:
        gateway.close()


def saved(template, folder, name):
    path = folder / f"{name}.json"
    path.write_bytes(bundle.build(template).to_json().encode())
    return path


@contextmanager
def serving(folder, templates, *words, kinds=None, **settings):
    """A gateway for these templates by name. Its `servers` has a scripted one for each."""
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Scripted(each, (kinds or {}).get(name, "vllm")))
            for name, each in templates.items()
        }
        sources = [saved(each, folder, name) for name, each in templates.items()]
        flags = [f"--server={each.url}" for each in servers.values()]
        gateway = stack.enter_context(running(folder, *sources, *flags, *words, **settings))
        gateway.servers = servers
        yield gateway
