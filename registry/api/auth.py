from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from registry.models import ApiToken
from registry.operations import tokens


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        return tokens.authenticate(token.strip())


READERS = [BearerToken(), SessionAuth()]
