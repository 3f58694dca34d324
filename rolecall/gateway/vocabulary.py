"""The proof that a server has a version's vocabulary. IDs for another model are nonsense with no error."""

from collections.abc import Callable
from functools import partial

from rolecall.gateway.servers import Server, UnfitError
from rolecall.io.text import visible
from rolecall.servers.connection import Connection, RefusedError
from rolecall.template import Template
from rolecall.tokens.vocabulary import Vocabulary

_AT_ONCE = 20_000
_SAMPLE = 200
# Decoders differ in the spaces that they put around tokens.
_NO_SPACES = str.maketrans("", "", " ▁")
_IN_BYTES = "🦜 ᚠ 𐍈 ꙮ 靐 ஃ"


class Proof:
    """The server must decode each token as the version does. Parts of characters are tried in a text."""

    def __init__(self, template: Template) -> None:
        self._vocabulary = vocabulary = template.vocabulary
        whole = [each for each in range(vocabulary.size) if _text_of(vocabulary, each) is not None]
        self._batches = [whole[start : start + _AT_ONCE] for start in range(0, len(whole), _AT_ONCE)]
        own = [each for each in (*template.stop_ids, *sorted(template.control_ids)) if each in vocabulary]
        self._sample = [*own[:_SAMPLE], *whole[:: len(whole) // _SAMPLE + 1]]
        self._in_bytes = template.encode_text(_IN_BYTES).ids

    def make(self, server: Server, connection: Connection) -> None:
        decoded = partial(server.detokenize, connection)
        for ids in (self._sample, *self._batches):
            self._compare(ids, decoded, server)
        if not self._agrees(self._in_bytes, decoded):
            raise UnfitError(f"{server.root} has another vocabulary: its tokens for bytes differ.")

    def renew(self, server: Server, connection: Connection) -> None:
        """With a sample, which is enough to notice a restart with another model."""
        self._compare(self._sample, partial(server.detokenize, connection), server)

    def _compare(self, ids: list[int], decoded: Callable[[list[int]], str], server: Server) -> None:
        if self._agrees(ids, decoded):
            return
        while len(ids) > 1:
            first, second = ids[: len(ids) // 2], ids[len(ids) // 2 :]
            ids = second if self._agrees(first, decoded) else first
        try:
            theirs = f"`{visible(decoded(ids)[:60])}`"
        except RefusedError:
            theirs = "no token"
        ours = visible(self._vocabulary.text(ids[0]) or "")
        raise UnfitError(
            f"{server.root} has another vocabulary: ID {ids[0]} is `{ours}` "
            f"in the template, and {theirs} there. Start the server with this template's model and tokenizer."
        )

    def _agrees(self, ids: list[int], decoded: Callable[[list[int]], str]) -> bool:
        ours = b"".join(self._vocabulary.pieces[each] for each in ids).decode(errors="replace")
        try:
            return decoded(ids).translate(_NO_SPACES) == ours.translate(_NO_SPACES)
        except RefusedError:  # It has no such ID.
            return False


def _text_of(vocabulary: Vocabulary, token_id: int) -> str | None:
    try:
        return vocabulary.pieces[token_id].decode()
    except KeyError, UnicodeDecodeError:
        return None
