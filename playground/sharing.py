"""The playground's one operation of its own."""

from playground.models import SharedLink
from playground.state import State
from registry.models import User, Version
from registry.operations import permissions


def share(version: Version, state: State, author: User) -> SharedLink:
    permissions.require_author(author)
    stored = state.model_dump(exclude={"edits"}) | {"edits": state.edits.model_dump(exclude_unset=True)}
    return SharedLink.objects.create(version=version, state=stored, author=author)
