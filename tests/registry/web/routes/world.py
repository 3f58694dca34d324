"""A small registry in which every route has something to act on, and every list has two items."""

from datetime import timedelta
from urllib.parse import quote

from django.core.files.base import ContentFile
from django.utils import timezone

from playground.scope import Scope
from playground.sharing import share
from playground.state import State
from registry.activity.operations import webhook_settings
from registry.datasets.operations import dataset_runs, datasets
from registry.model_runs.operations import model_runs, weights
from registry.models import ApiToken, Notification, Run, Server, User, Webhook, Worker
from registry.people.operations import invitations, passwords, tokens
from registry.review.operations import changes, releases, repins, reviews, siblings, threads, waivers
from registry.review.queries.gate import Gate
from registry.runs.operations import runs
from registry.servers.operations import gateways, verifications
from registry.versions.operations import cases, checks, diffs, labels, templates
from rolecall import Conversation
from rolecall.gateway.report import GatewayReport
from rolecall.runs.datasets import Settings
from rolecall.runs.models import evaluate
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.web.routes.rows import ROLES
from tests.runs.models.conftest import Scripted, prompts
from tests.site_fixtures import PASSWORD
from tests.workers.inline import run_waiting
from workers.tasks import check_version

OTHERS = {"writer": "author", "approver": "reviewer", "asked": "reviewer", "deactivated": "admin"}


class World:
    """`values` fill the table's blanks, and `own` has those that differ by person.

    demo's production is v2, released over v1. `writer` wrote every change but `mine` and `closed`.
    """

    def __init__(self, content):
        roles = {role: role for role in ROLES} | OTHERS
        self.users = {
            name: User.objects.create_user(name, password=PASSWORD, role=role) for name, role in roles.items()
        }
        self.writer, self.admin = self.users["writer"], self.users["admin"]
        self.values, self.own = {"password": PASSWORD}, {role: {} for role in ROLES}
        self._add_templates(content)
        self._add_ready_change()
        self._add_faulty_change()
        self._add_threads()
        self._add_people()
        self._add_tokens()
        self._add_webhooks()
        self._add_runs()
        self._add_servers()
        self._add_datasets()
        self._add_model_runs(content)
        Worker.objects.bulk_create(Worker(name=name, queues=["datasets"]) for name in ("one", "two"))

    def values_for(self, actor):
        return self.values | self.own.get(actor, self.own["admin"])

    def _name(self, **rows):
        self.values |= {name: row.pk for name, row in rows.items()}

    def _propose(self, parent, **fields):
        content = parent.to_template().replace(**fields)
        return changes.propose_edit(parent, content, changes.Proposal("An edit"), self.writer)

    def _check(self, change):
        for version in (change.base, change.head):
            check_version(checks.current(version).run_id)

    def _add_templates(self, content):
        first = create_template("demo", content, self.writer)
        self.template = first.template
        for name in ("demo-large", "demo-small"):
            templates.fork(first, name, self.writer)
        create_template("other", small_model.template(("<|end|>",), "other"), self.writer)
        self.cases = [
            cases.save_case(self.template, text, _saying(text), self.writer, first)
            for text in ("a", "b", "c")
        ]
        released, behind = self._propose(first, variables={"a": 1}), self._propose(first, variables={"b": 1})
        self._check(released)
        reviews.approve(released, released.round, self.users["approver"])
        releases.release(released, released.round, self.writer)
        self.production, author = released.head, self.users["author"]
        labels.set_label(behind.head, "staging", self.writer)
        mine, closed = (changes.propose(first, changes.Proposal("Back", x), author) for x in ("qa", "canary"))
        changes.close(closed, author)
        self._name(behind=behind, mine=mine, closed=closed, case=self.cases[0], other_case=self.cases[2])
        self.values |= {"tokenizer": first.snapshot_hash, "link": share(Scope(first), State(), author).key}

    def _add_ready_change(self):
        """It is approved, and the first of a batch whose other change lacks its last version."""
        ready = self.ready = self._propose(self.production, stop_strings=["\n### A"])
        carried = siblings.propose(ready, ["demo-large"], self.writer)
        changes.revise(ready, ready.head, ready.head.to_template().replace(stop_strings=["\n#"]), self.writer)
        self._check(ready)
        diffs.between(ready.base, ready.head)
        for name in ("approver", "reviewer", "admin"):
            reviews.approve(ready, ready.round, self.users[name])
        reviews.request_reviews(ready, [self.users["asked"]], self.writer)
        self._name(ready=ready, batch=carried.batch, sibling=carried.changes[0])
        self.values |= {"round": ready.round, "head": ready.head.number}

    def _add_faulty_change(self):
        """Two of its new errors are waived, and two of its three cases are re-pinned."""
        source = self.production.sources["default"].replace("helpful AI", "careful AI")
        faulty = self._propose(self.production, template=source, stop_ids=[2, 5000, 6000, 7000])
        self._check(faulty)
        *accepted, left = Gate(faulty, self.writer).new_errors[:3]
        waived = [waivers.waive(faulty, *finding.key, "Meant", self.writer) for finding in accepted]
        for case in self.cases[:2]:
            repins.repin(faulty, case, self.writer)
        self._name(faulty=faulty, waiver=waived[0])
        self.values |= {"faulty_round": faulty.round, "rule": left.rule, "subject": left.subject}
        self.values["quoted_subject"] = quote(left.subject)

    def _add_threads(self):
        thread = threads.on_line(self.ready, self.ready.head, "default", 1, "Why?", self.writer)
        self._name(thread=thread, comment=thread.comments.get())
        for role in ROLES:
            comment = threads.on_change(self.ready, "Hello", self.users[role]).comments.get()
            entry = self.ready.entries.latest("pk")
            told = [Notification.objects.create(user=self.users[role], entry=entry) for _ in range(2)]
            self.own[role] |= {"me": role, "own_comment": comment.pk, "own_notification": told[0].pk}
        self._name(notification=Notification.objects.filter(user=self.writer).first())

    def _add_people(self):
        invitations.invite(self.admin, "author")
        invitation, key = invitations.invite(self.admin, "viewer")
        reset_key = passwords.issue_reset_key(self.users["asked"], self.admin)
        self._name(invitation=invitation, person=self.users["asked"], gone=self.users["deactivated"])
        self.values |= {"invitation_key": key, "reset_key": reset_key}

    def _add_tokens(self):
        self.secrets = {
            f"{s} token": tokens.create_token(self.admin, s, s) for s in ("read", "write", "gateway")
        }
        for name in (*ROLES, "writer"):
            tokens.create_token(self.users[name], name)
        spare = dict(ApiToken.objects.values_list("name", "pk"))
        for role in ROLES:
            self.own[role]["own_token"] = spare[role]
        self.values["token"] = spare["writer"]
        # So that using one is no write.
        ApiToken.objects.update(last_used_at=timezone.now() + timedelta(days=1))

    def _add_webhooks(self):
        hooks = [
            Webhook.objects.create(url="https://hooks.example/", events=Webhook.Event.values)
            for _ in range(2)
        ]
        deliveries = [webhook_settings.ping(hooks[0], self.admin) for _ in range(2)]
        for delivery in deliveries:
            delivery.attempts.create(started_at=timezone.now(), milliseconds=5, status=503)
        self._name(webhook=hooks[0], delivery=deliveries[0])

    def _add_runs(self):
        run = runs.start(Run.Kind.IMPORT, "a/b", {"model": "a/b", "name": "b", "loader": None}, self.writer)
        runs.claim(run.pk).fail("not-found", "There is no such model.")
        for revision in ("a" * 40, "b" * 40):
            self.template.upstream_revisions.create(revision=revision)
        self._name(run=run)

    def _add_model_runs(self, content):
        Worker.objects.create(name="models", queues=["models"], seen_at=timezone.now() + timedelta(days=1))
        weights.choose(self.template, "server", "eu", "", self.writer)
        run = model_runs.start(self.production, model_runs.Plan(), self.writer)
        found = evaluate(content, Scripted(content, "Yes.<|im_end|>"), prompts("Hi", "Why?"))
        model_runs.finish(runs.claim(run.pk), found)
        for role in ROLES:
            asked = runs.start(Run.Kind.GENERATE, "demo v2", run.arguments, self.users[role])
            self.own[role]["own_generation"] = asked.pk
        self._name(model_run=run)

    def _add_servers(self):
        found = verifications.Found(verifications.Outcome.UNREACHABLE, "It does not answer.")
        for name in ("eu", "us"):
            server = Server.objects.create(
                name=name, url="https://old.example", template=self.template, label="production"
            )
            for _ in range(2):
                verification = verifications.start(server, self.admin)
                verifications.finish(runs.claim(verification.run_id), verification, found)
        self._name(server=server, verified=verification.run)
        owner = tokens.authenticate(self.secrets["gateway token"]).owner
        earlier = {
            "version": 1,
            "state": "retired",
            "counts": {"requests": 48_210, "stop": 48_000, "length": 9},
        }
        for number, state in enumerate(("serving", "no-server")):
            counts = {"requests": 1200, "stop": 640, "tool_calls": 200, "length": 350, "unparsed": 310}
            now = {"version": 2, "state": state, "counts": counts | {"refused": 10, "neutralized": 3}}
            served = [{"template": "demo", "label": "production"} | each for each in (earlier, now)]
            gateways.take_report(
                GatewayReport(key=f"{number + 1:032}", name=f"edge-{number}", versions=served), owner
            )

    def _add_datasets(self):
        """Their rows fit two shapes, and are over the runs' limit. One has a run that waits."""
        rows = b'{"instruction": "a", "output": "b", "prompt": "c", "completion": "d"}\n' * 2
        idle, busy = (datasets.upload(ContentFile(rows, "a.jsonl"), x, self.writer, "alpaca") for x in "ab")
        chosen = Settings(now=timezone.now(), limit=1, output="jsonl")
        done = dataset_runs.start(idle, self.production, self.writer, chosen)
        run_waiting()
        waiting = dataset_runs.start(busy, self.production, self.writer, chosen)
        self._name(dataset=idle, dataset_run=done, waiting_run=waiting)


def _saying(text):
    return Conversation([{"role": "user", "content": text}])
