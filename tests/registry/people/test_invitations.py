import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.utils import timezone

from registry.models import AuditEntry, Invitation, User
from registry.people.operations import invitations, people
from tests.site.processes import free_port
from tests.site_fixtures import PASSWORD

FORM = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def invite(admin):
    client = Client()
    client.force_login(admin)
    return lambda **form: client.post("/people/", {"role": "author"} | form)


@pytest.fixture
def link(invite):
    return invite().context["link"]


def test_a_link_makes_one_account_with_its_role(client, link):
    assert "Your role is author" in client.post(link, FORM | {"role": "admin"}, follow=True).text
    assert Client().post(link, FORM | {"username": "another"}).status_code == 410
    with pytest.raises(PermissionDenied):
        invitations.accept(Invitation.objects.get(), "another", PASSWORD)
    assert dict(User.objects.values_list("username", "role")) == {"admin": "admin", "newcomer": "author"}


def test_no_secret_is_stored(client, link):
    client.post(link, FORM)
    stored = repr([*Invitation.objects.values(), *AuditEntry.objects.values()])
    assert link.split("/")[-2] not in stored
    assert PASSWORD not in stored
    actions = AuditEntry.objects.order_by("pk").values_list("action", flat=True)
    assert list(actions) == ["invitation.created", "invitation.accepted", "account.signed_in"]


def test_an_expired_link_makes_nothing(client, link):
    Invitation.objects.update(expires_at=timezone.now())
    assert client.post(link, FORM).status_code == 410


def test_a_revoked_link_makes_nothing(client, link, admin):
    client.force_login(admin)
    client.post(f"/invitations/{Invitation.objects.get().pk}/revoke/")
    assert Client().post(link, FORM).status_code == 410


def test_a_former_admins_link_makes_nothing(client, link, admin, reviewer):
    people.set_role(reviewer, "admin", admin)
    people.set_active(admin, False, reviewer)
    assert client.post(link, FORM).status_code == 410


@pytest.mark.parametrize(
    "mistake",
    [{"username": "ADMIN"}, {"username": "ÉDITEUR"}, {"username": "<b>"}, {"password2": "x"}, {"email": "x"}],
)
def test_a_mistake_does_not_use_the_link_up(client, link, mistake):
    User.objects.create_user("éditeur")
    assert "field-error" in client.post(link, FORM | mistake).text
    assert client.post(link, FORM).status_code == 302


def test_a_refused_invitation_keeps_what_was_typed(invite):
    page = invite(email="<nobody>").text
    assert 'value="&lt;nobody&gt;"' in page
    assert 'value="author" required checked' in page
    assert not Invitation.objects.exists()


def test_the_link_is_emailed_when_the_site_sends_email(invite, settings, mailoutbox):
    assert "Pass it on yourself" in invite(email="new@example.com").text
    settings.ROLECALL_SENDS_EMAIL, settings.ROLECALL_URL = True, "https://rolecall.example.com"
    link = invite(email="new@example.com").context["link"]
    [mail] = mailoutbox
    assert mail.to == ["new@example.com"]
    assert link.startswith("https://rolecall.example.com/join/")
    assert link in mail.body


def test_the_admin_is_told_when_the_mail_server_is_down(invite, settings, client):
    settings.ROLECALL_SENDS_EMAIL = True
    nowhere = {"host": "127.0.0.1", "port": free_port()}
    settings.MAILERS = {
        "default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": nowhere}
    }
    response = invite(email="new@example.com")
    assert "could not be sent" in response.text
    assert client.get(response.context["link"]).status_code == 200
