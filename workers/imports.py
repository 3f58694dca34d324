"""The steps of an import."""

from registry.models import Version
from registry.runs.operations.runs import Lease
from registry.versions.operations import imports, tokenizer_builds
from rolecall.formats import hub
from rolecall.formats.model_files import ModelFiles

_DOWNLOAD_SHARE = 0.5


def import_model(lease: Lease) -> None:
    originals = imports.base_of(lease.run) or _fetch(lease)
    lease.report("Reading the tokenizer and the template", _DOWNLOAD_SHARE)
    if isinstance(originals, Version):
        content = originals.to_template()
    else:
        content = tokenizer_builds.read(originals, lease.run.arguments["loader"])
    if template_file := imports.template_file_of(lease.run):
        content = template_file.on(content)
    lease.report("Deriving the layout and the test vectors", 0.9)
    imports.finish(lease, originals, content)


def _fetch(lease: Lease) -> ModelFiles:
    model = lease.run.arguments.get("model")
    if model is None:
        return imports.uploaded_files(lease.run)
    lease.report("Asking the hub", 0.02)
    return hub.download(model, lambda step, fraction: lease.report(step, fraction * _DOWNLOAD_SHARE))
