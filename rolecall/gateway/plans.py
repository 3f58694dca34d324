"""What a gateway's arguments name: templates, each with its server."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rolecall.client.client import Client, Fetched
from rolecall.client.copies import Wanted
from rolecall.client.remote import URL_SETTING
from rolecall.errors import RolecallError
from rolecall.gateway.routes import Plan
from rolecall.loading import load
from rolecall.template import Template


def plans_of(
    sources: Sequence[str],
    servers: Sequence[str],
    models: Sequence[str],
    api_keys: Sequence[str],
    registry: str | None,
    template_file: Path | None,
    mend: Callable[[Template], Template] | None,
) -> list[Plan]:
    """Servers, models and keys go with the sources in their order, or one goes with them all."""
    given = {"--server": servers, "--model": models, "--api-key": api_keys}
    for flag, values in given.items():
        if len(values) not in (0, 1, len(sources)):
            raise RolecallError(f"Give {flag} once, or once for each of the {len(sources)} templates.")
    registry = registry or os.environ.get(URL_SETTING)
    client, plans = None, []
    for index, source in enumerate(sources):
        url, model, key = (each[index % len(each)].strip() if each else "" for each in given.values())
        if _is_local(source, bool(registry)):
            template = load(source, template_file=template_file)
            template = mend(template) if mend else template
            name, label, fetch = _name_of(source), None, partial(Fetched, template, 0)
        elif template_file or mend:
            raise RolecallError(f"{source} is served as the registry has it. Make this edit there.")
        else:
            name, _, label = source.partition("@")
            name, label, _ = Wanted.of(name, label or None, None)
            client = client or Client(registry)
            fetch = partial(client.fetch, name, label)
        plans.append(Plan(name, label, fetch, url, model or None, key or None))
    if (most := Counter(plan.id for plan in plans).most_common(1)[0])[1] > 1:
        raise RolecallError(f"Two templates would be served as {most[0]}. Leave balancing to a router.")
    return plans


def _is_local(source: str, has_registry: bool) -> bool:
    """With a registry, a bare name is the registry's even if a folder has it, as after `rolecall pull`."""
    if (
        "/" in source
        or os.sep in source
        or Path(source).suffix.lower() in (".json", ".gguf")
        or not source.strip(".")
    ):
        return True
    return not has_registry and "@" not in source


def _name_of(source: str) -> str:
    path = Path(source).expanduser()
    return (
        source.partition("@")[0] if not path.exists() else path.resolve().name if path.is_dir() else path.stem
    )
