"""An export's tokenizer_config.json: what the version decides, over the model's own settings."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from rolecall.formats import loaders, model_settings, response_template
from rolecall.formats.export_folder import as_json
from rolecall.formats.model_files import ModelFiles
from rolecall.formats.model_settings import CONFIG, TOKENIZER
from rolecall.formats.tokenizer_file import USUAL_TOKENS
from rolecall.template import Template

_FLAGS = ("content", "lstrip", "rstrip", "normalized", "single_word", "special")
_LISTS = ("extra_special_tokens", "additional_special_tokens")
# The version's tokenizer already is what these made of the model's, and they would change it again.
_APPLIED = ("split_special_tokens", "fix_mistral_regex")
_STATED = {"clean_up_tokenization_spaces": False, "model_input_names": ["input_ids", "attention_mask"]}
_PLAIN = {**_STATED, "padding_side": "right", "truncation_side": "right"}


def written(
    template: Template, tokens: Mapping[str, str], response: Mapping[str, Any] | None = None
) -> bytes:
    """`tokens` are the special tokens to name."""
    own = {key: value for key, value in _own(template).items() if key != response_template.KEY}
    if response := response or response_template.own(template):
        own[response_template.KEY] = dict(response)
    extra = {name: text for name, text in tokens.items() if name not in USUAL_TOKENS}
    kept = {
        key: tokens.get(key, value)
        for key, value in own.items()
        if key not in _LISTS and not (key in _APPLIED and value) and (key in tokens or not _names(key, value))
    }
    listed = _listed(template, own)
    added = sorted(template.vocabulary.added.items())
    return as_json(
        {
            **_STATED,
            **kept,
            "tokenizer_class": "PreTrainedTokenizerFast",
            **{name: text for name, text in tokens.items() if name not in extra},
            **({"extra_special_tokens": extra} if extra else {}),
            **({"additional_special_tokens": listed} if listed else {}),
            # With this key, transformers ignores a model's special_tokens_map.json and added_tokens.json.
            "added_tokens_decoder": {
                i: {flag: getattr(token, flag) for flag in _FLAGS} for i, token in added
            },
        }
    )


def _own(template: Template) -> dict[str, Any]:
    """The export names another class, so the defaults of the model's own class have to be spelled out."""
    own, config = (model_settings.values(template.model_settings, name) for name in (TOKENIZER, CONFIG))
    named = {key: own[key] for key in ("tokenizer_class",) if key in own}
    return (_class_defaults(json.dumps(named), json.dumps(config)) if named or config else {}) | own


@lru_cache(maxsize=64)
def _class_defaults(tokenizer_config: str, config: str) -> dict[str, Any]:
    files = ModelFiles({TOKENIZER: tokenizer_config.encode(), CONFIG: config.encode()})
    found = loaders.class_settings(files, (*_PLAIN, "extra_special_tokens"))
    differing = {key: found[key] for key, plain in _PLAIN.items() if found.get(key, plain) != plain}
    return found and differing | {"additional_special_tokens": found["extra_special_tokens"]}


def _names(key: str, value: Any) -> bool:
    return key.endswith("_token") and isinstance(value, str | dict)


def _listed(template: Template, own: Mapping[str, Any]) -> list[str]:
    """transformers would add a token that the version's vocabulary lacks, such as one that was renamed."""
    found: list[Any] = next((own[key] for key in _LISTS if own.get(key) and isinstance(own[key], list)), [])
    texts = (each.get("content") if isinstance(each, dict) else each for each in found)
    added = {text for text, _ in template.vocabulary.added_texts.values()}
    return [text for text in texts if isinstance(text, str) and text in added]
