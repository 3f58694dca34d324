"""The name of a template that is about to be imported, and where its files came from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from registry.base import validation
from registry.base.errors import NameTakenError
from registry.models import Run, Version
from registry.versions.operations import templates
from rolecall import names
from rolecall.formats import hub, model_files

_GGUF_ENDING = re.compile(r"(-00001-of-\d{5})?\.gguf$", re.IGNORECASE)
_HUB_CACHE = re.compile(r"(?:.*/)?models--([^/]+)/snapshots/[^/]+")
_INNER = re.compile(rf"(^|/)({model_files.NAMED_TEMPLATES}/)?[^/]*$", re.IGNORECASE)


def source_of(paths: Sequence[str]) -> str:
    """The GGUF or the folder that uploaded files lay in. Nothing if they came loose."""
    paths = [validation.storable(path).replace("\\", "/") for path in paths]
    ggufs = [path for path in paths if _GGUF_ENDING.search(path)]
    folders = [_INNER.sub("", path[-500:]) for path in paths if model_files.canonical_name(path)]
    return min(ggufs or folders, key=len, default="").strip("/")[-200:]


def unclaimed(text: str) -> str:
    name = templates.free_name(text)
    if name in _under_way():
        raise NameTakenError(f"A template named {name} is being imported now. Choose another name.")
    return name


def after(source: str, files: Mapping[str, str] | None = None) -> str:
    """A free name for a hub's model, or for uploaded `files`. One that the same model has is refused."""
    under_way, candidates = _under_way(), _candidates(source)
    while True:
        name = next(candidates)
        if name in under_way:
            if _imports(under_way[name], source, files):
                raise NameTakenError(f"{name} is being imported now, from this model.")
        elif first := Version.objects.filter(template__name=name, number=1).first():
            is_same = _holds(first.original_files, files) if files else _same(first.provenance_source, source)
            if is_same:
                raise NameTakenError(f"{name} already exists, from this model. For another, give it a name.")
        else:
            return name


def _candidates(source: str) -> Iterator[str]:
    """The model's own name, then with its owner's or its folder's, then with a number."""
    if cached := _HUB_CACHE.fullmatch(source):
        source = cached[1].replace("--", "/")
    parts = _GGUF_ENDING.sub("", source).split("/")
    own, longer = names.after(parts[-1]), names.after("-".join(parts[-2:]))
    if re.fullmatch(r"checkpoint-\d+", own):
        own = longer
    yield from (own, longer)
    yield from (f"{own}-{number}" for number in count(2))


def _imports(arguments: Mapping[str, Any], source: str, files: Mapping[str, str] | None) -> bool:
    if files:
        return _holds(arguments.get("files", {}), files)
    return "model" in arguments and _same(hub.parse_name(arguments["model"])[0], source)


def _holds(stored: Mapping[str, str], files: Mapping[str, str]) -> bool:
    return files.items() <= stored.items()


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def _under_way() -> dict[str, dict[str, Any]]:
    found = Run.objects.filter(kind=Run.Kind.IMPORT, lease_expires_at__isnull=False)
    return {run.arguments["name"]: run.arguments for run in found}
