"""What transformers' PreTrainedTokenizerFast makes of a tokenizer.json and its configs, without importing it.

Digests depend on every byte of the result, so any setting that is not known here is left to transformers.
"""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from tokenizers import AddedToken, Tokenizer, processors

from rolecall.errors import LoadError

USUAL_TOKENS = tuple(f"{name}_token" for name in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
_NAME = re.compile(r"(?!add_[be]os_)[a-z]\w*_token")
_EXTRA, _OLD_EXTRA, _OWN = (f"{kind}_special_tokens" for kind in ("extra", "additional", "model_specific"))
_DECLARED = "added_tokens_decoder"
# Only other classes read these, or only a call of the tokenizer does.
IGNORED = frozenset(
    """add_bos_token add_eos_token add_prefix_space backend clean_up_tokenization_spaces do_basic_tokenize
    do_lower_case errors extra_ids from_slow is_local keep_accents legacy local_files_only max_len max_length
    model_max_length never_split pad_to_multiple_of pad_token_type_id processor_class remove_space
    response_schema response_template sp_model_kwargs spaces_between_special_tokens stride strip_accents
    tokenize_chinese_chars tokenizer_class trim_offsets truncation_strategy unk_id use_default_system_prompt
    use_fast vocab_size""".split()  # noqa: SIM905
)
_HARMLESS: dict[str, tuple[Any, ...]] = {
    "padding_side": ("left", "right"),
    "truncation_side": ("left", "right"),
    "split_special_tokens": (False, True),
    "fix_mistral_regex": (False, None),
}


class _AddedTokens(msgspec.Struct):
    added_tokens: list[dict[str, Any]]


def read(text: str, configs: Mapping[str, dict[str, Any]]) -> tuple[Tokenizer, dict[str, str]]:
    """The tokenizer and its special tokens. Any error means that transformers has to decide."""
    config = configs.get("tokenizer_config.json", {})
    settings = {key: value for key, value in config.items() if _matters(key, value)}
    if _OLD_EXTRA in settings and not settings.get(_EXTRA):
        settings[_EXTRA] = settings.pop(_OLD_EXTRA)
    plain = [key for key, value in settings.items() if _is_own_name(key) and isinstance(value, str)]
    own = {key: settings.pop(key) for key in plain}
    own |= settings.pop(_EXTRA) if isinstance(settings.get(_EXTRA), dict) else {}
    own = own or settings.get(_OWN, {})
    if _DECLARED in settings:
        declared = [(int(index), AddedToken(**flags)) for index, flags in settings[_DECLARED].items()]
    else:
        settings |= _mapped(configs.get("special_tokens_map.json", {}))
        declared = _listed_apart(configs.get("added_tokens.json", {}), settings)
        in_file = msgspec.json.decode(text, type=_AddedTokens).added_tokens
        declared += [(flags.pop("id"), AddedToken(**flags)) for flags in in_file]

    by_text = {token.content: token for _, token in declared}
    usual = {key: _token(settings[key]) for key in USUAL_TOKENS if settings.get(key) is not None}
    named = {key: by_text.get(str(token), token) for key, token in usual.items()}
    others = [(key, value) for key, value in settings.items() if _is_own_name(key) and value is not None]
    _require(all(map(_is_own_name, own)))
    named |= {key: _token(value) for key, value in (*others, *own.items())}
    listed = settings.get(_EXTRA, settings.get(_OLD_EXTRA))
    _require(isinstance(listed, list | None))

    tokenizer = Tokenizer.from_str(text)
    if truncation := tokenizer.truncation:
        tokenizer.enable_truncation(**truncation)
    if padding := tokenizer.padding:
        tokenizer.enable_padding(**padding)
        named |= {} if "pad_token" in settings else {"pad_token": padding["pad_token"]}
    if tokenizer.post_processor is None:
        tokenizer.post_processor = processors.TemplateProcessing("$A:0", "$A:0 $B:1", [])
    named = {key: named[key] for key in (*USUAL_TOKENS, *named) if key in named}
    _add(tokenizer, dict(declared), list(named.values()), list(map(_token, listed or ())))
    return tokenizer, {key: str(token) for key, token in named.items()}


def _add(tokenizer: Tokenizer, declared: dict[int, Any], named: list[Any], listed: list[Any]) -> None:
    """A declared token replaces the flags of the file's own. Its ID only decides its turn."""
    tokens = [declared[index] for index in sorted(declared)]
    known = {token.content for token in (*tokenizer.get_added_tokens_decoder().values(), *tokens)}
    for token in (*named, *listed):
        if str(token) not in known and token not in tokens:
            tokens.append(token)
    tokens = [AddedToken(token, special=True) if isinstance(token, str) else token for token in tokens]
    texts = set(map(str, named))
    for token in tokens:
        if token.content in texts and not token.special:
            token.special = True
    if tokens:
        tokenizer.add_tokens(tokens)


def _matters(key: str, value: Any) -> bool:
    if key in (_EXTRA, _OLD_EXTRA, _OWN, _DECLARED) or _NAME.fullmatch(key):
        _require(key != _OWN or isinstance(value, dict))
        return True
    is_list_of_names = key == "model_input_names" and isinstance(value, list)
    is_choice = any(type(value) is type(each) and value == each for each in _HARMLESS.get(key, ()))
    _require(key in IGNORED or is_list_of_names or is_choice)
    return False


def _mapped(given: dict[str, Any]) -> dict[str, Any]:
    """special_tokens_map.json, whose tokens are special whatever they say."""
    _require(all(key == _OLD_EXTRA or _NAME.fullmatch(key) for key in given))
    return {
        key: _token(value | {"__type": "AddedToken", "special": True}) if isinstance(value, dict) else value
        for key, value in given.items()
    }


def _listed_apart(ids: dict[str, Any], settings: dict[str, Any]) -> list[tuple[int, AddedToken]]:
    """added_tokens.json, which has no flags."""
    named = (*map(settings.get, USUAL_TOKENS), *(settings.get(_EXTRA) or ()))
    special = {str(token) for token in named if token}
    return [
        (index, AddedToken(text, normalized=text not in special, special=text in special))
        for text, index in ids.items()
    ]


def _token(value: Any) -> Any:
    if isinstance(value, dict) and value.get("__type") == "AddedToken":
        value = AddedToken(**{flag: each for flag, each in value.items() if flag != "__type"})
    _require(isinstance(value, str | AddedToken) and bool(str(value)))
    return value


def _is_own_name(key: str) -> bool:
    return key not in USUAL_TOKENS and bool(_NAME.fullmatch(key))


def _require(is_known: bool) -> None:
    if not is_known:
        raise LoadError("Only transformers knows what this setting does.")
