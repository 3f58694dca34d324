"""What the parser makes of a finished draft, and whether its calls fit their tools."""

import json
from collections.abc import Sequence
from typing import Any

from rolecall.conversation import functions_called
from rolecall.replies.tools import Tools
from rolecall.runs.models.generator import OpenReply
from rolecall.runs.models.model import Call, Parsed, Problem
from rolecall.runs.models.prompts import shortened
from rolecall.runs.models.schemas import Fit, Schemas
from rolecall.template import Template


def parsed(draft: OpenReply, template: Template, tools: Sequence[Any] | None, schemas: Schemas) -> Parsed:
    reply, offered = template.parse(draft.ids, draft.prompt, tools), Tools(tools)
    problems = [
        Problem(kind=kind, message=shortened(message), text=shortened(reply.text[start:end]))
        for kind, message, start, end in reply.problems
        # Generating ended at the stop, so this can only be the rest of a token that held a stop string.
        if kind != "text-after-stop"
    ]
    calls = [
        _call(each["name"], each["arguments"], offered, schemas) for each in functions_called(reply.message)
    ]
    return Parsed(problems=tuple(problems), calls=tuple(calls))


def _call(name: str, arguments: dict[str, Any], tools: Tools, schemas: Schemas) -> Call:
    if not tools.are_given:
        fit = Fit(None, "The prompt has no tools.")
    elif tools.lacks(name):
        fit = Fit(False, "The prompt has no tool of this name.")
    else:
        fit = schemas.fit(tools.schemas[name], arguments)
    written = json.dumps(arguments, ensure_ascii=False)
    return Call(name=shortened(name), arguments=shortened(written), fits=fit.fits, why=shortened(fit.why))
