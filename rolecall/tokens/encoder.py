"""Text to IDs, such that input never becomes a control token."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rolecall.errors import ConversationError, LoadError, UnknownOriginError
from rolecall.origin import Origin, Rendered, place_and_path
from rolecall.tokens import stretches
from rolecall.tokens.control_set import control_set
from rolecall.tokens.encoding import Encoding, Neutralized
from rolecall.tokens.guarded import Placed
from rolecall.tokens.snapshot import Snapshot
from rolecall.tokens.stretches import Tokenized
from rolecall.tokens.vocabulary import Vocabulary
lazy from rolecall.tokens.prompts import Prompts  # Its numpy would slow a command that only needs offsets.


class _Stretch(NamedTuple):
    """Text from one trusted control token up to the next. `lead` is that first token, if any."""

    start: int
    text: str
    lead: int | None


class Encoder:
    def __init__(
        self,
        vocabulary: Vocabulary,
        snapshot: Snapshot,
        control_ids: frozenset[int],
        allow: Mapping[str, Sequence[str]],
        bos_id: int | None,
    ) -> None:
        self._vocabulary, self._snapshot, self._bos_id = vocabulary, snapshot, bos_id
        self._control = control_set(vocabulary, control_ids)
        self._allowed = {(role, vocabulary.id_of(text)) for role, texts in allow.items() for text in texts}

    @property
    def tokens(self) -> frozenset[str]:
        """How its control tokens are spelled."""
        return frozenset(self._control.spellings.ids)

    def encode_plain(self, text: str, own: str, render: Callable[[], Rendered]) -> Encoding | None:
        """For a prompt without origins, which `render` gives if anything asks for them.

        None unless all its control tokens are in `own`, the part that the template is known to have written.
        """
        try:
            found = self._prompts.encode(text)
        except LoadError:  # Such as for a lone surrogate, whose line a traced render names.
            return None
        is_own = found.spelled == self._control.spellings.size_in(own)
        return self._unforged(text, found.ids, render) if is_own else None

    def encode(self, rendered: Rendered, protect: bool = True, offsets: bool = False) -> Encoding:
        text, spellings = rendered.text, self._control.spellings
        is_own = not any(self._intruders(rendered, *each) for each in spellings.in_text(text))
        if protect and is_own and not offsets:
            encoding = self._unforged(text, self._prompts.encode(text).ids, lambda: rendered)
            if encoding:
                return encoding
        parts = self._stretches(rendered, is_own)
        found = self._tokenize(parts, offsets, may_be_fast=protect)
        ids = _ids_of(found)
        mended: dict[int, Tokenized] = {}
        neutralized: list[Neutralized] = []
        if protect and not (is_own and spellings.explain(text, ids)):
            for index, part in enumerate(parts):
                if self._holds_control(part, found[index].ids):
                    (tokenized,) = self._tokenize([part], True)
                    found[index] = mended[index] = self._protected(rendered, part, tokenized, neutralized)
            ids = _ids_of(found)

        def placed() -> stretches.Offsets:
            whole = found if offsets else self._tokenize(parts, True)
            own = [mended.get(index, each) for index, each in enumerate(whole)]
            return stretches.Offsets([part.start for part in parts], own)

        return self._encoding(text, lambda: rendered, ids, lambda _: placed(), neutralized)

    def encoding_of(self, rendered: Rendered, placed: Sequence[tuple[int, int, int]]) -> Encoding:
        """For tokens that are given, each as its ID, start and end."""
        ids = [each[0] for each in placed]
        return self._encoding(rendered.text, lambda: rendered, ids, lambda _: [each[1:] for each in placed])

    @cached_property
    def _prompts(self) -> Prompts:
        return Prompts(self._vocabulary, self._snapshot, self._control)

    def _unforged(self, text: str, ids: list[int], render: Callable[[], Rendered]) -> Encoding | None:
        """For a text that spells no control token that it may not. None if it may have got one otherwise."""
        is_sure = self._control.spellings.explain(text, ids)
        return self._encoding(text, render, ids, self._offsets) if is_sure else None

    def _offsets(self, rendered: Rendered) -> list[tuple[int, int]]:
        return self.encode(rendered, protect=False, offsets=True).offsets

    def _encoding(
        self,
        text: str,
        render: Callable[[], Rendered],
        ids: list[int],
        offsets: Callable[[Rendered], Sequence[tuple[int, int]]],
        neutralized: Sequence[Neutralized] = (),
    ) -> Encoding:
        return Encoding(
            text,
            ids,
            list(neutralized),
            render,
            self._vocabulary,
            self._control.ids,
            self._control.is_control,
            offsets,
            self._bos_id,
        )

    def _stretches(self, rendered: Rendered, is_own: bool) -> list[_Stretch]:
        """`is_own` says that no control token in it has an intruder."""
        cuts: list[tuple[int, int | None]] = [(0, None)]
        for match in self._control.boundary_pattern.finditer(rendered.text):
            token_id = self._control.boundaries[match[0]]
            if is_own or not self._intruders(rendered, token_id, *match.span()):
                cuts.append((match.start(), token_id))
        pairs = pairwise([*cuts, (len(rendered.text), None)])
        return [
            _Stretch(start, rendered.text[start:end], lead)
            for (start, lead), (end, _) in pairs
            if start < end
        ]

    def _tokenize(
        self, parts: Sequence[_Stretch], offsets: bool, may_be_fast: bool = False
    ) -> list[Tokenized]:
        texts = [part.text for part in parts]
        if may_be_fast and not offsets:  # fastokens gives no offsets.
            return [Tokenized(self._prompts.encode(text).ids, None) for text in texts]
        quickly = (lambda text: self._prompts.with_offsets(text)) if may_be_fast else None
        return stretches.tokenize(self._vocabulary.tokenizer, self._snapshot.hash, texts, offsets, quickly)

    def _holds_control(self, part: _Stretch, ids: list[int]) -> bool:
        return not self._control.ids.isdisjoint(ids[1:] if ids and ids[0] == part.lead else ids)

    def _intruders(self, rendered: Rendered, token_id: int, start: int, end: int) -> list[Origin]:
        """Those who wrote part of this control token and have no right to."""
        return [
            origin
            for origin in rendered.origins_between(start, end)
            if origin.kind != "template" and (origin.role, token_id) not in self._allowed
        ]

    def _protected(
        self, rendered: Rendered, part: _Stretch, tokenized: Tokenized, report: list[Neutralized]
    ) -> Tokenized:
        """The stretch again, with the control tokens that input touches as ordinary text."""
        kept, forged = [], []
        for hit in self._control.hits(rendered.text, _placed(tokenized, part.start)):
            if intruders := self._intruders(rendered, *hit):
                forged.append(self._neutralized(rendered, hit, intruders))
            else:
                kept.append(hit)
        if not forged:
            return tokenized
        report += forged
        kept += self._overlapped(rendered, part, forged, kept)
        local = sorted(
            (Placed(i, a - part.start, b - part.start) for i, a, b in kept), key=lambda hit: hit.start
        )
        tokens = self._control.guarded.encode(part.text, local)
        if [hit.id for hit in self._control.hits(part.text, tokens)] != [hit.id for hit in local]:
            raise ConversationError(
                f"The text of {place_and_path(forged[0].path)} spells {forged[0].token}, "
                "which this tokenizer cannot write as text."
            )
        return Tokenized([token.id for token in tokens], [(token.start, token.end) for token in tokens])

    def _overlapped(
        self, rendered: Rendered, part: _Stretch, forged: list[Neutralized], kept: list[Placed]
    ) -> list[Placed]:
        """The template's own control tokens that a forged one ran into, and so hid."""
        edges = [part.start, *(edge for hit in kept for edge in hit[1:]), part.start + len(part.text)]
        ends = [found.end for found in forged]
        return [
            hit
            for start, end in zip(edges[::2], edges[1::2], strict=True)
            for span in rendered.template_spans(start, end)
            for hit in self._control.spelled(rendered.text, *span)
            if (index := bisect_right(ends, hit.start)) < len(forged) and forged[index].start < hit.end
        ]

    def _neutralized(self, rendered: Rendered, hit: Placed, intruders: list[Origin]) -> Neutralized:
        token = self._vocabulary.text(hit.id) or ""
        for origin in intruders:
            if origin.kind == "input":
                return Neutralized(token, hit.id, origin.path or "", hit.start, hit.end)
        lines = [origin.line for origin in rendered.origins_between(0, hit.end) if origin.line]
        raise UnknownOriginError(
            f"The control token {token} is built from text whose origin is unknown, such as a number, so it "
            "cannot be told from a forgery. Spell the whole token in the template.",
            lines[-1] if lines else None,
        )


def _ids_of(found: Sequence[Tokenized]) -> list[int]:
    ids: list[int] = []
    for each in found:
        ids += each.ids
    return ids


def _placed(tokenized: Tokenized, shift: int) -> list[tuple[int, int, int]]:
    pairs = zip(tokenized.ids, tokenized.offsets or (), strict=True)
    return [(token_id, start + shift, end + shift) for token_id, (start, end) in pairs]
