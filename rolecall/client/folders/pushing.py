"""Proposing a folder's edits to the registry."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rolecall.client.folders import answers, pushed, reading
from rolecall.client.folders.answers import Change
from rolecall.client.folders.pulling import slug
from rolecall.client.remote import Remote
from rolecall.errors import RolecallError
from rolecall.formats.model_files import SETTINGS
from rolecall.merging import has_markers
from rolecall.template import Template
from rolecall.template.content import OPTIONAL, as_json, content_of

_LONGEST_TITLE = 200


@dataclass(frozen=True)
class Proposal:
    title: str = ""
    description: str = ""
    label: str | None = None
    change: int | None = None
    force: bool = False


class Push(NamedTuple):
    outcome: Literal["opened", "revised", "unchanged"]
    message: str
    digest: str
    change: Change | None = None


def push(remote: Remote, path: Path, proposal: Proposal) -> Push:
    return _Pushing(remote, reading.read(path, remote), proposal).run()


class _Pushing:
    def __init__(self, remote: Remote, folder: reading.Folder, proposal: Proposal) -> None:
        self.remote, self.proposal, self.title = remote, proposal, " ".join(proposal.title.split())
        self.settings, self.content = folder
        self.name, self.digest, self.pulled = self.settings.name, self.content.digest, self.settings.pulled
        self.named = self._named_change(proposal.change) if proposal.change else None
        self.label = slug(proposal.label or (self.named or self.settings).label, "a label")
        self.current = answers.labels(remote, self.name).get(self.label)
        self.changes = pushed.Changes(remote, self.settings, self.label)

    def run(self) -> Push:
        if answers.version(self.remote, self.name, self.pulled.version).digest != self.pulled.digest:
            raise RolecallError(
                f"v{self.pulled.version} of {self.name} at {self.remote.url} is not what this folder was "
                "pulled from. Is it another registry?"
            )
        if done := self._nothing_to_push():
            return done
        change = self.named or self.changes.continued(self.title)
        return self._revise(change) if change else self._open()

    def _named_change(self, number: int) -> Change:
        change = self.remote.get(Change, f"/changes/{number}")
        if change.template != self.name or (self.proposal.label or change.label).lower() != change.label:
            raise RolecallError(f"Change #{number} is for {change.label} of {change.template}.")
        return change

    def _nothing_to_push(self) -> Push | None:
        if self.named:
            holder = self.named if self.changes.has(self.named, self.content) else None
        else:
            holder = self.changes.holding(self.content)
        if self.current and answers.same(answers.version(self.remote, self.name, self.current), self.content):
            return self._unchanged(f"{self.label} (v{self.current}) has this content.", holder)
        if holder and not self.proposal.force:
            reason = f"change #{holder.id}, which is {holder.state}, has had this content."
            return self._unchanged(reason, holder)
        if answers.same(self.content, self.pulled) and not self.proposal.force:
            return self._unchanged(f"the folder has no edits since v{self.pulled.version} was pulled.")
        return None

    def _unchanged(self, reason: str, change: Change | None = None) -> Push:
        return Push("unchanged", f"Nothing to push: {reason}", self.digest, change)

    def _open(self) -> Push:
        # The version is saved first, and would be left behind if the registry then refused the title.
        if not self.title:
            raise RolecallError('A new change needs a title. Add --title "What the edit does".')
        if len(self.title) > _LONGEST_TITLE:
            raise RolecallError(f"The title has {len(self.title)} characters. The most is {_LONGEST_TITLE}.")
        number = self.pulled.version
        if not answers.same(self.content, self.pulled):
            edit = self._edit_of(number)
            number = self.remote.post(answers.Side, f"/templates/{self.name}/versions", **edit).number
        words = {"title": self.title, "label": self.label, "description": self.proposal.description}
        change = self.remote.post(Change, f"/templates/{self.name}/changes", version=number, **words)
        return self._pushed("opened", f"Opened change #{change.id} with v{number}.", change)

    def _revise(self, change: Change) -> Push:
        if change.state != "open":
            raise RolecallError(
                f"Change #{change.id} is {change.state}. Push without --change to open another."
            )
        head = self.changes.versions(change.id)[0]
        if answers.same(head, self.content):
            return self._unchanged(f"change #{change.id} has this content.", change)
        if not (self.proposal.force or self.changes.is_seen(head)):
            raise RolecallError(
                f"Change #{change.id} is at v{head.number}, which this folder has not seen. "
                f"Get it with `rolecall pull {self.name} --version {head.number}`, "
                "or replace it with --force."
            )
        change = self.remote.post(Change, f"/changes/{change.id}/versions", **self._edit_of(head.number))
        return self._pushed("revised", f"Added v{change.head.number} to change #{change.id}.", change)

    def _pushed(self, outcome: Literal["opened", "revised"], message: str, change: Change) -> Push:
        if self.current not in (None, change.base.number):
            message += f" {self.label} has moved to v{self.current}, so update the change on its page."
        return Push(outcome, message, self.digest, change)

    def _edit_of(self, number: int) -> dict[str, Any]:
        parent = answers.version(self.remote, self.name, number)
        _check_sendable(self.content, parent)
        return {
            "parent": number,
            "edit": _edit(self.content, parent),
            "message": pushed.noted(self.title, self.settings),
        }


def _check_sendable(content: Template, parent: answers.Version) -> None:
    if parent.tokenizers.get(content.loader) != content.snapshot.hash:
        raise RolecallError(
            f"{SETTINGS} names another tokenizer than v{parent.number} has. A push cannot change it: "
            "edit the vocabulary on the version's page, and pull the new version."
        )
    for name, source in content.sources.items():
        if has_markers(source) and has_markers(source, content_of(parent)["sources"].get(name, "")):
            raise RolecallError(f"The source “{name}” has conflict markers. Finish that merge first.")


def _edit(content: Template, parent: answers.Version) -> dict[str, Any]:
    edit, layout = as_json(content) | {"digest": content.digest}, content.authored_layout
    edit |= dict.fromkeys(OPTIONAL.intersection(content_of(parent)).difference(edit))  # Null clears it.
    sources = edit.pop("sources")
    if content.special_tokens == content_of(parent)["special_tokens"]:
        del edit["special_tokens"]
    return edit | ({"layout": layout.model_dump()} if layout else {"template": sources})
