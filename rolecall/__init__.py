"""Chat templates that give a model exactly the token IDs it was trained on."""

from rolecall.checks import check
from rolecall.checks.findings import Finding, Report
from rolecall.checks.probing import Case
from rolecall.comparison import Comparison, Group, diff
from rolecall.conversation import Conversation
from rolecall.errors import (
    ConversationError,
    FieldError,
    LimitError,
    LoadError,
    RefusalError,
    RolecallError,
    TemplateError,
)
from rolecall.layout import PRESETS, Layout, Turn
from rolecall.loading import load
from rolecall.origin import Origin
from rolecall.template import Template
from rolecall.tokens.decoding import Decoder
from rolecall.tokens.encoding import Encoding, Neutralized, Token
from rolecall.tokens.snapshot import Loader

__all__ = [
    "PRESETS",
    "Case",
    "Comparison",
    "Conversation",
    "ConversationError",
    "Decoder",
    "Encoding",
    "FieldError",
    "Finding",
    "Group",
    "Layout",
    "LimitError",
    "LoadError",
    "Loader",
    "Neutralized",
    "Origin",
    "RefusalError",
    "Report",
    "RolecallError",
    "Template",
    "TemplateError",
    "Token",
    "Turn",
    "check",
    "diff",
    "load",
]
