"""Sending the emails of notifications."""

import logging
import smtplib
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.urls import reverse

from registry.activity.operations import notifications, outbox
from registry.activity.queries.notices import notice_of
from registry.models.notifications import Email

logger = logging.getLogger(__name__)


def send_next() -> bool:
    """Send the oldest that is due, and queue the task again if more are. False if there was none to take."""
    rows = Email.objects.select_related("notification__user", "notification__entry")
    if not (lease := outbox.Lease.claim_oldest(rows)):
        return False
    with lease.renewed():
        if notifications.is_emailed(lease.row.notification.user):
            _send(lease)
        else:
            lease.give_up()
    outbox.announce(outbox.due(rows), notifications.SEND_EMAILS)
    return True


def _send(lease: outbox.Lease[Email]) -> None:
    email = lease.row
    try:
        _message(email).send()
    except (OSError, ValueError) as error:  # smtplib raises OSErrors, and a bad address a ValueError.
        logger.warning("Try %s of an email to %s failed: %r", email.tries, email.notification.user, error)
        if _is_final(error):
            lease.give_up()
        else:
            lease.retry_later()
    else:
        lease.succeed()


def _is_final(error: Exception) -> bool:
    """Only a bad recipient ends the retries. A refused password can be fixed before the next one."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    return not isinstance(error, OSError)


def _message(email: Email) -> EmailMessage:
    notification, base = email.notification, settings.ROLECALL_LINK_BASE
    notice = notice_of(notification)
    paragraphs = [
        _one_line(notice.sentence),
        _one_line(notice.subject),
        notice.excerpt and f"> {notice.excerpt}",
        base + notification.get_absolute_url(),
        f"-- \nStop these emails at {base}{reverse('registry:account')}",
    ]
    body = "\n\n".join(filter(None, paragraphs)) + "\n"
    # Mail programs would decode a title that spells an encoded word, newlines and all.
    subject = f"[Rolecall] {_one_line(notice.subject)}".replace("=?", "= ?")
    return EmailMessage(subject, body, to=[notification.user.email], headers=_headers(email))


def _headers(email: Email) -> dict[str, str]:
    """The same Message-ID on each try lets a mailbox drop a repeat."""
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2].encode("idna").decode()
    return {
        "Message-ID": f"<notification.{email.notification_id}.{email.created_at:%Y%m%d%H%M%S%f}@{domain}>",
        "Auto-Submitted": "auto-generated",
    }


def _one_line(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
