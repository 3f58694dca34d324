"""The source reads a variable that is nearly one that every renderer gives it.

Jinja treats an unknown name as empty, so the slip raises no error.

Bad:
    {%- if add_generation_promt %}

Good:
    {%- if add_generation_prompt %}
"""

from collections.abc import Iterator

from jinja2 import nodes

from rolecall.checks import variables
from rolecall.checks.rules import Found, Severity, Trial, quoted
from rolecall.render.syntax import find_all, spelling, tree_of


def check(trial: Trial) -> Iterator[Found]:
    for source in trial.template.sources.values():
        read = spelling(source).free_variables
        for name in sorted(read - trial.template.own_variables.keys()):
            if meant := variables.meant_by(name):
                line = min(node.lineno for node in find_all(tree_of(source), nodes.Name) if node.name == name)
                message = f"Nothing gives the template a variable named {quoted(name)}, so it is empty."
                severity: Severity = "warning" if meant in read else "error"
                yield Found(severity, name, message, f"Did you mean {quoted(meant)}?", line=line)
