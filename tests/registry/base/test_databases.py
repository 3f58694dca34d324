"""Where SQLite and PostgreSQL would differ. Each test runs on both."""

import pytest
from django.conf import settings
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection

from registry.activity.queries import mentions
from registry.base.errors import NameTakenError
from registry.models import Run, Template, User, Version
from registry.people.operations import invitations
from registry.review.queries import change_search
from registry.versions.operations import cases
from rolecall import Conversation
from rolecall.site.celery import app
from tests.settings import IS_COMPANY
from tests.site_fixtures import PASSWORD

CHAT = [{"role": "user", "content": "Hi"}]


def test_the_switch_chooses_the_database_the_broker_and_the_storage(db):
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        found = (
            connection.vendor,
            broker.transport.driver_type,
            isinstance(default_storage, FileSystemStorage),
        )
    assert found == (("postgresql", "redis", False) if IS_COMPANY else ("sqlite", "filesystem", True))


@pytest.mark.parametrize("text", ["auth\0or", "author\ud83d"], ids=ascii)
def test_text_that_cannot_be_stored_matches_nothing(author, text):
    for lookup in ("exact", "iexact", "contains", "icontains", "startswith"):
        assert not User.objects.filter(**{f"username__{lookup}": text})
        assert list(User.objects.exclude(**{f"username__{lookup}": text})) == [author]
        assert not Run.objects.filter(**{f"subject__{lookup}": text})


def test_a_session_cookie_with_a_nul_is_a_visitor(client, db):
    cookie = f'{settings.SESSION_COOKIE_NAME}="abcdefgh\\000"'
    assert client.get("/templates/", headers={"Cookie": cookie}).url.startswith("/accounts/login/")


def test_letter_case_is_ignored_in_every_alphabet(propose, client):
    person = User.objects.create_user("Élodie", password=PASSWORD, role="author")
    change = propose("Überarbeitung: 100% ПРИВЕТ", by=person)

    def found(**filters):
        return list(change_search.changes(change_search.Filters(**filters)))

    assert found(text="über") == found(text="0% привет") == found(author="éLODIE") == [change]
    assert found(text="uber") == found(text="%%") == found(text="_") == found(author="Élod") == []
    assert mentions.mentioned("Thanks, @élodie.") == {person.pk}
    assert client.post("/accounts/login/", {"login": "élodie", "password": PASSWORD}).status_code == 302


def test_no_two_usernames_share_their_capitals(admin):
    """Otherwise signing in as either finds two accounts."""
    invitation, _ = invitations.invite(admin, "viewer")
    with pytest.raises(NameTakenError):
        invitations.accept(invitation, "adm\N{LATIN SMALL LETTER DOTLESS I}n", PASSWORD)


def test_cases_are_checked_in_one_order_whatever_the_collation(template, author):
    for name in ("b", "É", "a b", "Z", "ab"):
        cases.save_case(template, name, Conversation(CHAT), author)
    assert [case.name for case in Template.objects.get().to_cases()] == ["Z", "a b", "ab", "b", "É"]


def test_a_case_and_a_version_keep_numbers_key_order_and_nul(edit, template, author):
    value = {"bb": 1.0, "a": 1e15, "c": -0.0, "\0": 2**53 - 1}
    saved = edit(template="{{ z }}{{ messages[0].content }}{{ y }}", variables={"z": value})
    conversation = Conversation([{"role": "user", "content": "a\0b"}], variables={"y": value})
    cases.save_case(template, "odd", conversation, author, pin_to=saved)
    stored, (case,) = Version.objects.get(pk=saved.pk).to_template(), template.to_cases()
    encoding = stored.encode_conversation(case.conversation)
    assert (encoding.text, encoding.ids) == (f"{value}a\0b{value}", case.ids)
    assert stored.digest == saved.digest
