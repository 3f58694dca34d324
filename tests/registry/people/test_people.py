import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from registry.base.errors import OperationError
from registry.models import AuditEntry, Role, User
from registry.people.operations import invitations, passwords, people, tokens


def last_entry():
    return AuditEntry.objects.latest("pk")


def test_an_admin_changes_a_role(as_admin, viewer):
    assert Role.REVIEWER.meaning in as_admin.get(f"/people/{viewer.pk}/").text
    as_admin.post(f"/people/{viewer.pk}/role/", {"role": "author"})
    assert User.objects.get(pk=viewer.pk).role == "author"
    assert f"{last_entry().actor} {last_entry()}" == "admin changed viewer’s role from viewer to author"


def test_an_unknown_role_is_refused(as_admin, viewer):
    assert "A role is one of" in as_admin.post(f"/people/{viewer.pk}/role/", {"role": "x"}, follow=True).text


def test_deactivation_ends_sessions_for_good_and_tokens_until_reactivation(admin, author, signed_in, bearer):
    colleague = Client()
    colleague.force_login(admin)
    colleague.post(f"/people/{author.pk}/deactivate/")
    assert Client().get("/api/v1/templates", headers=bearer).status_code == 401
    colleague.post(f"/people/{author.pk}/reactivate/")
    assert Client().get("/api/v1/templates", headers=bearer).status_code == 200
    assert signed_in.get("/account/").status_code == 302


@pytest.mark.parametrize("deed", ["role", "deactivate"])
def test_the_only_active_admin_stays(as_admin, admin, outsider, deed):
    response = as_admin.post(f"/people/{admin.pk}/{deed}/", {"role": "viewer"}, follow=True)
    assert "admin is the only active admin" in response.text
    assert User.objects.get(pk=admin.pk).is_admin
    assert not AuditEntry.objects.exists()


def test_an_admin_steps_down_once_there_is_another(as_admin, admin, reviewer):
    people.set_role(reviewer, "admin", admin)
    assert as_admin.post(f"/people/{admin.pk}/role/", {"role": "viewer"}).url == "/account/"
    assert as_admin.get("/people/").status_code == 403


@pytest.mark.parametrize("each_other", [True, False])
def test_two_admins_leaving_at_once_leave_one(transactional_db, admin, reviewer, each_other):
    people.set_role(reviewer, "admin", admin)
    start = threading.Barrier(2)

    def deactivate(actor, other):
        person = User.objects.get(pk=other.pk if each_other else actor.pk)
        start.wait()
        try:
            people.set_active(person, False, actor)
        except PermissionDenied, OperationError:
            return "refused"
        finally:
            connection.close()
        return "done"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(deactivate, [admin, reviewer], [reviewer, admin])) == ["done", "refused"]
    assert User.objects.active(Role.ADMIN).count() == 1


def test_an_admin_who_just_lost_the_role_can_do_nothing(admin, reviewer, viewer):
    people.set_role(reviewer, "admin", admin)
    people.set_role(User.objects.get(pk=admin.pk), "viewer", reviewer)
    with pytest.raises(PermissionDenied):
        people.set_role(viewer, "admin", admin)


@pytest.mark.parametrize(
    "deed",
    [
        lambda actor, person: people.set_role(person, "admin", actor),
        lambda actor, person: people.set_active(person, False, actor),
        lambda actor, person: people.set_active(person, True, actor),
        lambda actor, person: invitations.invite(actor, "admin"),
        lambda actor, person: passwords.issue_reset_key(person, actor),
    ],
)
def test_neither_a_reviewer_nor_an_admins_token_manages_people(admin, reviewer, viewer, deed):
    for actor in (reviewer, tokens.authenticate(tokens.create_token(admin, "script", "write")).owner):
        with pytest.raises(PermissionDenied):
            deed(actor, viewer)


def test_the_entry_that_makes_review_possible_says_so(admin, author, viewer):
    def says_so(deed, *arguments):
        deed(*arguments)
        return last_entry().details.get("review_possible", False)

    assert not says_so(people.set_role, viewer, "author", admin)
    assert says_so(people.set_role, author, "reviewer", admin)
    assert not says_so(people.set_role, author, "admin", admin)
    assert not says_so(people.set_active, author, False, admin)
    assert says_so(people.set_active, author, True, admin)
    people.set_active(author, False, admin)
    assert says_so(invitations.accept, invitations.invite(admin, "reviewer")[0], "second", None)
    assert last_entry().details["person"] == "second"
    assert not says_so(invitations.accept, invitations.invite(admin, "reviewer")[0], "third", None)


@pytest.mark.parametrize("path", ["/people/", "/tokens/?of=everybody", "/audit/"])
def test_a_list_takes_as_many_queries_however_long(as_admin, admin, path):
    def queries_after_adding(names):
        for name in names:
            tokens.create_token(invitations.accept(invitations.invite(admin, "author")[0], name, None), name)
            invitations.invite(admin, "viewer")
        with CaptureQueriesContext(connection) as queries:
            assert names[-1] in as_admin.get(path).text
        return len(queries)

    assert queries_after_adding(["first"]) == queries_after_adding(["second", "third", "fourth"])


def test_the_account_page_saves_the_email_settings(signed_in, author):
    signed_in.post("/account/", {"email": " author@example.com "})
    assert User.objects.values_list("email", "wants_email").get() == ("author@example.com", False)
    assert last_entry().action == "account.email_changed"


@pytest.mark.parametrize("email", ['"><script>', "a@example.com\r\nBcc: b@example.com", "a\0@example.com"])
def test_a_bad_address_is_refused_and_stays_text(signed_in, email):
    page = signed_in.post("/account/", {"email": email}).text
    assert 'role="alert"' in page
    assert '"><script>' not in page
    assert User.objects.get().email == ""


def test_the_menu_offers_people_to_admins_alone(client, admin, reviewer):
    for user in (admin, reviewer):
        client.force_login(user)
        assert ('href="/people/"' in client.get("/account/").text) == (user == admin)
    assert "Only an admin can do this, and your role is reviewer." in client.get("/people/").text
