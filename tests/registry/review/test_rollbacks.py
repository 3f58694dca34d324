"""Pins and the states of changes follow the label, whatever way it took."""

import functools

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from registry.models import Case, Notification
from registry.models.rollbacks import Rollbacks
from registry.people.operations import tokens
from registry.review.operations import changes, policy, releases, repins
from registry.review.pages import change_list
from registry.versions.operations import cases, checks, labels, versions
from registry.versions.queries import version_warnings
from tests.registry.review.pages.reading import words
from tests.registry.review.standing import gate, missing

WORDS = ("helpful", "careful", "terse")


class Model:
    """What should hold, in version numbers. A version has its parent's edits and its own."""

    def __init__(self):
        self.word, self.edits = {1: "helpful"}, {1: [1]}
        self.at, self.held, self.accepted, self.pin = 1, [1], {1}, "helpful"
        self.sides, self.states = {}, {}

    def has(self, number, base, head):
        is_revert = head in self.edits[base]
        return head in self.edits[number] and not (is_revert and base in self.edits[number])

    def move(self, number, is_rollback=False):
        self.at = number
        self.held.append(number)
        self.pin = self.word[max(self.accepted.intersection(self.edits[number]))]
        for change, states in self.states.items():
            if (is_live := self.has(number, *self.sides[change])) != (states[-1] == "live"):
                states.append("live" if is_live else "rolled back" if is_rollback else "replaced")


class Walk:
    """Takes each step on the site and in the model."""

    def __init__(self, case, author, prepared, run_checks):
        self.model, self.template = Model(), case.template
        self.case, self.author, self.prepared, self.run_checks = case, author, prepared, run_checks

    def version(self, choice):
        return self.template.versions.get(number=choice % len(self.model.word) + 1)

    def edit(self, choice, word):
        parent = self.version(choice)
        added = versions.append(self.template, self.prepared[word], parent, self.author, "")
        self.model.word[added.number] = word
        self.model.edits[added.number] = [*self.model.edits[parent.number], added.number]
        return added

    def release(self, choice, word):
        """An edit of any version that needs no merge."""
        able = [number for number, edits in self.model.edits.items() if self.model.at in edits]
        self._release(self.edit(able[choice % len(able)] - 1, word))

    def revert(self, choice, _):
        if earlier := self.model.edits[self.model.at][:-1]:
            self._release(self.version(earlier[choice % len(earlier)] - 1))

    def roll_back(self, choice, _):
        if others := sorted(set(self.model.held) - {self.model.at}):
            number = others[choice % len(others)]
            releases.roll_back(self.version(number - 1), "production", "Worse", self.author)
            self.model.move(number, is_rollback=True)

    def point(self, choice, _):
        if (version := self.version(choice)).number != self.model.at:
            labels.set_label(version, "production", self.author)
            self.model.move(version.number)

    def pin(self, choice, _):
        cases.pin(self.case, version := self.version(choice), self.author)
        self.model.accepted.add(version.number)
        self.model.pin = self.model.word[version.number]

    def _release(self, head):
        model, change = self.model, changes.propose(head, changes.Proposal("Reword"), self.author)
        self.run_checks()
        differs = model.word[head.number] != model.pin
        assert list(missing(change, self.author)) == ["pins"] * differs
        if differs:
            repins.repin(change, self.case, self.author)
        releases.release(change, change.round, self.author)
        model.accepted.add(head.number)
        base = model.at
        model.move(head.number)
        model.sides[change], model.states[change] = (base, head.number), ["live"]

    def compare(self, ids):
        assert Case.objects.get().ids == ids[self.model.pin]
        states = self.model.states
        rollbacks = Rollbacks(states)
        for row in change_list.rows(change.pk for change in states):
            expected = states[row.change]
            assert row.is_rolled_back == (expected[-1] == "rolled back")
            turns = [(turn.is_live, turn.is_rollback) for turn in rollbacks.turns(row.change)]
            assert turns == [(state == "live", state == "rolled back") for state in expected[1:]]
        assert self.model.at not in version_warnings.rolled_back(self.template, "production")


def test_any_sequence_of_moves_leaves_the_pins_and_states_of_the_model(
    pinned, smollm, author, admin, run_checks
):
    policy.set_policy(pinned.template, [], 0, admin)
    contents = {w: smollm.replace(template=smollm.source.replace("helpful AI", f"{w} AI")) for w in WORDS}
    prepared = {word: versions.prepare(content, {}) for word, content in contents.items()}
    ids = {w: each.encode_conversation(pinned.to_case().conversation).ids for w, each in contents.items()}
    deeds = st.sampled_from(
        ["release", "roll_back", "release", "roll_back", "revert", "point", "pin", "edit"]
    )
    back, forth = ("roll_back", 0, "helpful"), ("roll_back", 1, "helpful")

    @settings(max_examples=settings().max_examples // 3)
    @given(st.lists(st.tuples(deeds, st.integers(0, 11), st.sampled_from(WORDS)), min_size=6, max_size=12))
    @example([("release", 0, "careful"), back, back, back])
    @example([("release", 0, "careful"), ("release", 0, "terse"), back, forth, forth])
    @example([("release", 0, "careful"), back, ("release", 1, "helpful"), forth])
    @example([("release", 0, "careful"), ("revert", 0, "helpful"), back, back])
    def walk(steps):
        with transaction.atomic():
            site = Walk(pinned, author, prepared, run_checks)
            for deed, choice, word in steps:
                getattr(site, deed)(choice, word)
                site.compare(ids)
            transaction.set_rollback(True)

    walk()


@pytest.fixture
def move_to(author):
    return functools.partial(releases.roll_back, label="production", user=author)


def test_a_return_to_a_release_brings_its_pin_back_and_blocks_nothing(
    pinned, change, version, author, release, move_to, propose, run_checks
):
    repins.repin(change, pinned, author)
    release(change)
    move_to(version, reason="Worse")
    move_to(change.head, reason="It was the server")
    following = propose(parent=change.head)
    run_checks()
    assert checks.current(change.head).errors == 0
    assert "Pinned cases are unchanged" in [each.text for each in gate(following, author).conditions]


def test_a_rollback_takes_back_a_pin_that_was_moved_by_hand_and_pins_nothing_anew(
    pinned, change, version, author, release, move_to
):
    before = pinned.ids
    cases.pin(pinned, change.head, author)
    young = cases.save_case(change.template, "young", pinned.to_case().conversation, author, change.head)
    release(change)
    move_to(version, reason="Worse")
    assert [case.ids for case in Case.objects.all()] == [before, young.ids]
    cases.unpin(pinned, author)
    move_to(change.head, reason="It was the server")
    assert Case.objects.get(pk=pinned.pk).ids is None


def test_pages_and_the_api_say_where_a_change_stands_after_each_move(
    change, version, propose, release, move_to, signed_in, author, viewer
):
    bearer = {"Authorization": f"Bearer {tokens.create_token(author, 'ci')}"}

    def told():
        listed = signed_in.get("/api/v1/changes", headers=bearer).json()["items"]
        answers = {
            next(each["rolled_back"] for each in listed if each["id"] == change.pk),
            signed_in.get(f"/api/v1/changes/{change.pk}", headers=bearer).json()["rolled_back"],
            "Released, then rolled back" in words(signed_in.get(change.get_absolute_url())),
            "data-state>rolled back" in signed_in.get("/changes/?state=released&q=Reword").text,
            2 in version_warnings.rolled_back(change.template, "production"),
        }
        (answer,) = answers
        return answer

    change.writers.add(viewer)
    release(change)
    release(later := propose(parent=change.head))
    move_to(version, reason="First")
    assert told()
    assert Notification.objects.filter(user=viewer, kind="rolled-back").exists()
    move_to(later.head, reason="Second")
    assert not told()
    assert version_warnings.rolled_back(change.template, "production") == set()
    move_to(version, reason="Third")
    assert told()
    timeline = words(signed_in.get(change.get_absolute_url())).partition("Timeline")[2]
    undid, back = (
        "undid the release of v2, so production is back at v1",
        "brought this change back, so production is at v3",
    )
    places = [timeline.index(text) for text in (f"{undid}: First", f"{back}: Second", f"{undid}: Third")]
    assert places == sorted(places)
    assert change.entries.filter(action="change.rolled_back").count() == 2
