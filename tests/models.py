"""The real models and templates that tests use. None of them is kept in the repository."""

import json
import os
from functools import cache
from pathlib import Path

import rolecall
from tests.programs import missing

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "openai-community/gpt2"
T5 = "google-t5/t5-small"
CORPUS_MODELS = [
    f"models/{name}" for name in ("codellama-70b", "gemma-3", "llama-3.1", "mistral-v1", "qwen3")
]
ALL_MODELS = [*CORPUS_MODELS, SMOLLM, GPT2, T5]

TRL_TEMPLATES = Path(__file__).parent.parent / ".cache/trl/trl/chat_templates"


def corpus():
    folder = os.environ.get("ROLECALL_CORPUS")
    return Path(folder) if folder else missing("ROLECALL_CORPUS does not name the test corpus")


def source_of(model):
    return str(corpus() / model) if model.startswith("models/") else model


@cache
def loaded(model, loader="file"):
    """A model's template, or a plain one that ends turns with its EOS where it has none."""
    template = rolecall.load(source_of(model), loader=loader)
    return template if template.sources else template.replace(template=PLAIN_SOURCE)


PLAIN_SOURCE = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@cache
def trl_templates():
    if not TRL_TEMPLATES.is_dir():
        missing("trl's templates are not downloaded: run `make test`")
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(TRL_TEMPLATES.glob("*.jinja"))}


def trl_names():
    """For `parametrize`. With nothing downloaded, one name makes the test say so."""
    return sorted(path.stem for path in TRL_TEMPLATES.glob("*.jinja")) or ["none downloaded"]


@cache
def peer(model, loader="file"):
    """transformers' own tokenizer for a model, loaded as each loader is defined."""
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    return (PreTrainedTokenizerFast if loader == "file" else AutoTokenizer).from_pretrained(source_of(model))


def write_model(folder, files):
    """A model's folder. A value is bytes, text, JSON data, or None to leave the file out."""
    for name, value in files.items():
        if value is not None:
            text = value if isinstance(value, str | bytes) else json.dumps(value)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
