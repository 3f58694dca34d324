"""Generating and scoring with loaded weights. Only this module and `checkpoint` import torch."""

import gc
import inspect
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from rolecall.runs.models.batches import in_batches
from rolecall.runs.models.generator import OpenReply, Pace, Reference

MOST_LOGITS = 2**24
"""How many are held at a time while scoring: 64 MB of them."""
_NOT_NUMBERS = "The weights gave scores that are not numbers."


class Network:
    """It calls the model's forward pass itself, so no generation_config has a say."""

    notes: tuple[str, ...] = ()

    def __init__(self, model: Any, name: str, device: str) -> None:
        self.model, self.name, self.device = model, name, device
        self.embedding_rows: int = model.get_input_embeddings().weight.shape[0]
        self.context: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)

    def write(self, drafts: Sequence[OpenReply], pace: Pace) -> None:
        for draft in drafts:
            draft.error = self._fault(draft.whole, "The prompt", room=1)
        in_batches(drafts, pace, partial(self._write, pace), release_memory)

    def score(self, references: Sequence[Reference], pace: Pace) -> None:
        for reference in references:
            reference.error = self._fault(reference.whole, "The prompt with its reference reply", room=0)
        in_batches(references, pace, partial(self._score, pace), release_memory)

    def _fault(self, ids: list[int], subject: str, room: int) -> str:
        if max(ids) >= self.embedding_rows:
            return (
                f"{subject} holds ID {max(ids)}, but the weights have embeddings only for IDs 0 to "
                f"{self.embedding_rows - 1}. Resize them, or use the weights that go with this tokenizer."
            )
        if self.context and len(ids) + room > self.context:
            return f"{subject} has {len(ids):,} tokens, too many for the model's context of {self.context:,}."
        return ""

    @torch.inference_mode()
    def _write(self, pace: Pace, drafts: list[OpenReply]) -> None:
        passes = _Passes(self.model)
        ids, attended = passes.inputs([draft.whole for draft in drafts])
        while True:
            best = passes.feed(ids, attended, keep=1)[:, -1].max(dim=-1)
            for draft, token_id, logit in zip(
                drafts, best.indices.tolist(), best.values.tolist(), strict=True
            ):
                self._add(draft, token_id, logit)
            pace.pulse()
            going = [row for row, draft in enumerate(drafts) if not draft.done]
            if not going:
                return
            if len(going) < len(drafts):
                passes.keep_rows(going)
            drafts, ids = [drafts[row] for row in going], best.indices[going, None]
            attended = torch.ones_like(ids)

    def _add(self, draft: OpenReply, token_id: int, logit: float) -> None:
        if math.isnan(logit):
            draft.error = _NOT_NUMBERS
            return
        draft.add(token_id)
        draft.fills_context = len(draft.prompt) + len(draft.ids) == self.context

    @torch.inference_mode()
    def _score(self, pace: Pace, references: list[Reference]) -> None:
        """The replies line up at the right. They are fed a slice at a time, after all that precedes them."""
        passes = _Passes(self.model)
        ids, attended = passes.inputs([each.whole for each in references])
        scored = passes.padded([each.mask for each in references]).bool()
        first, last = int(scored.any(dim=0).nonzero()[0]) - 1, ids.shape[1] - 1
        width = max(1, MOST_LOGITS // (len(references) * self.embedding_rows))
        totals, fed = torch.zeros(len(references), dtype=torch.float64), 0
        for start in range(first, last, width):
            end = min(start + width, last)
            logits = passes.feed(ids[:, fed:end], attended[:, fed:end], keep=end - start).float()
            following = slice(start + 1, end + 1)
            chosen = logits.gather(-1, ids[:, following, None])[..., 0] - logits.logsumexp(dim=-1)
            totals += chosen.where(scored[:, following], 0).sum(dim=1).cpu()
            fed = end
            pace.pulse()
        for reference, total in zip(references, totals.tolist(), strict=True):
            if math.isfinite(total):
                reference.log_probability = total
            else:
                reference.error = _NOT_NUMBERS


class _Passes:
    """Forward passes over one batch, padded on the left, that share a cache."""

    def __init__(self, model: Any) -> None:
        self._model, self._takes = model, inspect.signature(model.forward).parameters
        self._cache: Any = None
        self._attended: torch.Tensor | None = None

    def padded(self, rows: Sequence[list[int]]) -> torch.Tensor:
        longest = max(map(len, rows))
        return torch.tensor([[0] * (longest - len(row)) + row for row in rows], device=self._model.device)

    def inputs(self, rows: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The padded IDs, and their attention mask."""
        return self.padded(rows), self.padded([[1] * len(row) for row in rows])

    def feed(self, ids: torch.Tensor, attended: torch.Tensor, keep: int) -> torch.Tensor:
        """The logits of the last `keep` of these positions."""
        self._attended = attended if self._attended is None else torch.cat([self._attended, attended], dim=1)
        positions = (self._attended.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        optional = {"position_ids": positions, "logits_to_keep": keep}
        output = self._model(
            input_ids=ids,
            attention_mask=self._attended,
            cache=self._cache,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self._takes},
        )
        self._cache = output.cache
        logits: torch.Tensor = output.logits[:, -keep:]
        return logits

    def keep_rows(self, rows: list[int]) -> None:
        assert self._attended is not None
        self._cache.reorder_cache(torch.tensor(rows, device=self._model.device))
        self._attended = self._attended[rows]


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
