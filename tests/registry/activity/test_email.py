import ssl
import traceback

import pytest
from aiosmtpd.smtp import AuthResult
from django.core.mail import send_mail
from django.utils import timezone

from registry.activity.operations import notifications
from registry.models import User
from registry.models.notifications import Email
from registry.review.operations import threads
from rolecall import FieldError
from rolecall.site import mail
from tests.registry.activity.servers import Mailbox, self_signed
from tests.workers.inline import send_emails


@pytest.fixture
def use(monkeypatch, settings):
    def configure(url):
        monkeypatch.setenv("ROLECALL_EMAIL_URL", url)
        monkeypatch.setenv("ROLECALL_URL", "https://rolecall.test/")
        monkeypatch.setenv("ROLECALL_EMAIL_FROM", "Rolecall <site@rolecall.test>")
        for name, value in mail.django_settings().items():
            setattr(settings, name, value)

    return configure


@pytest.fixture
def idle_mailbox(open_ports, author):
    author.email = "author@team.test"
    author.save()
    server = Mailbox()
    open_ports.add(server.port)
    yield server
    server.stop()


@pytest.fixture
def mailbox(idle_mailbox, use):
    use(idle_mailbox.url)
    return idle_mailbox.start()


@pytest.fixture
def comment(propose, viewer):
    return lambda title="A title", body="Hello": threads.on_change(propose(title), body, viewer)


def come_due():
    Email.objects.exclude(due_at=None).update(due_at=timezone.now())


def send():
    come_due()
    send_emails()


def test_a_worker_sends_plain_text_with_a_link_once(mailbox, comment, author):
    comment("Größe <b>", "<script>alert(1)</script>")
    assert mailbox.messages == []
    send()
    send()
    [message] = mailbox.messages
    assert (mailbox.recipients, message["From"]) == (["author@team.test"], "Rolecall <site@rolecall.test>")
    assert message["Subject"].strip().startswith("[Rolecall] smollm2-135m-instruct: Größe <b> (#")
    assert message.get_content_type() == "text/plain"
    lines = message.get_content().splitlines()
    assert {"viewer commented", "> <script>alert(1)</script>"} < set(lines)
    assert f"https://rolecall.test/notifications/{author.notifications.get().pk}/" in lines


@pytest.mark.parametrize("break_", ["\r\n", "\n\n", "\x85", "\u2028", "\x1c", " =?utf-8?q?=0D=0A?= "])
def test_no_name_reaches_the_headers(mailbox, comment, viewer, break_):
    text = f"a{break_}Bcc: thief@team.test"
    User.objects.filter(pk=viewer.pk).update(username=text)
    change = comment(body=text).change
    change.title = text
    change.save()
    send()
    [message] = mailbox.messages
    assert (mailbox.recipients, message["Bcc"]) == (["author@team.test"], None)
    assert "Bcc: thief@team.test" in message["Subject"]
    assert message["Subject"].isprintable()


@pytest.mark.parametrize("columns", [{"wants_email": False}, {"email": ""}, {"is_active": False}])
def test_nothing_goes_to_somebody_who_does_not_want_it(mailbox, comment, author, viewer, columns):
    thread = comment()
    User.objects.filter(pk=author.pk).update(**columns)
    threads.reply(thread, "Again", viewer)
    send()
    assert (Email.objects.count(), mailbox.messages) == (1, [])


def test_nothing_is_queued_without_a_mail_server(comment, author):
    User.objects.update(email="somebody@team.test")
    comment()
    assert (author.notifications.count(), Email.objects.count()) == (1, 0)


def test_an_outage_and_a_passing_refusal_are_retried_later(idle_mailbox, use, comment):
    use(idle_mailbox.url)
    idle_mailbox.start().stop()
    comment()
    send()
    assert Email.objects.get().due_at > timezone.now()
    idle_mailbox.start().refusals = ["451 Try later"]
    send()
    send()
    assert (len(idle_mailbox.messages), Email.objects.get().tries) == (1, 3)


def test_an_unknown_recipient_is_given_up_and_holds_up_nobody(mailbox, comment, viewer):
    mailbox.refusals = ["550 No such user"]
    threads.reply(comment(), "Again", viewer)
    send()
    assert [email.state for email in Email.objects.order_by("pk")] == ["failed", "sent"]


def test_an_email_outlives_the_broker(mailbox, comment, queued, broker_down):
    comment()
    come_due()
    notifications.sweep()
    assert queued() == []
    broker_down()
    notifications.sweep()
    notifications.sweep()
    assert queued() == [("workers.send_emails",)]


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
def test_it_signs_in_over_starttls(idle_mailbox, use, comment, tmp_path, monkeypatch):
    def authenticator(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"me@team.test", b"p/ss#"), handled=False)

    tls = self_signed(tmp_path / "mail.pem", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    idle_mailbox.start(
        tls_context=tls, require_starttls=True, auth_required=True, authenticator=authenticator
    )
    use(f"smtp+tls://me%40team.test:p%2Fss%23@127.0.0.1:{idle_mailbox.port}")
    comment()
    send()
    assert idle_mailbox.recipients == ["author@team.test"]


@pytest.mark.parametrize(("name", "is_trusted"), [("127.0.0.1", False), ("mail.test", True)])
def test_an_unknown_certificate_or_that_of_another_host_gets_no_mail(
    idle_mailbox, use, tmp_path, monkeypatch, name, is_trusted
):
    idle_mailbox.start(tls_context=self_signed(tmp_path / "mail.pem", name))
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    use(f"smtp+tls://127.0.0.1:{idle_mailbox.port}")
    with pytest.raises(ssl.SSLCertVerificationError):
        send_mail("Subject", "Body", None, ["author@team.test"])


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("smtp", (25, False, False)), ("SMTP+TLS", (587, True, False)), ("smtps", (465, False, True))],
)
def test_the_scheme_decides_the_port_and_tls(monkeypatch, scheme, expected):
    monkeypatch.setenv("ROLECALL_EMAIL_URL", f"{scheme}://mail.test/")
    found = mail.django_settings()["MAILERS"]["default"]["OPTIONS"]
    assert (found["port"], found["use_tls"], found["use_ssl"]) == expected


@pytest.mark.parametrize(
    "url",
    [
        *("me:hunter2@mail.test", "http://me:hunter2@mail.test", "smtp://me:hunter2", "smtp://me:hunter2@"),
        *("smtp://me:hunter2/x@mail.test", "smtp://me:hunter2#@mail.test", "smtp://me:[hunter2@mail.test"),
        *(
            "smtp://me:hunter2@mail.test:99999",
            "smtp://hunter2@mail.test",
            "smtp://me:hunter2@mail.test?tls=1",
        ),
    ],
)
def test_a_malformed_url_is_explained_without_its_password(monkeypatch, url):
    monkeypatch.setenv("ROLECALL_EMAIL_URL", url)
    with pytest.raises(FieldError, match="ROLECALL_EMAIL_URL must look like") as caught:
        mail.django_settings()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_malformed_sender_is_explained(monkeypatch):
    monkeypatch.setenv("ROLECALL_EMAIL_URL", "smtp://mail.test")
    monkeypatch.setenv("ROLECALL_EMAIL_FROM", "Rolecall")
    with pytest.raises(FieldError, match="ROLECALL_EMAIL_FROM"):
        mail.django_settings()
