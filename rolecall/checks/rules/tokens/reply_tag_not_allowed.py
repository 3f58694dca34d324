"""A reasoning or tool-call tag is neutralized in replies.

The model wrote it as one token. Sent back as history, or used for training, it turns into several
pieces of ordinary text.

Bad:
    added_tokens = ["<think>"]
    allow = {}

Good:
    added_tokens = ["<think>"]
    allow = {"assistant": ["<think>"]}
"""

from collections.abc import Iterator

from rolecall.checks.probing import Probe
from rolecall.checks.rules import Fix, Found, Passage, Trial, quoted
from rolecall.checks.selection import built_in
from rolecall.template import control


def check(trial: Trial) -> Iterator[Found]:
    template = trial.template
    allowed = template.allow.get("assistant", ())
    usual = control.defaults_of(template)
    for tag in usual.reply_tags:
        if (
            tag not in allowed
            and "assistant" in template.roles
            and trial.vocabulary.id_of(tag) in template.control_ids
        ):
            outcome = trial.prober.run(_reply_with(tag))
            found = outcome.encoding.neutralized if outcome.encoding else []
            allow = {role: list(tags) for role, tags in template.allow.items()} | {
                "assistant": [*allowed, tag]
            }
            yield Found(
                "warning",
                tag,
                f"{quoted(tag)} in a reply is encoded as ordinary text.",
                "Allow it for the assistant.",
                Passage(outcome, (found[0].start, found[0].end)) if found else outcome,
                fix=Fix(label="Allow it in replies", changes={"allow": allow}),
            )


def _reply_with(tag: str) -> Probe:
    probe = built_in("ends with a reply")
    question, reply = probe.conversation.messages
    return probe.changed(messages=[question, {**reply, "content": f"{tag}{reply['content']}"}])
