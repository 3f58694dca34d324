"""`backup` and `restore`. Each imports Django only when it runs."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rolecall.cli.options import AsJson
from rolecall.cli.terminal import print_result, sigterm_as_interrupt
lazy from rolecall.cli import apps
lazy from rolecall.site import services

_AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Go on if the storage has lost files that the database names.")
]
_TakeStorage = Annotated[
    bool,
    typer.Option(
        "--take-storage", help="Take the storage of the site that this replaces. Its newer files go."
    ),
]


def backup(
    file: Annotated[
        Path, typer.Argument(help="The file to write. This site's earlier backup there is replaced.")
    ],
    allow_missing: _AllowMissing = False,
    as_json: AsJson = False,
) -> None:
    """Write the site's database and stored files to one file. The site may be running."""
    with sigterm_as_interrupt():
        manifest = apps.back_up(file, allow_missing)
    _report(file, manifest, as_json, f"Wrote {file}.", "It holds secrets, so keep it private.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup from this release or an earlier one.")],
    take_storage: _TakeStorage = False,
    as_json: AsJson = False,
) -> None:
    """Fill a new site from a backup, on either database and any storage. The site must not be running."""
    with sigterm_as_interrupt():
        manifest = apps.restore(file, take_storage)
    _report(file, manifest, as_json, f"Restored {file}.", "Every digest is verified. You can start the site.")


def _report(file: Path, manifest: Any, as_json: bool, opening: str, closing: str) -> None:
    places = services.in_use()
    counts = {"rows": manifest.rows, "files": len(manifest.files), "bytes": file.stat().st_size}
    about = manifest.model_dump(mode="json", include={"format", "release", "created_at", "missing_files"})
    lines = [
        opening,
        f"  Database      {places['database']}",
        f"  Storage       {places['storage']}",
        f"  Taken at      {manifest.created_at:%Y-%m-%d %H:%M:%S} UTC, by Rolecall {manifest.release}",
        f"  Rows          {counts['rows']:,}",
        f"  Stored files  {counts['files']:,}",
        *(f"  Missing       {key}" for key in manifest.missing_files),
        closing,
    ]
    print_result(as_json, {"file": str(file), **about, **places, **counts}, lines)
