"""What every format's `export` takes and gives."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rolecall.template import Template


@dataclass(frozen=True)
class Target:
    """`name` is what the server will call the model. `weights` is its hub name, folder or file, if known.

    `generation_config` has the sampling defaults to keep, if not those that the template was imported with.
    """

    name: str = "model"
    weights: str = ""
    generation_config: bytes | None = field(default=None, repr=False)

    def has_weights_of(self, template: Template) -> bool:
        """Weights that are not named are taken to be those of the model that it was imported from."""
        return self.weights in ("", template.provenance.source)

    @property
    def names_gguf(self) -> bool:
        return self.weights.lower().endswith(".gguf")

    @property
    def names_relative_path(self) -> bool:
        """Such weights are looked for in the export's folder. `org/model` is taken for a hub name."""
        return self.weights.startswith((".", "~")) or (self.names_gguf and not os.path.isabs(self.weights))  # noqa: PTH117


class Step(str):
    """A note that asks something of the user. Without it the server fails, or strays from the template."""

    __slots__ = ()


def steps_among(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if isinstance(note, Step)]


@dataclass(frozen=True, kw_only=True)
class Export:
    """A template in a server's own form. In `losses` and `notes`, backticks quote exact text.

    `command` starts the server, from the folder that holds the `files`. `losses` are the ways in which the
    model would get other tokens or stop elsewhere, or a parser that the server lacks; with any, it is lossy.
    `notes` are what else to know. Its `steps` are those to act on, such as a field that requests must carry.
    `proved` counts the probes that matched.
    `lacks_settings` says that it replaces configs of the model's whose settings were not at hand to keep.
    """

    files: Mapping[str, bytes] = field(repr=False)
    command: str = ""
    losses: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    proved: int = 0
    lacks_settings: bool = False

    @property
    def steps(self) -> list[str]:
        return steps_among(self.notes)

    @property
    def remarks(self) -> list[str]:
        """The notes that ask for nothing."""
        return [note for note in self.notes if not isinstance(note, Step)]
