"""Parsing what a template writes for a message gives that message, as far as the template wrote it."""

import pytest
from hypothesis import given, settings

from rolecall.replies.samples import reply
from tests.replies.messages import ANY, FIXED, misreading
from tests.replies.written import FAMILIES, in_bytes, sampled_for, template_of, writers
from tests.sampling import sampled


def is_told(template, message):
    """Whether the format says that it cannot read such a message."""
    unsupported = template.reply_format.unsupported
    return bool("text beside a call" in unsupported and message["content"] and "tool_calls" in message)


def test_nearly_every_template_is_read_back_and_the_rest_say_so():
    names, failing = writers(), set()
    for name in names:
        template = in_bytes(name)
        for message in FIXED.values():
            if wrong := misreading(template, message):
                assert is_told(template, message), f"{name}: {wrong}"
                failing.add(name)
        assert set(template.reply_format.unsupported) <= {"text beside a call"}, name
    assert len(names) > 100
    assert len(failing) <= 0.05 * len(names)


@pytest.mark.parametrize("name", sampled(writers(), 6))
def test_any_reply_is_read_back(name):
    template = in_bytes(name)

    @settings(max_examples=40)
    @given(ANY)
    def check(message):
        assert is_told(template, message) or misreading(template, message) is None

    check()


@pytest.mark.parametrize("name", FAMILIES)
def test_a_string_may_spell_any_marker_that_the_model_cannot_be_allowed(name):
    template = template_of(name)
    allowed = template.allow.get("assistant", ())
    markers = [
        text for each in template.control_ids if (text := template.vocabulary.text(each)) not in allowed
    ]
    text = f"Write {' or '.join(markers)} here."
    kept = 0
    for message in (reply(text), reply("Yes.", text), reply(calls=[{"note": text}, {"more": [text]}])):
        # A template may itself cut or respell a marker in a message.
        written = sampled_for(template, message)
        is_kept = bool(written) and text in template.decode(written.ids).replace("\\", "")
        assert not is_kept or misreading(template, message) is None
        kept += is_kept
    assert kept or "replace(" in template.source
