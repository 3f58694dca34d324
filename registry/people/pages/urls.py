from django.urls import path

from registry.people.pages import account, joining, passwords, people, tokens

urlpatterns = [
    path("setup/<slug:key>/", joining.setup, name="setup"),
    path("join/<slug:key>/", joining.accept_invitation, name="invitation"),
    path("reset/", passwords.forgotten, name="forgotten-password"),
    path("reset/<slug:key>/", passwords.reset, name="reset-password"),
    path("account/", account.account, name="account"),
    path("tokens/", tokens.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", tokens.revoke, name="revoke"),
    path("people/", people.people_list, name="people"),
    path("people/<int:person_id>/", people.person_page, name="person"),
    path("people/<int:person_id>/role/", people.set_role, name="set-role"),
    path("people/<int:person_id>/deactivate/", people.set_active, {"active": False}, name="deactivate"),
    path("people/<int:person_id>/reactivate/", people.set_active, {"active": True}, name="reactivate"),
    path("people/<int:person_id>/reset-link/", people.make_reset_link, name="reset-link"),
    path("invitations/<int:invitation_id>/revoke/", people.revoke_invitation, name="revoke-invitation"),
]
