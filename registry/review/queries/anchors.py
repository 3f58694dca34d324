"""Where a thread belongs now that its change may have other versions."""

import hashlib
import json
from functools import cache
from typing import NamedTuple

from registry.models import Change, Thread, Version
from registry.versions.queries import source_diff
from rolecall.comparison import Comparison, Group
from rolecall.tokens.excerpt import Excerpt


class Placed(NamedTuple):
    """`line` is in the change's base if the thread is `on_base`, and otherwise in its head."""

    thread: Thread
    line: int | None
    outdated: bool


def key_of(group: Group) -> str:
    """Names a token difference by what it replaces and where, whatever its example and line."""
    identity = [group.kind, group.where, _marked(group.before), _marked(group.after)]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]


def quote_of(group: Group) -> str:
    before, after = ("".join(_marked(side)) for side in (group.before, group.after))
    return f"{before!r} → {after!r} {group.where}" if before or after else group.where


def place(change: Change, diff: Comparison | None) -> list[Placed]:
    """The change's threads, with their comments. Without a `diff`, no difference counts as outdated."""
    threads = list(
        change.threads.select_related("resolved_by").prefetch_related("comments__author").order_by("pk")
    )
    versions = Version.objects.only("number", "sources").in_bulk({thread.version_id for thread in threads})
    keys = {key_of(group) for group in diff.groups} if diff else None

    @cache
    def kept_lines(version_id: int, on_base: bool, source: str) -> dict[int, int]:
        now = change.base if on_base else change.head
        return source_diff.kept_lines(versions[version_id].sources[source], now.sources.get(source, ""))

    placed = []
    for thread in threads:
        thread.version = versions[thread.version_id]
        if thread.line is None:
            is_gone = bool(thread.difference) and keys is not None and thread.difference not in keys
            placed.append(Placed(thread, None, is_gone))
        else:
            line = kept_lines(thread.version_id, thread.on_base, thread.source).get(thread.line)
            placed.append(Placed(thread, line, line is None))
    return placed


def _marked(excerpt: Excerpt | None) -> list[str]:
    return [token.text for token in excerpt.tokens if token.marked] if excerpt else []
