"""The steps of an import."""

from registry.operations import imports
from registry.operations.runs import Lease
from rolecall.formats import hf, hub
from rolecall.formats.model_files import ModelFiles

_DOWNLOAD_SHARE = 0.5


def import_model(lease: Lease) -> None:
    files = _fetch(lease)
    lease.report("Reading the tokenizer and the template", _DOWNLOAD_SHARE)
    content = hf.read(files, lease.run.arguments["loader"])
    lease.report("Building each loader's tokenizer", 0.7)
    dict(content.snapshots)
    lease.report("Deriving the layout and the test vectors", 0.9)
    imports.finish(lease, files, content)


def _fetch(lease: Lease) -> ModelFiles:
    model = lease.run.arguments.get("model")
    if model is None:
        return imports.uploaded_files(lease.run)
    lease.report("Asking the hub", 0.02)
    return hub.download(model, lambda step, fraction: lease.report(step, fraction * _DOWNLOAD_SHARE))
