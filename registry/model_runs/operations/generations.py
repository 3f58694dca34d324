"""The playground's Generate: one reply to one conversation, with edits that were never saved.

Such a run is its author's alone, is kept only briefly, and leaves nothing in the audit trail.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel

import rolecall
from registry.base import locks, permissions
from registry.base.errors import OperationError
from registry.model_runs.operations import model_runs, weights
from registry.models import ModelResult, Run, User, Version
from registry.runs.operations import runs
from registry.runs.operations.runs import Lease
from registry.runs.queries import worker_status
from registry.versions.operations import versions
from rolecall.runs.models import Reply

USUAL_TOKENS = 256
MOST_KEPT = 5
KEPT_FOR = timedelta(hours=1)


class NoWeightsError(OperationError):
    """The template names none."""


class NoWorkerError(OperationError):
    """Somebody is waiting for the reply, so a run that no worker can take is not started."""


class Generated(BaseModel):
    reply: Reply
    model: str
    device: str


def start(
    version: Version,
    content: rolecall.Template,
    conversation: rolecall.Conversation,
    max_tokens: int,
    author: User,
) -> Run:
    """`content` is the version as edited. The author's earlier run, if it is unfinished, is cancelled."""
    permissions.require_author(author)
    arguments = {"max_tokens": model_runs.reply_length(max_tokens), "weights": _weights(version)}
    content.render_conversation(conversation)
    arguments |= {"content": versions.unsaved_columns(content), "conversation": conversation.to_json()}
    with transaction.atomic():
        locks.advisory("generations")
        runs.stop(own(author))
        Run.objects.filter(pk__in=list(own(author).values_list("pk", flat=True)[MOST_KEPT - 1 :])).delete()
        _expired().delete()
        return runs.start(
            Run.Kind.GENERATE, f"{version.template} {version}", arguments, author, version=version
        )


@transaction.atomic
def expire() -> None:
    """For the scheduler. Each holds its conversation, which may be a row of a dataset."""
    locks.advisory("generations")
    _expired().delete()


def own(author: User) -> QuerySet[Run]:
    """The newest first."""
    return Run.objects.filter(kind=Run.Kind.GENERATE, author=author).order_by("-pk")


def content_of(run: Run) -> rolecall.Template:
    return Version(**run.arguments["content"]).to_template()


@transaction.atomic
def finish(lease: Lease, result: Generated) -> None:
    lease.succeed(lease.run.version, result.reply.why)
    ModelResult.objects.create(run=lease.run, content=result.model_dump(mode="json"))


def result_of(run: Run) -> Generated | None:
    stored = ModelResult.objects.filter(run=run).first()
    return Generated.model_validate(stored.content) if stored else None


def _expired() -> QuerySet[Run]:
    return Run.objects.filter(kind=Run.Kind.GENERATE, created_at__lt=timezone.now() - KEPT_FOR)


def _weights(version: Version) -> object:
    try:
        named = weights.argument_for(version.template)
    except OperationError as error:
        raise NoWeightsError(str(error)) from None
    if reason := worker_status.why_waiting(Run(kind=Run.Kind.GENERATE, arguments={"weights": named})):
        raise NoWorkerError(reason)
    return named
