"""Reading what the page posts: its state as a JSON body, in which no browser rewrites line ends."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from playground.basis import Basis
from playground.slow_work import BusyError
from playground.state import State
from playground.views.scopes import scope_of_request
from registry.base import render_throttle
from registry.base.errors import StaleError
from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.io.text import parse_json
from rolecall.render import output_cap


class UnusableError(RolecallError):
    """The template fails on every conversation. It is saved only when that is asked for again."""


def read_state(request: HttpRequest) -> State:
    try:
        return State.read(parse_json(request.body, "The request"))
    except RequestDataTooBig:
        raise limits.PLAYGROUND.error() from None


def usual_output_cap() -> AbstractContextManager[None]:
    limit = limits.PLAYGROUND
    refusal = f"The template adds more to its input than the playground's limit of {limit} ({limit.setting})."
    return output_cap.of(limit.value, refusal)


def basis_of(request: HttpRequest, find: Callable[..., Any] = scope_of_request, **address: Any) -> Any:
    """`rolecall play` has its own way to `find` it."""
    return find(request, **address)


def action[SomeBasis: Basis](
    answer: Callable[[SomeBasis, State, Any], dict[str, Any]],
) -> Callable[..., HttpResponse]:
    """A view that takes a state and answers in JSON. A refusal gives its reason."""

    @require_POST
    @wraps(answer)
    def view(request: HttpRequest, **address: Any) -> HttpResponse:
        scope = basis_of(request, **address)
        try:
            return JsonResponse(answer(scope, read_state(request), getattr(request, "user", None)))
        except UnusableError as error:
            return JsonResponse({"error": str(error), "unusable": True}, status=400)
        except BusyError:
            return JsonResponse({"busy": True})
        except render_throttle.ThrottledError as error:
            return JsonResponse({"error": str(error)}, status=429)
        except PermissionDenied as error:
            return JsonResponse({"error": str(error)}, status=403)
        except StaleError as error:
            return JsonResponse({"error": str(error), "stale": True}, status=409)
        except RolecallError as error:
            return JsonResponse({"error": str(error)}, status=400)

    return view
