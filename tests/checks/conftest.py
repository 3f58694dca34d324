import pytest

import rolecall
from rolecall.checks import catalog


@pytest.fixture(scope="module")
def sound(smollm):
    return smollm.replace(template=catalog.sound_source())


@pytest.fixture(scope="module")
def new(sound):
    """The findings that an edit of the sound template brings."""
    before = rolecall.check(sound)

    def check(old="", new="", cases=(), **changes):
        assert old in sound.source
        edited = sound.replace(template=sound.source.replace(old, new, 1), **changes)
        return rolecall.check(edited, cases).against(before).new

    return check
