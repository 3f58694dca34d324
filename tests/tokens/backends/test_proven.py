import pytest
from tokenizers import Tokenizer, models

from rolecall.errors import LoadError
from rolecall.tokens.backends.proven import Proven
from rolecall.tokens.backends.reference import Reference
from rolecall.tokens.vocabulary import Vocabulary

BATCH = [f"Row {number} is zebra-striped." for number in range(600)]


class Faulty:
    """`tokenizers`, on texts that `fault` has had its way with."""

    name, device, notes = "faulty", "a GPU", ()

    def __init__(self, vocabulary, fault):
        self._reference, self.fault = Reference(vocabulary.tokenizer), fault

    def encode(self, texts):
        return self._reference.encode(self.fault(texts))


def replacing(old, new):
    return lambda texts: [text.replace(old, new) for text in texts]


def out_of_memory(texts):
    raise RuntimeError("out of memory")


def expected(template, texts):
    return [template.encode_text(text).ids for text in texts]


def test_a_right_candidate_stays_in_charge(smollm):
    backend = Proven(Faulty(smollm.vocabulary, list), smollm.vocabulary)
    for batch in (BATCH, BATCH[:1], []):
        assert backend.encode(batch).to_lists() == expected(smollm, batch)
    assert (backend.name, backend.device, backend.notes) == ("faulty", "a GPU", ())


@pytest.mark.parametrize(
    "fault",
    [
        replacing("\r\n", "\n"),
        replacing("e\u0301", "é"),
        replacing("<|im_end|>", ""),
        replacing("a" * 99, "a"),
    ],
    ids=["line ends", "composing", "added tokens", "long words"],
)
def test_a_wrong_candidate_fails_the_proof(smollm, fault):
    backend = Proven(Faulty(smollm.vocabulary, fault), smollm.vocabulary)
    assert (backend.name, backend.device) == ("tokenizers", "cpu")
    assert "faulty gave other IDs than tokenizers for the sample" in backend.notes[0]


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        (replacing("zebra", "horse"), "faulty gave other IDs than tokenizers for a batch"),
        (lambda texts: texts[:-1], "faulty gave other IDs than tokenizers for a batch"),
        (out_of_memory, "faulty failed on a batch: out of memory"),
    ],
)
def test_a_batch_that_goes_wrong_is_done_again_by_tokenizers(smollm, fault, note):
    candidate = Faulty(smollm.vocabulary, list)
    backend = Proven(candidate, smollm.vocabulary)
    candidate.fault = fault
    assert backend.encode(BATCH).to_lists() == expected(smollm, BATCH)
    assert (backend.name, backend.notes) == ("tokenizers", (f"{note}, so tokenizers took over.",))


def test_a_text_that_tokenizers_refuses_too_does_not_count_against_the_candidate(monkeypatch):
    vocabulary = Vocabulary(Tokenizer(models.WordLevel({"a": 0}, unk_token="missing")))
    monkeypatch.setattr("rolecall.tokens.backends.proven.hard_sample", lambda added: ["a"])
    backend = Proven(Faulty(vocabulary, list), vocabulary)
    with pytest.raises(LoadError, match="cannot encode this text"):
        backend.encode(["a", "b"])
    assert backend.name == "faulty"


def test_only_a_proof_that_passed_is_kept_for_the_next_start(smollm, tmp_path, monkeypatch):
    monkeypatch.setenv("ROLECALL_CACHE", str(tmp_path))

    def is_proved_again(identity, fault=list):
        asked = []
        Proven(
            Faulty(smollm.vocabulary, lambda texts: asked.append(1) or fault(texts)),
            smollm.vocabulary,
            identity,
        )
        return bool(asked)

    assert [is_proved_again(["a"]), is_proved_again(["a"]), is_proved_again(["b"])] == [True, False, True]
    assert [is_proved_again(["c"], replacing("a", "b")) for _ in range(2)] == [True, True]
