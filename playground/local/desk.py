"""The model and the template file that `rolecall play` was given. Each state of that file is a revision."""

import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import rolecall
from playground.basis import Basis, Named
from registry.base.errors import OperationError, StaleError
from rolecall import Template, limits
from rolecall.errors import RolecallError
from rolecall.formats import bare, model_config, template_files
from rolecall.io.files import write_file
from rolecall.io.text import read_file

_load = lru_cache(maxsize=4)(rolecall.load)


class Desk:
    def __init__(self, name: str, model: Template, file: Path | None) -> None:
        """A file that does not exist yet starts as the model's own template."""
        self.name, self.model, self.file = name, model, file
        self._lock, self._data = threading.Lock(), self._read()
        self.revisions = [model if self._data is None else self._applied(model, self._data)]
        self.problem = ""

    @cached_property
    def context(self) -> int | None:
        return None if bare.is_bare(self.model) else model_config.context_limit_of(self.name)

    def latest(self) -> int:
        """The number of the file's revision now. While it cannot be read, the last one stays."""
        with self._lock:
            try:
                if (data := self._read()) not in (None, self._data):
                    self.revisions.append(self._applied(self.revisions[-1], data or b""))
                    self._data = data
                self.problem = ""
            except RolecallError as error:
                self.problem = str(error)
            return len(self.revisions)

    def save(self, template: Template, number: int, overwrite: bool) -> int:
        """The file holds only the source. Other edits last as long as this process."""
        if self.file is None:
            raise OperationError("Start `rolecall play` with --template FILE to save into that file.")
        if self.file.suffix.lower() == ".json" or (self._data or b"").lstrip().startswith((b'{"', b"{\n")):
            raise OperationError(
                f"{self.file.name} is JSON, which Jinja must not replace. Export the source instead."
            )
        if template.sources.keys() != {"default"}:
            raise OperationError("A Jinja file holds one source. Export each of them instead.")
        template.compile()
        if (self.latest() != number or self.problem) and not overwrite:
            raise StaleError(f"{self.file.name} has changed since this page read it.")
        with self._lock:
            has_crlf = b"\r\n" in (self._data or b"") and "\r" not in template.source
            data = template.source.replace("\n", "\r\n" if has_crlf else "\n").encode()
            write_file(self.file.resolve(), data)
            self._data = data
            self.revisions.append(template)
            return len(self.revisions)

    def _read(self) -> bytes | None:
        if self.file is None or not self.file.exists():
            return None
        return read_file(self.file, limits.SOURCE, template_files.SLACK)

    def _applied(self, base: Template, data: bytes) -> Template:
        return template_files.apply(base, data, str(self.file))


@dataclass(frozen=True)
class Revision(Basis):
    desk: Desk
    number: int

    against_name = "start"

    @property
    def saved(self) -> Named:
        return Named(
            self.desk.file.name if self.desk.file else "original", self.desk.revisions[self.number - 1]
        )

    @property
    def since(self) -> Named:
        return Named("the last save" if self.desk.file else "the start", self.start)

    @property
    def compared(self) -> Named:
        return Named("start", self.desk.revisions[0])

    def other(self, name: str) -> Named:
        if name == self.against_name:
            return self.compared
        if bare.is_jinja_file(name):
            data = read_file(Path(name).expanduser(), limits.SOURCE, template_files.SLACK)
            return Named(name, template_files.apply(self.desk.model, data, name))
        return Named(name, self.desk.model if name == self.desk.name else _load(name))
