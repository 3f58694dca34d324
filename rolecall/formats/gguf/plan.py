"""The keys and flags with which llama-server serves a template."""

import json
import shlex
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from rolecall.errors import ExportError, LimitError, TemplateError
from rolecall.formats import portable
from rolecall.formats.gguf import sources, stops
from rolecall.probes import PROBES
from rolecall.render.syntax import spelling
from rolecall.template import Template

_ESCAPES = {code: f"\\x{code:02x}" for code in range(32)} | str.maketrans(
    {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
)


def named_ids(template: Template) -> dict[str, int]:
    """The tokens that llama.cpp knows by name."""
    names = (*stops.NAMED, *(name for names in stops.GUESSED.values() for name in names))
    found = {name: template.vocabulary.tokenizer.token_to_id(name) for name in names}
    return {name: token_id for name, token_id in found.items() if token_id is not None}


class Plan:
    def __init__(self, template: Template) -> None:
        template.compile()
        self.template, self.source = template, sources.one_source(template)
        self.names_read = spelling(self.source).free_variables
        self.expected = self.prompts(template)
        if not self.expected:
            raise ExportError("This template renders none of the probes, so its export cannot be proved.")
        self._ids = named_ids(template)

    @staticmethod
    def prompts(template: Template) -> dict[str, list[int]]:
        """The IDs of each probe that renders, with control tokens parsed wherever they are, as servers do."""
        found = {}
        for name, probe in PROBES.items():
            try:
                found[name] = template.encode_conversation(probe, protect=False).ids
            except LimitError as error:
                raise ExportError(f"The probe “{name}” passes a limit: {error}") from None
            except TemplateError:
                continue
        return found

    @cached_property
    def stop_strings(self) -> dict[str, int | None]:
        """With the ID of those that are a control token: the server never sees such a token's text."""
        found = {text: self.template.vocabulary.id_of(text) for text in self.template.stop_strings}
        return {text: i if i in self.template.control_ids else None for text, i in found.items()}

    @cached_property
    def wanted(self) -> list[int]:
        ids = [*self.template.stop_ids, *(i for i in self.stop_strings.values() if i is not None)]
        return [i for i in dict.fromkeys(ids) if i in self.template.vocabulary]

    @cached_property
    def keyed(self) -> dict[str, int]:
        """The value of each `KEY_token_id`. EOT and EOM are always set, to displace the file's own."""
        bos = {} if self.template.bos_id is None else {"bos": self.template.bos_id}
        if not self.wanted:
            return bos
        eos = next((i for i in self.wanted if i == self.template.eos_id), self.wanted[0])
        keyed = dict.fromkeys(stops.KEYS[:3], eos)
        covered = {*stops.stop_ids(self._ids, keyed), *stops.spared(self._ids)}
        guessed = stops.guessed(self._ids, {})
        free = [key for key in stops.KEYS[1:] if guessed.get(key) not in self.wanted]
        return bos | keyed | dict(zip(free, (i for i in self.wanted if i not in covered), strict=False))

    @cached_property
    def stop_ids(self) -> tuple[int, ...]:
        """Where the server will really stop."""
        return stops.stop_ids(self._ids, self.keyed)

    @cached_property
    def adds_bos(self) -> bool:
        """The server swaps the prompt's BOS for its own. Raw completions need it, so it stays where safe."""
        bos = [self.template.bos_id]
        is_written = all(ids[:1] == bos for ids in self.expected.values())
        return is_written and self.template.vocabulary.leading_ids == bos

    @property
    def keys(self) -> dict[str, int | bool]:
        ids = {f"tokenizer.ggml.{key}_token_id": value for key, value in self.keyed.items()}
        return ids | {"tokenizer.ggml.add_bos_token": self.adds_bos, "tokenizer.ggml.add_eos_token": False}

    @cached_property
    def special_tokens(self) -> dict[str, str]:
        """As the server gives them to the source."""
        keys = [key for key in ("bos", "eos") if key in self.keyed]
        return {f"{key}_token": self.template.vocabulary.text(self.keyed[key]) or "" for key in keys}

    @cached_property
    def variables(self) -> dict[str, Any]:
        """The server turns thinking on unless told, so it is told where leaving it undefined means off."""
        own = dict(self.template.variables)
        if "enable_thinking" in own or "enable_thinking" not in self.names_read:
            return own
        on, off = (self.template.replace(variables=own | {"enable_thinking": b}) for b in (True, False))
        is_off = self.prompts(on) != self.expected and self.prompts(off) == self.expected
        return dict(off.variables) if is_off else own

    def written(self, source: str) -> str:
        """The source with its own variables. One that has those lines already keeps them."""
        return portable.with_lines(source, sources.variable_lines(self.template, source, self.special_tokens))

    def command(self, weights: str, name: str, template_file: str = "") -> str:
        """Without a template file, the GGUF is one that holds the template and the keys."""
        options = [("-m", weights), ("--alias", name), ("--jinja",), ("--no-prefill-assistant",)]
        if template_file:
            overrides = (f"{key}={type(v).__name__}:{json.dumps(v)}" for key, v in self.keys.items())
            options += [("--chat-template-file", template_file), ("--override-kv", ",".join(overrides))]
        return " \\\n  ".join(["llama-server", *map(shlex.join, [*options, *self._options()])])

    def _options(self) -> Iterator[tuple[str, str]]:
        if self.variables:
            yield "--chat-template-kwargs", json.dumps(self.variables, ensure_ascii=False)
        if reasoning := self.template.parsers.get("llama-cpp", {}).get("reasoning"):
            yield "--reasoning-format", reasoning
        for text, token_id in self.stop_strings.items():
            if token_id is None:
                yield "--reverse-prompt", text.translate(_ESCAPES)
