"""The cast, and a template in the registry."""

import pytest

from tests import remembered

PASSWORD = "correct horse battery"


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker, request):
    from django.contrib.auth.management import create_permissions
    from django.db import connection
    from django.db.models.signals import post_migrate

    # The site has roles, and Django would write its permissions anew each time that the tables are emptied.
    post_migrate.disconnect(
        create_permissions, dispatch_uid="django.contrib.auth.management.create_permissions"
    )
    with django_db_blocker.unblock():
        let_the_audit_trail_be_emptied()
        if connection.vendor == "postgresql":
            _keep_the_tokenizer(request.getfixturevalue("smollm"))


def _keep_the_tokenizer(content):
    """On PostgreSQL, storing it and truncating every table would each cost more than most tests do."""
    from django.db import connection

    from registry.models import Snapshot

    def deletions(style, tables, **_):
        kept = ", ".join(f"'{snapshot.hash}'" for snapshot in content.snapshots.values())
        spared = {"registry_snapshot": f" WHERE hash NOT IN ({kept})"}
        without_triggers = "SET LOCAL session_replication_role = replica"
        return [
            "; ".join([without_triggers, *(f"DELETE FROM {name}{spared.get(name, '')}" for name in tables)])
        ]

    for snapshot in content.snapshots.values():
        Snapshot.store(snapshot.hash, snapshot.read)
    connection.ops.sql_flush = deletions


def let_the_audit_trail_be_emptied():
    """Django empties a test's tables with DELETE on SQLite, which the trail's trigger refuses."""
    from django.db import connection

    if connection.vendor == "sqlite":
        connection.cursor().execute("DROP TRIGGER IF EXISTS registry_auditentry_kept")


@pytest.fixture(autouse=True)
def _unmarked_storage():
    """The tests share a storage, and each begins with an empty database, which is another site."""
    yield
    from registry.base import storage

    storage.remove(list(storage.keys_in(storage.OWNER)))


@pytest.fixture
def author(django_user_model):
    return django_user_model.objects.create_user("author", password=PASSWORD, role="author")


@pytest.fixture
def reviewer(django_user_model):
    return django_user_model.objects.create_user("reviewer", password=PASSWORD, role="reviewer")


@pytest.fixture
def admin(django_user_model):
    return django_user_model.objects.create_user("admin", password=PASSWORD, role="admin")


@pytest.fixture
def viewer(django_user_model):
    return django_user_model.objects.create_user("viewer", password=PASSWORD, role="viewer")


@pytest.fixture
def outsider(django_user_model):
    """Somebody whose account was deactivated."""
    return django_user_model.objects.create_user("outsider", password=PASSWORD, role="admin", is_active=False)


@pytest.fixture
def signed_in(client, author):
    """Django's test client, signed in as the author."""
    client.force_login(author)
    return client


@pytest.fixture
def version(author, smollm):
    """v1 of smollm2-135m-instruct, labelled production."""
    from tests.registry.creating import create_template

    with remembered.bundles():
        return create_template("smollm2-135m-instruct", smollm, author, "Import SmolLM2")


@pytest.fixture
def template(version):
    return version.template


@pytest.fixture
def run_checks(db):
    """Does each queued check in this process, as a worker would."""
    from registry.models import Run
    from workers.tasks import check_version

    def run():
        for queued in Run.objects.filter(kind="check", state="queued").order_by("pk"):
            with remembered.reports():
                check_version(queued.pk)

    return run


@pytest.fixture
def propose(version, author):
    """Opens a change with an edit of v1, or of `parent`. Other keywords are those of `Template.replace`."""
    from registry.review.operations.changes import Proposal, propose_edit

    def open_change(title="Stop at a heading", parent=version, by=author, label="production", **fields):
        content = parent.to_template().replace(**fields or {"stop_strings": ["\n### User"]})
        with remembered.bundles():
            return propose_edit(parent, content, Proposal(title, label), by)

    return open_change


@pytest.fixture
def change(propose, run_checks):
    """A checked change from v1 to v2, which rewords the default system prompt and lacks only an approval."""
    from registry.models import Version

    source = Version.objects.get().sources["default"].replace("helpful AI", "careful AI")
    opened = propose("Reword the system prompt", template=source)
    run_checks()
    return opened


@pytest.fixture
def release(reviewer, author, run_checks):
    """Checks, approves and releases a change."""
    from registry.review.operations import releases, reviews

    def release_change(change):
        run_checks()
        change.refresh_from_db()
        reviews.approve(change, change.round, reviewer)
        releases.release(change, change.round, author)

    return release_change
