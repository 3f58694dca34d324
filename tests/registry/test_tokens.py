import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client

from registry.models import ApiToken
from registry.operations.tokens import create_token, revoke_token


def status(headers):
    return Client().get("/api/v1/templates", headers=headers).status_code


def test_a_secret_is_shown_once_and_stored_as_a_hash(signed_in):
    response = signed_in.post("/tokens/", {"name": "<b>ci</b>"})
    secret = response.context["secret"]
    assert secret in response.text
    assert "no-store" in response["Cache-Control"]
    assert status({"Authorization": f"Bearer {secret}"}) == 200
    later = signed_in.get("/tokens/").text
    assert "&lt;b&gt;ci" in later
    assert secret not in later + repr(list(ApiToken.objects.values()))


def test_last_use_is_recorded(bearer):
    assert ApiToken.objects.get().last_used_at is None
    status(bearer)
    assert ApiToken.objects.get().last_used_at


def test_a_revoked_token_reads_nothing(signed_in, bearer):
    signed_in.post(f"/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert status(bearer) == 401


def test_a_deactivated_owners_token_reads_nothing(author, bearer):
    author.is_active = False
    author.save()
    assert status(bearer) == 401
    with pytest.raises(PermissionDenied):
        create_token(author, "another")


def test_a_token_is_its_owners_alone(client, reviewer, bearer):
    token = ApiToken.objects.get()
    client.force_login(reviewer)
    assert token.hint not in client.get("/tokens/").text
    assert client.post(f"/tokens/{token.pk}/revoke/").status_code == 404
    with pytest.raises(PermissionDenied):
        revoke_token(token, reviewer)
    assert status(bearer) == 200


@pytest.mark.parametrize("name", [" ", "a\0", "x" * 101])
def test_a_bad_name_makes_no_token(signed_in, name):
    assert 'role="alert"' in signed_in.post("/tokens/", {"name": name}).text
    assert not ApiToken.objects.exists()
