"""What several views need from a request."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from registry.base import links
from registry.models import User
from rolecall.errors import RolecallError


def user_of(request: HttpRequest) -> User:
    """The middleware has already turned visitors away."""
    return cast(User, request.user)


def page_of(
    request: HttpRequest, rows: QuerySet[Any] | Sequence[Any], size: int, parameter: str = "page"
) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get(parameter))


def typed_number(text: str) -> int:
    """Text that is no number gives -1, which the operation then refuses as out of range."""
    try:
        return int(text)
    except ValueError:
        return -1


@contextmanager
def showing_refusal(request: HttpRequest) -> Iterator[None]:
    """A refusal ends the block, and is shown as a message on the next page."""
    try:
        yield
    except RolecallError as error:
        messages.error(request, str(error))


def curl_command(request: HttpRequest, name: str, query: str, token: str = "$ROLECALL_TOKEN") -> str:
    url = links.absolute(request, reverse("api:bundle", args=[name]))
    return f'curl -H "Authorization: Bearer {token}" \\\n  "{url}?{query}"'
