"""Part of a tool's schema never reaches the model.

The model then guesses at arguments that the schema spells out. Templates that write a schema in their own
syntax often miss the `$ref` and `anyOf` that Pydantic writes, a default of `0`, or a parameter that is
itself named `type`. A lost limit, such as `minimum`, is only for information.

Bad:
    {%- for tool in tools %}{{ tool.function.name }}: {{ tool.function.description }} {% endfor %}

Good:
    {{- tools | tojson }}
"""

from collections.abc import Iterator

from rolecall.checks import schemas
from rolecall.checks.agent_probes import SCHEMAS
from rolecall.checks.rules import Found, Trial, quoted

# A template that loses one of these loses the subject for the same reason.
_FOLLOWS_FROM = {
    "oneOf": ["anyOf"],
    "allOf": ["$ref"],
    "const": ["enum"],
    "empty default": ["default"],
    **{f"nested {each}": [each, "nested parameter"] for each in ("type", "description", "required", "enum")},
}


def check(trial: Trial) -> Iterator[Found]:
    lost: dict[str, Found] = {}
    for outcome in filter(None, map(trial.outcome, SCHEMAS)) if "tool" in trial.written_kinds else ():
        for subject, _, steps, _ in schemas.losses(trial, outcome, lost):
            lost[subject] = Found(
                "info" if subject == "limit" else "warning",
                subject,
                f"The template leaves {quoted('.'.join(map(str, steps)))} out of a tool's parameters.",
                "Write whatever the template has no syntax for with `| tojson`.",
                outcome,
            )
            if subject == "parameter":
                yield lost[subject]
                return
    yield from (
        found for subject, found in lost.items() if lost.keys().isdisjoint(_FOLLOWS_FROM.get(subject, ()))
    )
