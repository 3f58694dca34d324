"""The steps of a server's verification."""

import contextlib
import json
import time
from typing import Any

import httpx

from registry.base import addresses, outbound
from registry.models import Server, Verification, Version
from registry.runs.operations.runs import Lease
from registry.servers.operations import verifications
from registry.servers.operations.verifications import Found, Outcome
from rolecall import bundle, servers
from rolecall.errors import RolecallError, ServerError
from rolecall.servers.connection import KeyRefusedError

# Long enough for Ollama to load a model.
ANSWER_SECONDS = 60
TOTAL_SECONDS = 300
# Ollama's customary key is "ollama". Hiding a word so short would garble the result, and give the key away.
_SHORTEST_SECRET = 8
_NO_ANSWER = (ServerError, addresses.AddressError, httpx.HTTPError)


def verify_server(lease: Lease) -> None:
    verification = Verification.objects.select_related("server", "version").filter(run=lease.run).first()
    if verification is None or (server := verification.server) is None:
        lease.fail("withdrawn", "The server was edited or removed.")
        return
    lease.report(f"Sending the test vectors of {verification.version}", 0.1)
    with outbound.client(allow_private=server.allow_private, seconds=ANSWER_SECONDS) as http:
        found = _find(lease, verification.version, _Visit(server, http))
    verifications.finish(lease, verification, found)


class _Visit:
    """All that one run asks a server, within one deadline."""

    def __init__(self, server: Server, http: httpx.Client) -> None:
        self.server, self._http, self._end = server, http, time.monotonic() + TOTAL_SECONDS

    def verify(self, version: Version) -> dict[str, Any]:
        result = servers.verify(
            version.to_template(),
            self.server.url,
            model=self.server.model or None,
            api_key=self.server.api_key or None,
            vectors=bundle.parse(version.bundle.document).vectors,
            http=self._http,
            seconds=max(self._end - time.monotonic(), 0.001),
        )
        return dict(json.loads(self.without_key(json.dumps(result.model_dump(mode="json")))))

    def without_key(self, text: str) -> str:
        """A server may say the key back, as plain text or in JSON."""
        key = self.server.api_key
        for spelling in (json.dumps(key)[1:-1], key) if len(key) >= _SHORTEST_SECRET else ():
            text = text.replace(spelling, "[the API key]")
        return text


def _find(lease: Lease, version: Version, visit: _Visit) -> Found:
    try:
        result = visit.verify(version)
    except _NO_ANSWER as error:
        outcome = Outcome.NEEDS_KEY if isinstance(error, KeyRefusedError) else Outcome.UNREACHABLE
        return Found(outcome, visit.without_key(str(error)))
    outcome = Outcome(result["verdict"])
    earlier, is_match = _earlier_without_difference(lease, version, result, visit)
    if earlier is None:
        return Found(outcome, result["summary"], version if outcome == Outcome.MATCHES else None, result)
    if outcome != Outcome.DIFFERS and not (is_match and earlier.sources != version.sources):
        summary = f"It may not be updated: no difference from {version} was found, and none from {earlier}."
        return Found(Outcome.NO_DIFFERENCE, summary, result=result, resembles=earlier)
    if is_match:
        summary = f"Not yet updated: it matches {earlier}, and should serve {version}."
        return Found(Outcome.OLDER, summary, earlier, result)
    summary = f"It differs from {version}, and may still be on {earlier}, from which no difference was found."
    return Found(Outcome.DIFFERS, summary, result=result, resembles=earlier)


def _earlier_without_difference(
    lease: Lease, version: Version, result: dict[str, Any], visit: _Visit
) -> tuple[Version | None, bool]:
    """The last such version that the label held, and whether the server was shown to match it."""
    for tried, earlier in enumerate(verifications.earlier_versions(version, visit.server.label)):
        if not _is_in_question(earlier, version, result):
            continue
        lease.report(f"Comparing it with {earlier} too", 0.5 + tried / 10)
        # The run has its answer about the label's version, and an old one may have nothing to compare.
        with contextlib.suppress(RolecallError, httpx.HTTPError):
            if (verdict := visit.verify(earlier)["verdict"]) != Outcome.DIFFERS:
                return earlier, verdict == Outcome.MATCHES
    return None, False


def _is_in_question(earlier: Version, version: Version, result: dict[str, Any]) -> bool:
    """It is not if both are the same to a server, or if the source and stops that it told settle it."""

    def differ_in(*names: str) -> bool:
        return any(getattr(earlier, name) != getattr(version, name) for name in names)

    untold = differ_in("snapshot_hash", "special_tokens", "variables")
    if result["verdict"] != Outcome.DIFFERS and result["has_same_source"] and differ_in("sources"):
        return False
    if result["verdict"] == Outcome.MATCHES:
        return untold
    return untold or differ_in("sources", "stop_ids", "stop_strings")
