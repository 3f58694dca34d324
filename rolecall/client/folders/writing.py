"""Writing a version as a folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from rolecall.client.folders import jinja_files
from rolecall.client.folders.settings import FORMAT, Pulled, shortened
from rolecall.errors import RolecallError
from rolecall.formats.model_files import SETTINGS
from rolecall.io.files import write_file
from rolecall.template import Template, control
from rolecall.template.content import OPTIONAL, as_json
from rolecall.tokens.snapshot import hash_of

# These have a form of their own below. Any other field is written as it is.
_OWN_FORM = ("sources", "loader", "roles", "stop_ids", "control_ids", "allow", "variables")
_NOTES = {
    "control_ids": 'Changes to the control tokens that the tokenizer and the sources give: [7, "10-20"].',
    "sources": "Git and editors alter line ends, so a file's own do not count. These do.",
    "layout": f"To edit the layout rather than the Jinja, remove {jinja_files.DEFAULT}.",
    "tokenizer": "Fetched from the registry by hash, and cached.",
    "pulled": "Written by `rolecall pull`. Leave it as it is.",
}


def write(path: Path, template: Template, name: str, label: str, version: int) -> None:
    """Other files in the folder stay. The settings come last, so that a failure leaves the old ones."""
    places = {source: path / file for source, file in jinja_files.paths_for(template.sources).items()}
    settings = _document(template, name, label, version)
    for source, old in jinja_files.found_in(path).items():
        if places.get(source) != old:
            _remove(old)
    for source, place in places.items():
        write_file(place, jinja_files.split(template.sources[source])[0])
    write_file(next(iter(jinja_files.entries(path, SETTINGS)), path / SETTINGS), settings)


def _remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise RolecallError(f"{path} cannot be removed: {error.strerror}.") from None


def _document(template: Template, name: str, label: str, version: int) -> str:
    usual = control.defaults_of(template)
    others = {key: value for key, value in as_json(template).items() if key not in _OWN_FORM}
    as_text = [_json_text(key, others.pop(key)) for key in sorted(OPTIONAL.intersection(others))]
    tables = {key: _table(others.pop(key)) for key in list(others) if isinstance(others[key], dict)}
    parts = [
        tomlkit.dumps({"format": FORMAT, "name": name, "label": label}),
        _stop_ids(template) + tomlkit.dumps(others),
        _following(template, usual),
        *as_text,
        _variables(template.variables),
    ]
    for key, table in _tables(template, usual, tables, version).items():
        parts.append((f"# {_NOTES[key]}\n" if key in _NOTES else "") + tomlkit.dumps({key: table}))
    return "\n".join(parts)


def _stop_ids(template: Template) -> str:
    texts = json.dumps([template.vocabulary.text(token_id) for token_id in template.stop_ids])[1:-1]
    line = tomlkit.dumps({"stop_ids": list(template.stop_ids)})
    return f"{line.rstrip()}  # {texts}\n" if texts else line


def _following(template: Template, usual: control.Defaults) -> str:
    allow = {role: list(tags) for role, tags in template.allow.items()}
    usual_allow = {"assistant": list(usual.reply_tags)} if usual.reply_tags else {}
    return (
        "# While commented out, these follow the sources.\n"
        + "# " * (template.roles == usual.roles)
        + tomlkit.dumps({"roles": list(template.roles)})
        + "# " * (allow == usual_allow)
        + tomlkit.dumps({"allow": _inline(allow)})
    )


def _variables(variables: Mapping[str, Any]) -> str:
    if all(isinstance(value, str | int | float) for value in variables.values()):
        return tomlkit.dumps({"variables": dict(variables)})
    return _json_text("variables", variables)


def _json_text(key: str, value: Any) -> str:
    """TOML has no null, and moves a table's inner tables to its end."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    text = text.replace("''", "'\\u0027").replace("\x7f", "\\u007f")  # TOML's quotes cannot hold these.
    return f"# As JSON.\n{key} = '''\n{text}\n'''\n"


def _tables(
    template: Template, usual: control.Defaults, others: dict[str, Any], version: int
) -> dict[str, Any]:
    ids, layout = frozenset(template.control_ids), template.authored_layout
    tables = {
        "control_ids": {
            "add": shortened(ids - usual.control_ids),
            "remove": shortened(usual.control_ids - ids),
        },
        **others,
        "sources": {name: _whitespace(source) for name, source in template.sources.items()},
        "layout": layout and layout.model_dump(exclude={"kind", "differences"}),
        "tokenizer": {"loader": template.loader}
        | {name: each.hash for name, each in template.snapshots.items()},
        "pulled": _pulled(template, version),
    }
    return {key: table for key, table in tables.items() if table}


def _whitespace(source: str) -> dict[str, Any]:
    return {"final_newlines": 0} | jinja_files.split(source)[1].model_dump(exclude_defaults=True)


def _pulled(template: Template, version: int) -> dict[str, Any]:
    layout = template.authored_layout
    compiled = hash_of(layout.to_jinja().encode()) if layout else None
    pulled = Pulled(version=version, digest=template.digest, layout=compiled, **template.provenance._asdict())
    stops = _inline({file: list(ids) for file, ids in template.config_stops.items()})
    parsers = {"parsers": _inline(_table(template.parsers))} if template.parsers else {}
    settings = {"model_settings": _inline(template.model_settings)} if template.model_settings else {}
    return pulled.model_dump(exclude_defaults=True) | {"config_stops": stops} | parsers | settings


def _table(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _inline(value) if isinstance(value, dict) else value for key, value in values.items()}


def _inline(values: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table
