import errno
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rolecall.site import services
from rolecall.site.celery import app


@pytest.fixture
def connect(tmp_path):
    url, options = services.broker(tmp_path)
    return lambda: app.connection_for_write(url, transport_options=options)


def send(connect, *numbers, queue="default"):
    with connect() as connection:
        for number in numbers:
            connection.Producer().publish(number, routing_key=queue)


def take(connect, queue="default"):
    with connect() as connection:
        messages = iter(lambda: connection.default_channel.basic_get(queue, no_ack=True), None)
        return [message.payload for message in messages]


def stored(home):
    return sorted(path for path in home.rglob("*") if path.is_file())


def test_each_queue_gives_its_own_messages_in_order(connect, tmp_path):
    send(connect, *range(20))
    send(connect, 20, queue="imports")
    assert (take(connect), take(connect, "imports"), stored(tmp_path)) == ([*range(20)], [20], [])


def test_senders_and_takers_at_once_pass_each_message_once(connect):
    with ThreadPoolExecutor(8) as pool:
        senders = [pool.submit(send, connect, *range(start, 1000, 4)) for start in range(4)]

        def keep_taking():
            taken = []
            while not all(sender.done() for sender in senders):
                taken += take(connect)
            return taken + take(connect)

        takers = [pool.submit(keep_taking) for _ in range(4)]
    assert sorted(number for taker in takers for number in taker.result()) == [*range(1000)]


def test_a_message_is_not_taken_while_it_is_written(connect, monkeypatch):
    meanwhile = []

    def write_slowly(path, text, **options):
        with path.open("w") as file:
            meanwhile.append(take(connect))
            file.write(text)

    monkeypatch.setattr(Path, "write_text", write_slowly)
    send(connect, 1)
    assert (meanwhile, take(connect)) == ([[]], [1])


def test_a_full_disk_refuses_a_message_and_leaves_nothing(connect, tmp_path, monkeypatch):
    def fill(path, *_, **__):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fill)
    with pytest.raises(OSError, match="No space left"):
        send(connect, 1)
    assert stored(tmp_path) == []


@pytest.mark.parametrize("content", [b"", b'{"body": "MQ', b"\x00" * 64, b"\xff"])
def test_a_damaged_message_is_passed_over(connect, tmp_path, content):
    send(connect, 1, 2)
    stored(tmp_path)[0].write_bytes(content)
    assert (take(connect), stored(tmp_path)) == ([2], [])


def test_the_folder_may_be_removed_at_any_time(connect, tmp_path):
    send(connect, 1)
    shutil.rmtree(tmp_path / "broker")
    assert take(connect) == []
    send(connect, 2)
    assert take(connect) == [2]
