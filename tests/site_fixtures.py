"""The cast, and a template in the registry."""

import pytest

PASSWORD = "correct horse battery"


@pytest.fixture
def author(django_user_model):
    return django_user_model.objects.create_user("author", password=PASSWORD)


@pytest.fixture
def reviewer(django_user_model):
    return django_user_model.objects.create_user("reviewer", password=PASSWORD)


@pytest.fixture
def outsider(django_user_model):
    """Somebody whose account was deactivated."""
    return django_user_model.objects.create_user("outsider", password=PASSWORD, is_active=False)


@pytest.fixture
def signed_in(client, author):
    """Django's test client, signed in as the author."""
    client.force_login(author)
    return client


@pytest.fixture
def version(author, smollm):
    """v1 of smollm2-135m-instruct, labelled production."""
    from registry.operations.templates import create_template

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
            check_version(queued.pk)

    return run
