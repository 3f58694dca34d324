from django.urls import path

from registry.base.converters import NAME
from registry.servers.pages import exports, servers

_SERVER = "servers/<int:server_id>"
_EXPORT = f"templates/{NAME}/versions/<int:number>/export"

urlpatterns = [
    path(f"{_EXPORT}/", exports.export_page, name="export"),
    path(f"{_EXPORT}/contents/", exports.export_contents, name="export-contents"),
    path("servers/", servers.server_list, name="servers"),
    path("servers/new/", servers.server_form, name="register-server"),
    path(f"{_SERVER}/", servers.server_page, name="server"),
    path(f"{_SERVER}/edit/", servers.server_form, name="edit-server"),
    path(f"{_SERVER}/remove/", servers.remove, name="remove-server"),
    path(f"{_SERVER}/runs/<int:run_id>/", servers.server_page, name="verification"),
    path(f"{_SERVER}/verify/", servers.verify, name="verify-server"),
]
