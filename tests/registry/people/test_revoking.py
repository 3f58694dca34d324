"""What a person loses with their account or their role does not come back with it."""

import pytest

from registry.models import User
from registry.people.operations import invitations, passwords, people, tokens


@pytest.fixture
def second(django_user_model):
    return django_user_model.objects.create_user("second", "second@example.com", "a password", role="admin")


@pytest.mark.parametrize("by_this_release", [True, False])
def test_reactivation_revives_only_tokens(admin, second, author, by_this_release):
    others = passwords.issue_reset_key(admin, None), invitations.invite(admin, "viewer")[1]
    resets = [passwords.issue_reset_key(second, admin), passwords.issue_reset_key(author, second)]
    resets += [key for _, key in passwords.request_reset_keys(second.email)]
    invitation, token = invitations.invite(second, "admin")[1], tokens.create_token(second, "ci", "write")
    assert all([*map(passwords.owner_of, resets), invitations.find(invitation), tokens.authenticate(token)])
    if by_this_release:
        people.set_active(second, False, admin)
        assert not any(map(passwords.owner_of, resets))
    else:
        User.objects.filter(pk=second.pk).update(is_active=False)
    people.set_active(second, True, admin)
    assert not any([*map(passwords.owner_of, resets), invitations.find(invitation)])
    assert tokens.authenticate(token)
    assert all([passwords.owner_of(others[0]), invitations.find(others[1])])
    assert [passwords.owner_of(passwords.issue_reset_key(each, admin)) for each in (second, author)] == [
        second,
        author,
    ]


def test_a_demoted_admins_links_are_no_way_back_in(admin, second):
    reset, invitation = passwords.issue_reset_key(admin, second), invitations.invite(second, "admin")[1]
    token = tokens.create_token(second, "fleet")
    for role in ("reviewer", "admin"):
        people.set_role(second, role, admin)
        assert (passwords.owner_of(reset), invitations.find(invitation)) == (None, None)
    assert tokens.authenticate(token)
