"""`--record`: requests with their replies, as a JSONL dataset."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import BoundedSemaphore
from typing import Any

import msgspec

from rolecall.errors import RolecallError
from rolecall.gateway.request import ChatRequest

_MOST_WAITING = 100

logger = logging.getLogger(__package__)


class Recorder:
    """Each row is one append, so gateways may share a file. A slow or full disk holds up no reply."""

    def __init__(self, path: Path) -> None:
        self._path, self._thread, self._room = path, ThreadPoolExecutor(1), BoundedSemaphore(_MOST_WAITING)
        try:
            with self._open() as file:
                if file.seek(0, os.SEEK_END):
                    file.seek(0)
                    if path.suffix.lower() != ".jsonl" or file.read(1) != b"{":
                        raise RolecallError(f"{path} exists and is no JSONL file, so nothing is added to it.")
        except OSError as error:
            raise RolecallError(f"{path} cannot be written: {error.strerror}.") from None

    def add(self, request: ChatRequest, answer: dict[str, Any]) -> None:
        if self._room.acquire(blocking=False):
            self._thread.submit(self._append, request, answer)
        else:
            logger.warning("A request was not recorded, since %s is slow to write.", self._path)

    def close(self) -> None:
        self._thread.shutdown()

    def _open(self) -> Any:
        return open(self._path, "a+b", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600))

    def _append(self, request: ChatRequest, answer: dict[str, Any]) -> None:
        asked = {
            "messages": request.messages,
            "tools": request.offered,
            "documents": request.documents,
            "chat_template_kwargs": request.chat_template_kwargs,
            "reasoning_effort": request.effort,
        }
        row = {name: value for name, value in asked.items() if value} | {"response": answer}
        # A line break can only be between the tokens of the request's own JSON.
        line = msgspec.json.encode(row).replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"
        try:
            with self._open() as file:
                if end := file.seek(0, os.SEEK_END):  # A full disk may have cut the last row short.
                    file.seek(end - 1)
                    line = line if file.read(1) == b"\n" else b"\n" + line
                if file.write(line) < len(line):
                    raise OSError(0, "the disk is full")
        except OSError as error:
            logger.warning("A request was not recorded in %s: %s.", self._path, error.strerror)
        finally:
            self._room.release()
