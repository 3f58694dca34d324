"""Hidden behaviour, and changed lines that were not tried, on the way to a release."""

import pytest

from registry.base.errors import OperationError
from registry.review.operations import reviews, waivers
from registry.review.queries.gate import Gate
from tests.registry.review.pages.reading import words

ON_A_WORD = "{% if 'refund' in messages[-1].content %}Refuse it.{% endif %}"
OUT_OF_REACH = "{% if messages | length < 0 %}<b>Never</b>{% endif %}"


def test_a_waiver_of_hidden_behaviour_covers_only_its_effect(propose, smollm, release, revise, read, author):
    change = propose(template=smollm.source + ON_A_WORD)
    with pytest.raises(OperationError, match="1 new error to fix or waive"):
        release(change)
    [error] = Gate(change, author).new_errors
    assert (error.rule, error.subject.split()[0]) == ("hidden-behaviour", "refund")
    waivers.waive(change, *error.key, "It is meant", author)

    revise(change, "Refuse it.", "Grant it.")
    with pytest.raises(OperationError, match="1 new error to fix or waive"):
        release(change)
    assert f"hidden-behaviour {error.subject} v3 has no such new error" in words(read(change))

    revise(change, "Grant it.", "Refuse it.")
    release(change)
    assert change.state == "released"


def test_lines_that_were_not_tried_show_beside_approve(propose, smollm, browse, read, reviewer):
    change = propose(template=smollm.source + OUT_OF_REACH)
    client, api = browse(reviewer), f"/api/v1/changes/{change.pk}"
    assert "It is not known yet" in words(read(change, reviewer))
    assert client.get(api).json()["gate"]["unreached"] is None

    for response in (client.get(f"{change.get_absolute_url()}tokens/"), read(change, reviewer)):
        beside = response.text.partition(f'id="untried-{change.pk}"')[2]
        assert "1 changed line was not tried.</strong> An approval covers it" in beside
        assert "&lt;b&gt;Never" in beside
    diff = client.get(f"{api}/diff").json()
    assert (diff["verdict"], len(diff["unreached"])) == ("no-difference-found", 1)
    assert client.get(api).json()["gate"]["unreached"] == diff["unreached"]

    reviews.approve(change, change.round, reviewer)
    assert "approved v2, with 1 changed line that no conversation tried" in words(read(change))
