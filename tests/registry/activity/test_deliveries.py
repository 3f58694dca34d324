import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
import standardwebhooks
from django.db import connections, transaction
from django.utils import timezone

from registry.activity.operations import deliveries, outbox, webhook_settings, webhooks
from registry.models import AuditEntry, Delivery, Webhook
from registry.models.webhooks import Attempt
from registry.review.operations import releases
from tests.registry.activity.servers import drip
from tests.registry.activity.test_addresses import PUBLIC
from tests.registry.creating import create_template
from tests.site.processes import eventually
from workers import tasks

ROOT = Path(__file__).parents[3]
DOCS = (ROOT / "docs" / "notifications.md").read_text(encoding="utf-8")


def verified(got, secret):
    return standardwebhooks.Webhook(secret).verify(got.body, got.headers)


@pytest.fixture
def ping(webhook, admin):
    return webhook_settings.ping(webhook, admin)


def test_the_four_events_arrive_signed(webhook, change, version, release, admin, receiver, send, settings):
    release(change)
    releases.roll_back(version, "production", "It rambles", admin)
    send(webhook)
    payloads = [verified(got, webhook.secret) for got in receiver.received]
    url = f"{settings.ROLECALL_LINK_BASE}/changes/{change.pk}/"
    common = {"template": "smollm2-135m-instruct", "label": "production", "reason": None}
    forward = common | {"version": 2, "digest": change.head.digest, "previous_version": 1}
    forward |= {"change": {"id": change.pk, "title": change.title, "url": url}}
    back = common | {"version": 1, "digest": version.digest, "previous_version": 2, "change": None}
    assert [(payload["type"], payload["data"]) for payload in payloads] == [
        ("change.opened", forward | {"actor": "author"}),
        ("change.approved", forward | {"actor": "reviewer"}),
        ("change.released", forward | {"actor": "author"}),
        ("label.rolled_back", back | {"actor": "admin", "reason": "It rambles"}),
    ]
    documented = json.loads(re.search(r"```json\n(.*?)```", DOCS, re.DOTALL)[1])
    assert [list(documented), list(documented["data"])] == [list(payloads[2]), list(payloads[2]["data"])]


def test_only_chosen_events_and_templates_are_queued(add_webhook, template, smollm, admin, propose, release):
    other = create_template("other", smollm, admin, "Import").template
    hooks = [
        add_webhook(events=["change.released"], template=template),
        add_webhook(template=other),
        add_webhook(),
    ]
    webhook_settings.set_paused(hooks[2], True, admin)
    release(propose())
    assert list(Delivery.objects.values_list("webhook", "event")) == [(hooks[0].pk, "change.released")]


def test_a_deed_that_is_undone_sends_nothing(webhook, propose):
    with transaction.atomic():
        propose()
        assert Delivery.objects.exists()
        transaction.set_rollback(True)
    assert not Delivery.objects.exists()


def test_retries_back_off_with_one_id_until_they_are_used_up(webhook, ping, receiver, send):
    receiver.answers, waits = [500] * 20, []
    for _ in range(outbox.TRIES + 1):
        before = timezone.now()
        send(webhook)
        ping.refresh_from_db()
        waits += [(ping.due_at - before).total_seconds()] if ping.due_at else []
    assert all(0 <= wait - least < 20 for wait, least in zip(waits, outbox.BACKOFF, strict=True))
    assert [got.headers["webhook-id"] for got in receiver.received] == [ping.message_id] * 8
    assert ping.state == "failed"
    assert list(ping.attempts.values_list("status", "excerpt")) == [(500, "status 500")] * 8


def test_redelivery_repeats_the_id_and_the_body(webhook, ping, receiver, send, admin):
    send(webhook)
    send(webhook)
    webhook_settings.redeliver(ping, admin)
    deliveries.send_next(webhook.pk)
    first, second = receiver.received
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)


def test_a_claimed_delivery_is_left_alone_until_its_lease_ends(webhook, ping, receiver, send, admin):
    lost = deliveries.Lease.claim_oldest(Delivery.objects.all())
    webhook_settings.redeliver(ping, admin)
    deliveries.send_next(webhook.pk)
    assert receiver.received == []
    send(webhook)
    lost.retry_later()
    assert (len(receiver.received), Delivery.objects.get().state) == (1, "sent")


def test_a_delivery_that_keeps_killing_workers_fails(webhook, ping, receiver, send):
    Delivery.objects.update(tries=outbox.TRIES)
    send(webhook)
    assert (receiver.received, Delivery.objects.get().state) == ([], "failed")


def test_the_sweep_makes_up_for_a_lost_broker_and_a_lost_message(
    webhook, admin, queued, broker_down, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        webhook_settings.ping(webhook, admin)
    assert queued() == []
    broker_down()
    for _ in range(2):
        webhooks.sweep()
        webhooks.sweep()
        assert queued() == [("workers.deliver_webhook", webhook.pk)]
        Delivery.objects.update(queued_at=timezone.now() - timedelta(hours=1))


def test_the_sweep_forgets_only_old_finished_deliveries(webhook, ping, admin, send):
    send(webhook)
    waiting = webhook_settings.ping(webhook, admin)
    webhooks.sweep()
    assert Delivery.objects.count() == 2
    Delivery.objects.update(created_at=timezone.now() - timedelta(days=31))
    webhooks.sweep()
    assert list(Delivery.objects.all()) == [waiting]


def test_pausing_holds_a_delivery_until_it_is_resumed(webhook, ping, receiver, send, admin):
    for paused, expected in ((True, 0), (False, 1)):
        webhook_settings.set_paused(webhook, paused, admin)
        send(webhook)
        assert len(receiver.received) == expected


def test_410_pauses_the_webhook(webhook, ping, receiver, send):
    receiver.answers = [410]
    send(webhook)
    assert (Webhook.objects.get().paused, Delivery.objects.get().state) == (True, "failed")
    assert "410" in AuditEntry.objects.get(action="webhook.paused").summary


def test_the_old_secret_signs_too_for_a_while(webhook, ping, receiver, send, admin):
    old, new = webhook.secret, webhook_settings.rotate_secret(webhook, admin)
    receiver.answers = [500]
    send(webhook)
    Webhook.objects.update(old_secret_expires_at=timezone.now())
    send(webhook)
    during, after = receiver.received
    assert verified(during, old) == verified(during, new) == verified(after, new)
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verified(after, old)


def test_a_name_that_turns_private_is_refused_at_delivery(admin, names, open_ports, send):
    names["hooks.test"] = [PUBLIC]
    webhook = webhook_settings.create(webhook_settings.Target("http://hooks.test/"), admin)
    names["hooks.test"] = ["127.0.0.1"]
    webhook_settings.ping(webhook, admin)
    assert 80 not in open_ports
    send(webhook)
    assert "loopback address 127.0.0.1 is refused" in Attempt.objects.get().error


@pytest.mark.parametrize(
    ("answer", "state", "words"),
    [
        (lambda handler: handler.answer(200, b"\0\xff" + b"x" * 100_000), "sent", "\ufffd\ufffdxxx"),
        (drip(b"HTTP/1.0 200 OK\r\n\r\nslow"), "sent", "slow"),
        (drip(b"HTTP/1.1 200 OK\r\nX: "), "pending", "no complete response within 1 seconds"),
        (lambda handler: handler.wfile.write(b"\0nonsense\r\n\r\n"), "pending", "The connection failed"),
        (lambda handler: None, "pending", "The connection failed"),
        (lambda handler: handler.answer(302, b"moved", location="/new"), "pending", "moved"),
        (lambda handler: handler.answer(302, b"moved", location="http://xn--/"), "pending", ""),
    ],
    ids=["long", "slow body", "slow headers", "not HTTP", "silent", "redirect", "broken redirect"],
)
def test_an_odd_answer_is_logged(webhook, ping, receiver, send, monkeypatch, answer, state, words):
    monkeypatch.setattr(deliveries, "SECONDS", 1)
    receiver.answers = [answer]
    send(webhook)
    attempt = ping.attempts.get()
    assert (Delivery.objects.get().state, len(receiver.received)) == (state, 1)
    assert words in attempt.excerpt + attempt.error
    assert 0 < len(attempt.excerpt + attempt.error) <= 1000


def test_a_slow_receiver_takes_one_thread_and_holds_up_no_other_webhook(
    transactional_db, add_webhook, admin, receiver
):
    slow, quick, go_on = add_webhook(), add_webhook(), threading.Event()
    receiver.answers = [lambda handler: go_on.wait(60) and handler.answer(200)]
    pings = [webhook_settings.ping(webhook, admin) for webhook in (slow, quick, slow)]
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(tasks.deliver_webhook, slow.pk)
        pool.submit(connections.close_all)
        eventually(lambda: receiver.received)
        for webhook in (slow, slow, quick):
            tasks.deliver_webhook(webhook.pk)
        assert [ping.attempts.exists() for ping in pings] == [False, True, False]
        webhook_settings.delete(slow, admin)
        go_on.set()
        sending.result()
    assert (len(receiver.received), Attempt.objects.count()) == (2, 1)


def test_each_delivery_is_a_task_that_queues_the_next(webhook, ping, admin, receiver, queued):
    webhook_settings.ping(webhook, admin)
    tasks.deliver_webhook(webhook.pk)
    assert (len(receiver.received), queued()) == (1, [("workers.deliver_webhook", webhook.pk)])
    tasks.deliver_webhook(webhook.pk)
    assert (len(receiver.received), queued()) == (2, [])


def test_the_documented_receiver_takes_only_what_is_signed(admin, open_ports, propose, release, send, capsys):
    example = {"__name__": "receiver"}
    exec((ROOT / "examples" / "webhook_receiver.py").read_text(encoding="utf-8"), example)
    with example["HTTPServer"](("127.0.0.1", 0), example["Receiver"]) as server:
        open_ports.add(server.server_port)
        target = webhook_settings.Target(f"http://127.0.0.1:{server.server_port}/", allow_private=True)
        webhook = webhook_settings.create(target, admin)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        release(propose())
        for server.secret in ("whsec_d3Jvbmc=", webhook.secret):
            send(webhook)
        server.shutdown()
    assert list(Attempt.objects.values_list("status", flat=True)) == [401] * 3 + [204] * 3
    assert capsys.readouterr().out == "Pull smollm2-135m-instruct production, which is now v2\n"
