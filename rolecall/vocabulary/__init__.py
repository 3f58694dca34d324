"""Changing a template's vocabulary, and saying what that asks of the model's weights."""

from rolecall.vocabulary.editing import edit
from rolecall.vocabulary.notes import VocabularyDifference, difference, notes
from rolecall.vocabulary.replacing import replace_tokenizer

__all__ = ["VocabularyDifference", "difference", "edit", "notes", "replace_tokenizer"]
