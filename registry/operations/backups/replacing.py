"""What a new backup may replace. A job that runs each night must never cost the last good copy."""

from pathlib import Path

from registry.models import Site
from registry.operations.backups import archive
from registry.operations.backups.manifest import BackupError, Manifest
from rolecall.site import services
from rolecall.wording import counted


def earlier_backup(path: Path, site: Site | None) -> Manifest | None:
    """It must be of this site, or of the one that this was restored from."""
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise BackupError(f"{path} is not a file. A backup cannot be written to a folder or a pipe.")
    if not (path.exists() and path.stat().st_size):
        return None
    if not archive.is_backup(path):
        raise BackupError(f"{path} exists and is not a backup, so it is left alone. Choose another name.")
    earlier, ours = archive.manifest_of(path), (site.key.hex, site.restored_from) if site else ()
    if earlier and earlier.site not in ("", *ours):
        raise BackupError(
            f"{path} is a backup of another site, which was in {earlier.database}, so it is left alone. "
            f"These settings name {services.in_use()['database']}. Correct them, or choose another name."
        )
    return earlier


def require_no_last_copy(path: Path, earlier: Manifest | None, new: Manifest) -> None:
    if earlier and (only_there := set(earlier.files).intersection(new.missing_files)):
        raise BackupError(
            f"{path} holds {counted(len(only_there), 'file')} that the storage lacks, so it is left alone. "
            "Choose another name."
        )
