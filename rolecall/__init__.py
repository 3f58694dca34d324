"""Chat templates that give a model exactly the token IDs it was trained on."""

from rolecall.errors import (
    ConversationError,
    ExportError,
    FieldError,
    LimitError,
    LoadError,
    LossyExportError,
    RefusalError,
    RolecallError,
    ServerError,
    TemplateError,
    UnreadWarning,
)
lazy from rolecall.checks import check
lazy from rolecall.checks.findings import Finding, Report
lazy from rolecall.checks.probing import Case
lazy from rolecall.client.client import Client
lazy from rolecall.client.remote import RegistryError
lazy from rolecall.comparison import Comparison, Group, diff
lazy from rolecall.conversation import Conversation
lazy from rolecall.layout import PRESETS, Layout, Turn
lazy from rolecall.loading import load
lazy from rolecall.origin import Origin
lazy from rolecall.replies.model import ReplyFormat
lazy from rolecall.replies.parser import Parser
lazy from rolecall.replies.reply import Delta, Problem, Reply
lazy from rolecall.replies.rollout import Rollout
lazy from rolecall.template import Template
lazy from rolecall.tokens.decoding import Decoder
lazy from rolecall.tokens.encoding import Encoding, Neutralized, Token
lazy from rolecall.tokens.snapshot import Loader

__all__ = [
    "PRESETS",
    "Case",
    "Client",
    "Comparison",
    "Conversation",
    "ConversationError",
    "Decoder",
    "Delta",
    "Encoding",
    "ExportError",
    "FieldError",
    "Finding",
    "Group",
    "Layout",
    "LimitError",
    "LoadError",
    "Loader",
    "LossyExportError",
    "Neutralized",
    "Origin",
    "Parser",
    "Problem",
    "RefusalError",
    "RegistryError",
    "Reply",
    "ReplyFormat",
    "Report",
    "RolecallError",
    "Rollout",
    "ServerError",
    "Template",
    "TemplateError",
    "Token",
    "Turn",
    "UnreadWarning",
    "check",
    "diff",
    "load",
]
