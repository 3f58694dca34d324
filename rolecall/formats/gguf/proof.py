"""What llama-server makes of an export, worked out on the probes."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from rolecall.checks.findings import quoted
from rolecall.conversation import Conversation
from rolecall.formats import serving
from rolecall.formats.export import Step
from rolecall.formats.gguf import pipeline, sources, stops
from rolecall.formats.gguf.plan import Plan
from rolecall.formats.proof import Proof, encoding_of
from rolecall.io.alignment import trimmed
from rolecall.io.wording import listed
from rolecall.probes import NOW, PROBES
from rolecall.requests import llama_cpp, rewriting
from rolecall.template import Template
from rolecall.tokens import pipelines
from rolecall.tokens.snapshot import Snapshot

_NFC = Step("llama.cpp does not normalize Unicode, and this tokenizer does. Send text in the form NFC.")


def prove(plan: Plan, tokenizer: Snapshot) -> Proof:
    """`tokenizer` is the one that llama.cpp will have."""
    server = _server(plan, tokenizer)
    sent = {name: PROBES[name] for name in plan.expected if llama_cpp.is_accepted(PROBES[name])}
    found = {name: _ids(server, probe) for name, probe in sent.items() if not _spells_a_stop(plan, probe)}
    differing = [name for name, ids in found.items() if ids != plan.expected[name]]
    unnormalized = [name for name in differing if _is_only_nfc(plan.template, server, sent[name])]
    lost = [name for name in differing if name not in unnormalized]
    rewritings = llama_cpp.rewritings(plan.source)
    received = {name: rewriting.received(sent[name], rewritings) for name in found}
    rewritten = [name for name, ids in found.items() if _ids(server, received[name]) != ids]
    causes = serving.rewritings_behind(rewritten, rewritings, partial(_ids, server))
    losses = [*_lost_prompts(plan, lost, found), *_lost_stops(plan)]
    notes = [*[_NFC] * bool(unnormalized), *_notes(plan, rewritten, causes)]
    return Proof([name for name in found if name not in (*differing, *rewritten)], losses, notes)


def converted_tokenizer(template: Template, model_name: str) -> Snapshot:
    """The tokenizer after a sound conversion: a GGUF has no normalizer, and no options for added tokens."""
    built = json.loads(template.snapshot.read())
    built["added_tokens"] = [
        pipelines.added_token(
            t["id"], t["content"], t["special"], pipeline.strips_after(model_name, t["content"])
        )
        for t in built["added_tokens"]
    ]
    splitter = built.get("pre_tokenizer") or {}
    if splitter.get("type") == "Metaspace" and built["model"]["type"] == "BPE":
        has_prefix = splitter.get("prepend_scheme") != "never"
        built |= {"pre_tokenizer": None, "normalizer": pipelines.spaces_normalizer(has_prefix)}
    elif (built.get("decoder") or {}).get("type") == "ByteLevel":
        built["normalizer"] = None
    is_same = built == json.loads(template.snapshot.read())
    return template.snapshot if is_same else Snapshot.of(json.dumps(built).encode())


def tokens_named(template: Template, ids: Iterable[int]) -> str:
    return listed([f"{quoted(template.vocabulary.text(i))} ({i})" for i in ids])


def _server(plan: Plan, tokenizer: Snapshot) -> Template:
    dates = dict(zip(sources.DATES, (f"{NOW:%d %b %Y}", f"{NOW:%b %d %Y}"), strict=True))
    return dataclasses.replace(
        plan.template,
        sources={"default": plan.written(plan.source)},
        snapshots={plan.template.loader: tokenizer},
        special_tokens=plan.special_tokens,
        variables={"enable_thinking": True, **dates, **plan.variables},
        control_ids=(),
        allow={},
    )


def _ids(server: Template, probe: Conversation) -> list[int] | None:
    encoding = encoding_of(server, probe)
    return None if encoding is None else encoding.ids


def _is_only_nfc(template: Template, server: Template, probe: Conversation) -> bool:
    normalizer = template.vocabulary.tokenizer.normalizer
    if _ids(server, probe) is None or not normalizer or "NFC" not in repr(normalizer):
        return False
    text = normalizer.normalize_str(server.render_conversation(probe).text)
    return server.encode_text(text).ids == _ids(template, probe)


def _spells_a_stop(plan: Plan, probe: Conversation) -> bool:
    """llama.cpp makes control tokens of these, and every server parses control tokens in a user's text."""
    vocabulary, text = plan.template.vocabulary, json.dumps(probe.messages, ensure_ascii=False)
    return any(i not in vocabulary.added and (vocabulary.text(i) or "") in text for i in _extra_stops(plan))


def _lost_prompts(plan: Plan, names: list[str], found: Mapping[str, list[int] | None]) -> Iterator[str]:
    if not names:
        return
    ours, theirs = plan.expected[names[0]], found[names[0]] or []
    at = trimmed(ours, theirs).old.start
    yield (
        f"llama-server gives other tokens for {len(names)} of {len(found)} probes. From token {at} of "
        f"“{names[0]}” it has {tokens_named(plan.template, theirs[at : at + 3]) or 'nothing'}, "
        f"where this version has {tokens_named(plan.template, ours[at : at + 3]) or 'nothing'}."
    )


def harmless_stops(plan: Plan) -> list[int]:
    """Tokens that llama.cpp ends a reply at by their name, whatever its flags, and that no reply holds."""
    return [i for i in _extra_stops(plan) if not _is_in_replies(plan, i)]


def _lost_stops(plan: Plan) -> Iterator[str]:
    if missing := [i for i in plan.wanted if i not in plan.stop_ids]:
        yield (
            f"llama-server will not stop at {tokens_named(plan.template, missing)}: it has only "
            f"{len(stops.KEYS)} keys for stop IDs, and never stops at some tokens."
        )
    if cutting := [i for i in _extra_stops(plan) if _is_in_replies(plan, i)]:
        yield f"llama-server always stops at {tokens_named(plan.template, cutting)}, which replies may hold."


def _extra_stops(plan: Plan) -> list[int]:
    return [i for i in plan.stop_ids if i not in plan.wanted]


def _is_in_replies(plan: Plan, token_id: int) -> bool:
    """Allowed in a reply, or ending one before any of the version's own stops does."""
    if plan.template.vocabulary.text(token_id) in plan.template.allow.get("assistant", ()):
        return True
    for asked, answered in (("single turn", "ends with a reply"), ("tools", "tool call")):
        reply = plan.expected.get(answered, [])[len(plan.expected.get(asked, [])) :]
        if next((i for i in reply if i in plan.stop_ids), None) == token_id:
            return True
    return False


def _notes(plan: Plan, rewritten: list[str], causes: str) -> Iterator[str]:
    template = plan.template
    if extra := harmless_stops(plan):
        yield f"llama.cpp also stops at {tokens_named(template, extra)}, which it knows by name."
    if not plan.wanted:
        yield "This version has no stop ID, and llama-server will still stop at the GGUF's EOS."
    if plan.keyed.keys() & stops.KEYS[3:]:
        yield Step(
            "Some stop IDs are carried in the keys for fill-in-the-middle tokens, so do not use `/infill`."
        )
    if None in plan.stop_strings.values():
        yield Step("A request's own `stop` replaces the stop strings of the command, so it must repeat them.")
    if template.vocabulary.leading_ids and not plan.adds_bos:
        yield "`add_bos_token` is off, as this version does not always write BOS. Raw completions get none."
    for name in sorted(plan.names_read.intersection(sources.DATES) - template.variables.keys()):
        yield f"The source unsets `{name}`, which the server fills with today's date. Requests cannot set it."
    if others := [quoted(name) for name in template.sources if name not in ("default", "tool_use")]:
        yield f"A request to llama-server cannot choose the sources {listed(others)}."
    if rewritten:
        probes = listed([f"“{name}”" for name in rewritten])
        yield f"llama-server rewrites requests: {causes}. That changes these probes: {probes}."
    yield Step(
        "llama.cpp has its own Jinja engine and tokenizer. Once the server is up, run `rolecall verify`."
    )
