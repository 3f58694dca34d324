"""A notification in words, for the page, the email and the API alike. All of it is plain text."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.urls import reverse
from django.utils.text import Truncator

from registry.models import AuditEntry, Comment, Notification, Review
from rolecall.io.wording import counted

Kind = Notification.Kind

_EXCERPT = 300
_PHRASES: dict[str, str] = {
    Kind.REVIEW_REQUESTED: "asked you to review",
    Kind.MENTIONED: "mentioned you",
}


@dataclass(frozen=True)
class Notice:
    notification: Notification
    subject: str
    sentence: str
    excerpt: str
    path: str


def notice_of(notification: Notification) -> Notice:
    return notices_of([notification])[0]


def notices_of(notifications: Iterable[Notification]) -> list[Notice]:
    """In two more queries at most."""
    rows = list(notifications)
    bodies = {}
    for name, model in (("comment", Comment), ("review", Review)):
        ids = [row.entry.details[name] for row in rows if name in row.entry.details]
        bodies[name] = dict(model.objects.filter(pk__in=ids).values_list("pk", "body"))
    return [
        Notice(row, _subject(row), _sentence(row), _excerpt(row.entry, bodies), path_of(row)) for row in rows
    ]


def path_of(notification: Notification) -> str:
    """The place that it tells of."""
    entry, change = notification.entry, notification.entry.change
    if notification.kind == Kind.ROLLED_BACK:
        return reverse("registry:label", args=[entry.template, entry.details["label"]])
    if notification.kind == Kind.STOPPED_MATCHING:
        return reverse("registry:server", args=[entry.details["server"]])
    if change is None:
        return reverse("registry:changes")
    if len(notification.changes) == 1:
        comment = entry.details.get("comment")
        return change.get_absolute_url() + (f"#comment-{comment}" if comment else "")
    if change.batch_id and notification.kind != Kind.APPROVAL_VOIDED:
        return reverse("registry:batch", args=[change.batch_id])
    return f"{reverse('registry:changes')}?template={entry.template}"


def _subject(notification: Notification) -> str:
    entry = notification.entry
    if notification.kind == Kind.REVIEW_POSSIBLE:
        return "Your changes now need an approval"
    if notification.kind == Kind.STOPPED_MATCHING:
        return f"{entry.template}: the server {entry.details['name']} failed verification"
    if entry.change is None:
        return f"{entry.template}: {entry.details['label']} was rolled back"
    others = len(notification.changes) - 1
    more = f" and {counted(others, 'more change')}" if others > 0 else ""
    return f"{entry.template}: {entry.change.title} ({entry.change}){more}"


def _sentence(notification: Notification) -> str:
    entry = notification.entry
    if notification.kind == Kind.REVIEW_POSSIBLE:
        person = entry.details["person"]
        return f"{person} can now review, so you no longer release to a protected label alone"
    return f"{entry.actor or 'Rolecall'} {_PHRASES.get(notification.kind, entry.summary)}"


def _excerpt(entry: AuditEntry, bodies: dict[str, dict[int, str]]) -> str:
    text = next(
        (found.get(entry.details[name], "") for name, found in bodies.items() if name in entry.details), ""
    )
    if entry.change and entry.action in ("change.opened", "change.reworded", "change.review_requested"):
        text = entry.change.description
    if entry.action == "server.stopped_matching":
        text = entry.details["found"]
    return Truncator(" ".join(text.split())).chars(_EXCERPT)
