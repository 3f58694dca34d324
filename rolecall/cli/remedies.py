"""The flags that apply findings' fixes to the template that a command opens."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Annotated, Any, NamedTuple

import typer

from rolecall.errors import FieldError
from rolecall.io.text import lone_surrogate
from rolecall.template import Template

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_FLAGS = {
    "add_stop": ("TOKEN", "Stop at this token too, by its text or ID."),
    "remove_stop": ("TOKEN", "Do not stop at this token."),
    "add_stop_string": ("TEXT", r"Stop at this text too. \n is a newline."),
    "remove_stop_string": ("TEXT", "Do not stop at this text."),
    "allow": ("ROLE=TOKEN", "Let that role's messages spell this control token."),
    "default": ("NAME=VALUE", "Give a variable a default: JSON, or else text."),
}


class Remedies(NamedTuple):
    """What each of the flags was given. `any(remedies)` says whether there is one."""

    add_stop: Sequence[str] = ()
    remove_stop: Sequence[str] = ()
    add_stop_string: Sequence[str] = ()
    remove_stop_string: Sequence[str] = ()
    allow: Sequence[str] = ()
    default: Sequence[str] = ()

    def on(self, template: Template) -> Template:
        if not any(self):
            return template
        ids = ([_id_of(each, template) for each in given] for given in (self.add_stop, self.remove_stop))
        texts = (list(map(_unescaped, given)) for given in (self.add_stop_string, self.remove_stop_string))
        allow = {role: list(tags) for role, tags in template.allow.items()}
        for role, _, token in (text.partition("=") for text in self.allow):
            if not (role and token):
                raise FieldError(f"--allow takes ROLE=TOKEN, such as assistant=<think>, not {role!r:.60}.")
            allow[role] = list(dict.fromkeys([*allow.get(role, ()), _unescaped(token)]))
        defaults = variables_of(self.default, "--default")
        return template.replace(
            stop_ids=_edited(template.stop_ids, *ids),
            stop_strings=_edited(template.stop_strings, *texts),
            allow=allow,
            variables={**template.variables, **defaults},
        )


NONE = Remedies()


def with_remedies(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the flags in place of a command's parameter `remedies`, which then gets them as one."""

    @wraps(command)
    def run(**given: Any) -> None:
        remedies = Remedies(**{name: given.pop(name) or () for name in _FLAGS})
        command(**given, remedies=remedies)

    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name != "remedies":
            parameters.append(parameter)
            continue
        for name, (metavar, words) in _FLAGS.items():
            option = Annotated[list[str] | None, typer.Option(_flag(name), metavar=metavar, help=words)]
            parameters.append(parameter.replace(name=name, default=None, annotation=option))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def flags_of(changes: Mapping[str, Any], template: Template) -> list[str]:
    """The arguments that make a fix's `changes` to this template."""
    found: list[tuple[str, object]] = []
    for field, kind in (("stop_ids", "stop"), ("stop_strings", "stop_string")):
        if field in changes:
            old, new = list(getattr(template, field)), changes[field]
            found += [(f"add_{kind}", stop) for stop in new if old.count(stop) != new.count(stop)]
            found += [(f"remove_{kind}", stop) for stop in dict.fromkeys(old) if stop not in new]
    for role, tags in changes.get("allow", {}).items():
        found += [("allow", f"{role}={tag}") for tag in tags if tag not in template.allow.get(role, ())]
    return [word for name, value in found for word in (_flag(name), _escaped(str(value)))]


def variables_of(given: Sequence[str], flag: str) -> dict[str, Any]:
    return dict(_variable(text, flag) for text in given)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _edited[Stop](stops: Sequence[Stop], added: Sequence[Stop], removed: Sequence[Stop]) -> list[Stop]:
    """A stop that is added is listed once, however often it was before."""
    for stop in removed:
        if stop in added:
            raise FieldError(f"The stop {stop!r:.60} is both added and removed.")
        if stop not in stops:
            have = ", ".join(f"{each!r:.60}" for each in stops[:20]) or "none"
            raise FieldError(
                f"There is no stop {stop!r:.60} to remove. Of that kind, the template has {have}."
            )
    every = [stop for stop in (*stops, *added) if stop not in removed]
    return [stop for index, stop in enumerate(every) if stop not in added or every.index(stop) == index]


def _id_of(token: str, template: Template) -> int:
    is_number = re.fullmatch("[0-9]{1,12}", token)
    found = int(token) if is_number else template.vocabulary.id_of(_unescaped(token))
    if found is None or not (found in template.vocabulary or found in template.stop_ids):
        raise FieldError(
            f"The tokenizer has no token {token!r:.60}. Text is a stop string, as in --add-stop-string."
        )
    return found


def _variable(text: str, flag: str) -> tuple[str, Any]:
    """Python's `False` would otherwise be text, which a template takes for true."""
    name, sign, value = text.partition("=")
    if not (sign and name.strip()):
        raise FieldError(f"Give {flag} as NAME=VALUE, such as enable_thinking=false, not {text!r:.60}.")
    word = value.strip().lower()
    try:
        return name.strip(), json.loads({"true": word, "false": word, "none": "null"}.get(word, value))
    except ValueError, RecursionError:
        return name.strip(), value


def _unescaped(text: str) -> str:
    if lone_surrogate(text):
        raise FieldError(f"{text!r:.60} is not UTF-8.")
    return re.sub(
        r"\\([nrt\\]|x[0-9a-f]{2})", lambda found: _ESCAPES.get(found[1]) or chr(int(found[1][1:], 16)), text
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
