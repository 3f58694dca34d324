"""Turning a new revision on the hub into a change.

The revision is saved as the hub has it, and proposed on top of the revision last imported.
Where production has edits of its own, that change is behind, and the ordinary merge brings them in.
"""

from dataclasses import dataclass, replace
from typing import cast

from django.db import transaction
from django.db.models import Q

import rolecall
from registry.base.errors import UnchangedError
from registry.models import Change, Template, UpstreamRevision, Version
from registry.review.operations import changes, merges
from registry.runs.operations.runs import Lease
from registry.versions.operations import files, template_files, tokenizer_builds, versions
from registry.versions.operations.template_files import TemplateFile
from rolecall.formats.model_files import ModelFiles
from rolecall.merging import merge
from rolecall.template.provenance import Provenance


@dataclass(frozen=True)
class Revision:
    """A model as the hub has it, under the import's template file if any, without any edit of ours."""

    originals: ModelFiles
    content: rolecall.Template
    template_file: TemplateFile | None = None

    def __str__(self) -> str:
        return self.commit[:12]

    @property
    def commit(self) -> str:
        return self.originals.provenance.revision

    @property
    def message(self) -> str:
        under = f", with {self.template_file.name}" if self.template_file else ""
        return f"{self.originals.provenance.source} at {self}, as on the hub{under}"

    def prepare(self) -> versions.UnsavedVersion:
        hashes = files.store_originals(self.originals.files) | template_files.store(self.template_file)
        return versions.prepare(self.content, hashes)


def revisions(template: Template, old: ModelFiles, new: ModelFiles) -> tuple[Revision, Revision]:
    """Both are read as the import was. A loader chosen since then is an edit of ours."""
    first = template.versions.earliest("number")
    file = TemplateFile.among(first.original_files)
    before, after = (_read(each, cast(rolecall.Loader, first.loader), file) for each in (old, new))
    if file and after.content.sources != before.content.sources:
        # The Jinja is the file's, so the hub has no say in it, even through a source of another name.
        after = replace(after, content=after.content.replace(template=before.content.sources))
    return before, after


def _read(originals: ModelFiles, loader: rolecall.Loader, file: TemplateFile | None) -> Revision:
    content = tokenizer_builds.read(originals, loader)
    return Revision(originals, file.on(content) if file else content, file)


def stored_files(production: Version) -> ModelFiles | None:
    """The files of the revision last imported, if an import or an earlier check stored them."""
    provenance = Provenance(production.provenance_source, production.provenance_revision)
    same = production.template.versions.filter(provenance_revision=provenance.revision)
    first = same.filter(Q(number=1) | Q(author=None)).order_by("number").first()
    hashes = template_files.without(first.original_files) if first else {}
    return ModelFiles(files.read_originals(hashes), provenance) if hashes else None


def finish_if_known(lease: Lease, production: Version, commit: str) -> bool:
    """End the run if the hub's commit has already been imported or examined."""
    if commit == production.provenance_revision:
        _end(lease, f"Up to date: the hub is still at {commit[:12]}, the revision last imported.")
    elif known := production.template.upstream_revisions.filter(revision=commit).first():
        change = known.change
        fate = f"was proposed as change {change}, which is {change.state}" if change else "needed no change"
        _end(lease, f"Nothing new: the hub is at {known.revision[:12]}, which {fate}.", known)
    else:
        return False
    return True


def finish(lease: Lease, production: Version, old: Revision, new: Revision) -> None:
    template, needless = production.template, _why_needless(production, old, new)
    prepared = None if needless else (_holding(production, old) or old.prepare(), new.prepare())
    with transaction.atomic():
        template.lock()
        lease.renew()
        if finish_if_known(lease, production, new.commit):
            return
        change = _open(template, old, new, *prepared) if prepared else None
        found = template.upstream_revisions.create(
            revision=new.commit, digest=new.content.digest, change=change
        )
    outcome = _merge_ours(change) if change else f"{needless}, so no change was opened."
    _end(lease, f"The hub has a new revision, {new}. {outcome}", found)


def _why_needless(production: Version, old: Revision, new: Revision) -> str:
    last_seen = production.template.upstream_revisions.order_by("pk").last()
    if new.content.digest == old.content.digest:
        return "It alters nothing of the template"
    if last_seen and last_seen.digest == new.content.digest:
        return f"It alters nothing of the template since {last_seen.revision[:12]}"
    merged = merge(old.content, new.content, production.to_template())
    if not merged.conflicts and versions.holds(production, merged.template):
        return f"Production ({production}) already has all that it alters"
    return ""


def _holding(production: Version, old: Revision) -> Version | None:
    """A version that is the old revision and nothing else. A fork of an edited version has none."""
    if versions.holds(production, old.content):
        return production
    same = production.template.versions.filter(provenance_revision=old.commit, digest=old.content.digest)
    return next((each for each in same.order_by("number") if versions.holds(each, old.content)), None)


def _open(
    template: Template,
    old: Revision,
    new: Revision,
    base: Version | versions.UnsavedVersion,
    head: versions.UnsavedVersion,
) -> Change:
    model = new.originals.provenance.source
    if isinstance(base, versions.UnsavedVersion):
        base = versions.append(template, base, None, None, old.message)
    version = versions.append(template, head, base, None, new.message)
    description = f"`{model}` has moved from `{old}` to `{new}` on the hub."
    earlier = template.changes.filter(state=Change.State.OPEN, upstream__isnull=False).order_by("pk").last()
    if earlier:
        description += f"\n\nThis supersedes change [{earlier}]({earlier.get_absolute_url()})."
    proposal = changes.Proposal(f"Update to upstream revision {new}", description=description)
    return changes.begin(version, proposal, None, base)


def _merge_ours(change: Change) -> str:
    try:
        merges.merge_cleanly(change, None)
    except UnchangedError:
        return f"It is proposed as change {change}."
    except rolecall.RolecallError as error:
        return f"It is proposed as change {change}, but could not be merged with our own edits. {error}"
    return f"It is proposed as change {change}, merged with our own edits."


@transaction.atomic
def _end(lease: Lease, outcome: str, found: UpstreamRevision | None = None) -> None:
    """The run's last step says what happened."""
    lease.report(outcome, 1)
    lease.succeed(lease.run.version)
    if found:
        found.runs.add(lease.run)
