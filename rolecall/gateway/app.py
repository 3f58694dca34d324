"""The gateway's HTTP routes."""

import asyncio
import logging
import time
import traceback
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from rolecall import limits
from rolecall.gateway import access
from rolecall.gateway import request as requests
from rolecall.gateway.answers import Answer, headers_of, json_response
from rolecall.gateway.errors import ApiError
from rolecall.gateway.metrics import Metrics
from rolecall.gateway.recording import Recorder
from rolecall.gateway.routes import Route

_BODY_SECONDS = 60
_OPEN = ("/healthz", "/readyz")

logger = logging.getLogger(__package__)


class Gateway:
    def __init__(
        self,
        routes: Sequence[Route],
        keys: Sequence[str],
        session: aiohttp.ClientSession,
        recorder: Recorder | None,
    ) -> None:
        self._deadlines: set[asyncio.Timeout] = set()
        self._closes_at: float | None = None
        self._routes, self._session, self._recorder = routes, session, recorder
        self._keys, self._metrics, self._started = (
            [key.encode() for key in keys],
            Metrics(routes),
            int(time.time()),
        )

    def close_within(self, seconds: float) -> None:
        """Requests that are still in flight then end in an error."""
        self._closes_at = asyncio.get_running_loop().time() + seconds
        for deadline in self._deadlines:
            deadline.reschedule(self._closes_at)

    @asynccontextmanager
    async def _until_closed(self) -> AsyncIterator[None]:
        self._deadlines.add(deadline := asyncio.timeout_at(self._closes_at))
        try:
            async with deadline:
                yield
        except TimeoutError:
            raise ApiError(503, "stopping", "The gateway stopped before the reply's end.") from None
        finally:
            self._deadlines.remove(deadline)

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=int(limits.CONVERSATION.value))
        for prefix in ("/v1", ""):
            app.router.add_post(f"{prefix}/chat/completions", self._chat)
            app.router.add_get(f"{prefix}/models", self._models)
            app.router.add_get(f"{prefix}/models/{{name:.+}}", self._models)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/readyz", self._health)
        app.router.add_get("/metrics", self._prometheus)
        return app

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            if request.path not in _OPEN:
                access.check(request, self._keys)
            return await handler(request)
        except Exception as error:
            refusal = _explained(error)
            return json_response(refusal.to_json(), refusal.status)

    async def _health(self, request: web.Request) -> web.Response:
        """It is ready while it can serve any template, so one server's outage does not stop the others."""
        is_fine = request.path == "/healthz" or any(route.served and route.server for route in self._routes)
        return json_response({"status": "ok" if is_fine else "not ready"}, 200 if is_fine else 503)

    async def _prometheus(self, request: web.Request) -> web.Response:
        return web.Response(body=self._metrics.text(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _models(self, request: web.Request) -> web.Response:
        if "name" in request.match_info:
            return json_response(self._model(self._route(request.match_info["name"])))
        return json_response({"object": "list", "data": list(map(self._model, self._routes))})

    def _model(self, route: Route) -> dict[str, object]:
        served, server = route.served, route.server
        return {
            "id": route.plan.id,
            "object": "model",
            "created": self._started,
            "owned_by": "rolecall",
            "version": (served and served.version) or None,
            "digest": served and served.template.digest,
            "max_model_len": server and server.context,
            "ready": bool(served and server),
            "problems": list(route.problems.values()),
        }

    def _route(self, model: str | None) -> Route:
        """With one template, any name without a label means that one, so an app keeps its `model`."""
        routes = sorted(self._routes, key=lambda route: route.plan.label != "production")
        found = [route for route in routes if model in (route.plan.id, route.plan.name)]
        if not found and "@" not in (model or ""):
            found = [route for route in routes if route.server and route.server.model == model] or routes
        if len({route.plan.name for route in found}) != 1:
            names = ", ".join(route.plan.id for route in self._routes)
            raise ApiError(
                404, "model_not_found", f"There is no model {model!r:.100}. There are: {names}.", "model"
            )
        return found[0]

    async def _chat(self, http: web.Request) -> web.StreamResponse:
        body = await _body_of(http)
        arrived, request = time.monotonic(), requests.read(body)
        route = self._route(request.model)
        served, server = route.current()
        counts, answer = served.counts, None
        counts["requests"] += 1
        served.requests += 1
        try:
            async with self._until_closed(), served.workers.prompt(body) as (prompt, account):
                self._metrics.prompting.labels(route.plan.id).observe(time.monotonic() - arrived)
                answer = Answer(http, route.plan.id, request, prompt, served, server)
                response = await answer.give(self._session, account)
        except asyncio.CancelledError, ConnectionError:
            counts["cancelled"] += 1
            raise asyncio.CancelledError from None
        except Exception as error:
            refusal = _explained(error)
            _note_failure(refusal, route, counts)
            if answer and answer.stream is not None:
                return await answer.fail(refusal)
            return json_response(refusal.to_json(), refusal.status, headers_of(served))
        finally:
            served.requests -= 1
            if answer:
                self._count(answer, route, counts, arrived)
        if self._recorder:
            self._recorder.add(request, answer.whole())
        return response

    def _count(self, answer: Answer, route: Route, counts: Counter[str], arrived: float) -> None:
        for choice in answer.choices:
            counts.update(filter(None, (choice.finish, "unparsed" * choice.is_unparsed)))
        usage = answer.usage()
        counts.update(answer.counted or ())
        counts.update({name: usage[name] for name in ("prompt_tokens", "completion_tokens")})
        if answer.first_news_at:
            self._metrics.first_news.labels(route.plan.id).observe(answer.first_news_at - arrived)


async def _body_of(request: web.Request) -> bytes:
    if (request.content_length or 0) > limits.CONVERSATION.value:
        raise web.HTTPRequestEntityTooLarge(0, 0)
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.read()
    except TimeoutError:
        raise ApiError(408, "timeout", f"The body did not arrive within {_BODY_SECONDS} seconds.") from None
    except web.RequestPayloadError, ConnectionError:
        raise ApiError(
            400, "invalid_body", "The body is cut off, or not encoded as its headers say."
        ) from None


def _note_failure(error: ApiError, route: Route, counts: Counter[str]) -> None:
    counts["refused" if error.status < 500 else "failed"] += 1
    logger.log(
        logging.INFO if error.status < 500 else logging.WARNING,
        "%s: %s %s",
        route.plan.id,
        error.status,
        error.code,
    )
    if error.code in ("server_unreachable", "server_failed", "server_stalled"):
        route.doubt(is_gone=error.code == "server_unreachable")


def _explained(error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case web.HTTPRequestEntityTooLarge():
            return ApiError(413, "limit_exceeded", str(limits.CONVERSATION.error()))
        case web.HTTPException():
            return ApiError(
                error.status, "unknown_route", "It has POST /v1/chat/completions and GET /v1/models."
            )
    # Without the error's message, which may quote a conversation.
    logger.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return ApiError(500, "internal_error", "The gateway failed. Its log says where.")
