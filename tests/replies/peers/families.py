"""A template, its tokenizer as transformers has it, and what its model would write for a message."""

from typing import NamedTuple

from tokenizers import Tokenizer

from rolecall import RefusalError, TemplateError
from rolecall.io.prefixes import shared_length
from rolecall.replies.samples import with_string_arguments
from tests.models import loaded, peer
from tests.replies.peers.cases import TOOLS
from tests.replies.peers.renderers_peer import RENDERER_OF, UNWRITTEN_TOKENS
from tests.replies.written import in_bytes

ASK = [{"role": "user", "content": "Is it cold?"}]


class Sample(NamedTuple):
    prompt: list[int]
    ids: list[int]
    variables: dict[str, bool]


class Family:
    def __init__(self, name):
        from transformers import PreTrainedTokenizerFast

        self.name = name
        if name.startswith("models/"):
            self.template, self.tokenizer = loaded(name), peer(name)
        else:
            self.template = in_bytes(name)
            inner = Tokenizer.from_str(self.template.snapshot.read().decode())
            inner.add_special_tokens(["<|endoftext|>", *UNWRITTEN_TOKENS.get(RENDERER_OF.get(name), [])])
            source = self.template.source
            self.tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, chat_template=source)

    def ids(self, text):
        return self.template.vocabulary.tokenizer.encode(text, add_special_tokens=False).ids

    def sample(self, case):
        """None if the template cannot write this case."""
        meant = case.meant
        variables = dict.fromkeys(("enable_thinking", "thinking"), bool(meant.reasoning))
        prompt = self.ids(self.template.render(ASK, TOOLS, add_generation_prompt=True, **variables))
        text, stop = self._written(meant, prompt, variables)
        if not all(
            word in text for word in (meant.text, meant.reasoning, *(name for name, _ in meant.calls))
        ):
            return None
        if text.count("weather") < sum(name == "weather" for name, _ in meant.calls):
            return None
        text = case.spoil(text, stop) if case.spoil else text + stop
        return text and Sample(prompt, self.ids(text), variables)

    def _written(self, meant, prompt, variables):
        """The reply's text, and its stop."""
        whole = self.ids(self._rendered(meant.message(), variables))
        start = shared_length(prompt, whole)
        end = next((at for at in range(start, len(whole)) if whole[at] in self.template.stop_ids), len(whole))
        asked, text, stop = map(self.tokenizer.decode, (prompt, whole[:end], whole[end : end + 1]))
        # A format with no terminator stops at the next turn's header.
        stop = stop or ("<|observation|>" if meant.calls else "<|user|>")
        if text.startswith(asked):
            return text.removeprefix(asked), stop
        text, opened = (self.tokenizer.decode(ids) for ids in (whole[start:end], prompt[start:]))
        if opened.strip() == "<think>":
            # The history leaves out the reasoning that the prompt opens.
            text = meant.reasoning + "</think>" + text.removeprefix("</think>")
        return text, stop

    def _rendered(self, message, variables):
        """Some templates write calls only with their arguments as text, or only with a null content."""
        as_text = with_string_arguments(message)
        for each in (message, as_text):
            try:
                return self.template.render([*ASK, each], TOOLS, **variables)
            except RefusalError:
                break
            except TemplateError:
                continue
        return ""
