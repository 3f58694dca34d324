"""The Reply card: a reply that a worker generates for the conversation, or one that a server logged."""

import json
from typing import Any

from django.template.loader import render_to_string

from playground.parsed_reply import parsed_reply
from playground.scope import Scope
from playground.spelling import spell_inline
from playground.state import State
from playground.views.actions import asked
from playground.views.body import action
from registry.base import permissions
from registry.base.errors import OperationError
from registry.model_runs.operations import generations
from registry.models import Run, User
from registry.runs.operations import runs
from registry.runs.queries import worker_status
from rolecall import Conversation
from rolecall.runs.models import Reply


@action
def generate(scope: Scope, state: State, user: User) -> dict[str, Any]:
    permissions.require_author(user)
    content, conversation = asked(scope, state)
    try:
        run = generations.start(scope.version, content, conversation, state.generation.max_tokens, user)
    except generations.NoWeightsError as error:
        return _shown(scope, no_weights=error)
    except generations.NoWorkerError as error:
        return _shown(scope, no_worker=error)
    return _progress(scope, run)


@action
def reply(scope: Scope, state: State, user: User) -> dict[str, Any]:
    return _progress(scope, _own_run(state, user))


@action
def cancel(scope: Scope, state: State, user: User) -> dict[str, Any]:
    runs.cancel(_own_run(state, user), user)
    return {}


def _own_run(state: State, user: User) -> Run:
    permissions.require_author(user)
    if run := generations.own(user).filter(pk=state.generation.run).first():
        return run
    raise OperationError("That reply is no longer kept. Generate it again.")


def _progress(scope: Scope, run: Run) -> dict[str, Any]:
    if not run.finished:
        busy = not run.lease and Run.objects.filter(kind=Run.Kind.MODEL, state=Run.State.RUNNING).exists()
        return _shown(scope, run=run, no_worker=worker_status.why_waiting(run), busy=busy) | {"run": run.pk}
    result = generations.result_of(run)
    if result is None:
        return _shown(scope, run=run)
    written = result.reply
    if written.ending == "error":
        return _shown(scope, run=run, result=result)
    conversation = Conversation.as_written(run.arguments["conversation"])
    # The rest of a token that held a stop string is no part of the reply.
    given = written.text if written.ending == "stop-string" else list(written.ids)
    parsed, facts = parsed_reply(generations.content_of(run), conversation, given, written.stop is not None)
    is_plain = {kind for kind, _ in parsed["pieces"]} <= {"content", "format"}
    more = {"parsed": parsed, "is_plain": is_plain, "missed_stop": _missed_stop(written)}
    return _shown(scope, run=run, result=result, **more) | facts


def _missed_stop(reply: Reply) -> dict[str, str] | None:
    if reply.missed_stop is None or not reply.runs_on:
        return None
    text = next((token.text for token in reply.tokens if token.id == reply.missed_stop), reply.missed_stop)
    return {"json": json.dumps(reply.missed_stop), "text": spell_inline(str(text))}


def _shown(scope: Scope, **context: Any) -> dict[str, Any]:
    return {"html": render_to_string("playground/reply.html", context | {"template": scope.version.template})}
