"""The task itself, on real files. tests/site/ has it in real worker processes."""

import json
import threading

import pytest
from django.utils import timezone

from registry.base.leases import LeaseLostError
from registry.models import Run, Template
from registry.runs.operations import runs
from registry.versions.operations import files, imports
from rolecall.errors import LoadError
from tests.registry.creating import create_template
from workers import leases
from workers.tasks import import_model

OWN_CODE = {"tokenizer_class": "OwnTokenizer", "auto_map": {"AutoTokenizer": ["own.OwnTokenizer", None]}}


@pytest.fixture
def start(author, smollm_files):
    return lambda **changes: imports.import_upload(
        (dict(smollm_files.files) | changes).items(), "mine", author
    )


def finished(run):
    import_model(run.pk)
    return Run.objects.get(pk=run.pk)


def test_an_upload_becomes_v1_in_production_with_its_files_kept(start, author, smollm, smollm_files):
    run = finished(start())
    version = run.version
    assert (run.state, run.percent) == ("succeeded", 100)
    assert (version.number, version.author, version.digest) == (1, author, smollm.digest)
    assert version.labels.get().name == "production"
    assert set(version.snapshot_hashes) == {"file", "transformers"}
    assert files.read_originals(version.original_files) == dict(smollm_files.files)
    assert finished(run).finished_at == run.finished_at, "a second delivery does nothing"


def test_a_truncated_tokenizer_fails_with_its_name(start, smollm_files):
    run = finished(start(**{"tokenizer.json": smollm_files.files["tokenizer.json"][:5000]}))
    assert (run.state, run.error_code) == ("failed", "bad-input")
    assert "tokenizer.json" in run.error
    assert not Template.objects.exists()


def test_a_tokenizer_that_needs_remote_code_fails_with_a_remedy(author):
    run = finished(
        imports.import_upload([("tokenizer_config.json", json.dumps(OWN_CODE).encode())], "x", author)
    )
    assert (run.state, run.error_code) == ("failed", "bad-input")
    assert "code" in run.error
    assert "tokenizer.json" in run.error


def test_choosing_the_file_loader_accepts_a_model_that_names_remote_code(author, smollm_files):
    config = smollm_files.json("tokenizer_config.json") | OWN_CODE
    named = dict(smollm_files.files) | {"tokenizer_config.json": json.dumps(config).encode()}
    assert finished(imports.import_upload(named.items(), "mine", author)).state == "failed"
    version = finished(imports.import_upload(named.items(), "mine", author, "file")).version
    assert set(version.snapshot_hashes) == {"file"}


def test_a_path_on_the_server_is_never_read(author, tmp_path):
    with pytest.raises(LoadError, match="not a hub name"):
        imports.import_from_hub(str(tmp_path), "mine", author)


def test_a_name_taken_meanwhile_fails_the_run(start, author, smollm):
    run = start()
    create_template("mine", smollm, author)
    assert finished(run).error_code == "name-taken"


def test_a_lost_lease_leaves_no_template(start, smollm_files, smollm):
    lease = runs.claim(start().pk)
    lease.release()
    with pytest.raises(LeaseLostError):
        imports.finish(lease, smollm_files, smollm)
    assert not Template.objects.exists()


def test_a_fault_of_ours_ends_the_run_and_is_logged(start, caplog):
    leases.perform(start().pk, lambda lease: 1 / 0)
    assert Run.objects.get().error_code == "internal"
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.django_db(transaction=True)
def test_a_long_step_keeps_its_lease(start, settings):
    settings.ROLECALL_LEASE_SECONDS = 0.2

    def outlast_the_first_lease(lease):
        while Run.objects.get().lease_expires_at == lease.run.lease_expires_at:
            assert (timezone.now() - lease.run.created_at).seconds < 30
            threading.Event().wait(0.02)
        lease.fail("done", "")

    leases.perform(start().pk, outlast_the_first_lease)
    assert Run.objects.get().error_code == "done"
