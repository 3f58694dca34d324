import os
import sys
import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest

from registry.base import render_throttle
from rolecall.errors import LimitError
from rolecall.render import isolation, output_cap
from rolecall.witnesses.model import Search
from rolecall.witnesses.search import search


def hold_slot(person, until=None):
    with render_throttle.on_behalf_of(lambda: person):
        render_throttle.take_slot()
        return until is None or until.wait(60)


def test_behind_slow_requests_two_wait_and_the_rest_are_turned_away():
    done, count = threading.Event(), render_throttle.SLOTS + render_throttle.MOST_WAITING
    with ThreadPoolExecutor(count + 1) as pool:
        requests = [pool.submit(hold_slot, "one", done) for _ in range(count + 1)]
        (refused,), others = wait(requests, 60, FIRST_COMPLETED)
        assert hold_slot("another")
        done.set()
    assert isinstance(refused.exception(), render_throttle.ThrottledError)
    assert [each.result() for each in others] == [True] * count
    assert not render_throttle._queues


def test_many_quick_requests_of_one_person_all_get_a_slot(monkeypatch):
    monkeypatch.setattr(render_throttle, "SLOW_SECONDS", 60)
    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(hold_slot, ["one"] * 200))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives each thread a priority")
def test_after_passing_a_limit_only_that_person_renders_at_a_low_priority(smollm, monkeypatch):
    def niceness_of(person):
        with render_throttle.on_behalf_of(lambda: person):
            return isolation.run(os.nice, 0, seconds=60)

    monkeypatch.setattr(render_throttle, "SLOW_SECONDS", 60)
    bomb = smollm.replace(template="{{ 'x' * 10**9 }}")
    isolation.enable(1)
    try:
        with render_throttle.on_behalf_of(lambda: "one"), pytest.raises(LimitError):
            bomb.render([{"role": "user", "content": "Hi"}])
        assert niceness_of("one") > niceness_of("another") == os.nice(0)
    finally:
        isolation.shutdown()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory")
def test_a_memory_bomb_leaves_its_process_whole_for_the_next_person(smollm, monkeypatch):
    def keeping(count):
        loop = "{% for n in range(COUNT) %}{% set kept.all = kept.all + ['x' * 10**7 ~ n] %}{% endfor %}"
        source = "{% set kept = namespace(all=[]) %}" + loop.replace("COUNT", str(count)) + "done"
        return smollm.replace(template=source).render([{"role": "user", "content": "Hi"}])

    monkeypatch.setenv("ROLECALL_MAX_RENDER_MEMORY_BYTES", "400000000")
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "60")
    isolation.enable(1)
    try:
        with render_throttle.on_behalf_of(lambda: "one"):
            render_throttle.demote()
            with pytest.raises(LimitError, match="MEMORY"):
                keeping(99)
        assert keeping(10) == "done"
    finally:
        isolation.shutdown()


@pytest.mark.parametrize("ran_out", [False, True])
def test_a_slow_search_for_witnesses_demotes_only_if_it_runs_out(monkeypatch, ran_out):
    def taking_three_seconds(call, seconds, is_low_priority, slow_seconds, on_slow):
        if slow_seconds < 3:
            on_slow()
        return Search(ran_out=ran_out)

    monkeypatch.setattr(isolation, "run_in_child", taking_three_seconds)
    isolation.enable(1)
    with render_throttle.on_behalf_of(lambda: "one"):
        isolation.run(search)
        assert render_throttle.is_demoted() == ran_out
        isolation.run(len, "")
        assert render_throttle.is_demoted()


def test_passing_the_output_cap_demotes_a_person(smollm, monkeypatch):
    monkeypatch.setattr(render_throttle, "SLOW_SECONDS", 60)
    wordy = smollm.replace(template="{{ 'x' * 10000 }}")
    isolation.enable(1)
    with render_throttle.on_behalf_of(lambda: "one"):
        wordy.render([{"role": "user", "content": "Hi"}])
        assert not render_throttle.is_demoted()
        with pytest.raises(LimitError, match="Too much"), output_cap.of(10, "Too much"):
            wordy.render([{"role": "user", "content": "Hi"}])
        assert render_throttle.is_demoted()
