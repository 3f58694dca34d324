"""`--record`: requests with their replies, as a JSONL dataset."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import BoundedSemaphore
from typing import Any

import msgspec

from rolecall.errors import RolecallError
from rolecall.gateway.messages import Messages
from rolecall.gateway.request import ChatRequest

_MOST_WAITING = 100

logger = logging.getLogger(__package__)


class Recorder:
    """Each row is one append, so gateways may share a file. A slow or full disk holds up no reply."""

    def __init__(self, path: Path) -> None:
        self._path, self._thread, self._room = path, ThreadPoolExecutor(1), BoundedSemaphore(_MOST_WAITING)
        if path.suffix.lower() != ".jsonl":
            raise RolecallError(f"{path} would be no JSONL file. End its name with .jsonl.")
        try:
            self._open().close()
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
        given = Messages(request.messages)
        if request.continue_final_message or given.is_prefix:
            begun = given.read.pop()
            answer["choices"] = [
                each | {"message": _joined(begun, each["message"])} for each in answer["choices"]
            ]
        asked = {
            "messages": given.read,
            "tools": request.offered,
            "documents": request.documents,
            "chat_template_kwargs": request.chat_template_kwargs,
            "reasoning_effort": request.effort,
        }
        row = {name: value for name, value in asked.items() if value} | {"response": answer}
        line = msgspec.json.encode(row) + b"\n"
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


def _joined(begun: dict[str, Any], rest: dict[str, Any]) -> dict[str, Any]:
    texts = {key: begun.get(key, "") + (rest.get(key) or "") for key in ("content", "reasoning_content")}
    return rest | {"reasoning": None} | {key: text for key, text in texts.items() if text}
