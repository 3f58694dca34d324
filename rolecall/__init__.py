"""Chat templates that give a model exactly the token IDs it was trained on."""

import threading
from importlib import import_module
from typing import TYPE_CHECKING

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

# Each is imported when it is first used, so that the GPU's code runs where only its own needs are installed.
_HOMES = {
    "checks": ("check",),
    "checks.findings": ("Finding", "Report"),
    "checks.probing": ("Case",),
    "client.client": ("Client",),
    "comparison": ("Comparison", "Group", "diff"),
    "conversation": ("Conversation",),
    "layout": ("PRESETS", "Layout", "Turn"),
    "loading": ("load",),
    "origin": ("Origin",),
    "replies.model": ("ReplyFormat",),
    "replies.parser": ("Parser",),
    "replies.reply": ("Delta", "Problem", "Reply"),
    "replies.rollout": ("Rollout",),
    "client.remote": ("RegistryError",),
    "template": ("Template",),
    "tokens.decoding": ("Decoder",),
    "tokens.encoding": ("Encoding", "Neutralized", "Token"),
    "tokens.snapshot": ("Loader",),
}

if TYPE_CHECKING:
    from rolecall.checks import check
    from rolecall.checks.findings import Finding, Report
    from rolecall.checks.probing import Case
    from rolecall.client.client import Client
    from rolecall.client.remote import RegistryError
    from rolecall.comparison import Comparison, Group, diff
    from rolecall.conversation import Conversation
    from rolecall.layout import PRESETS, Layout, Turn
    from rolecall.loading import load
    from rolecall.origin import Origin
    from rolecall.replies.model import ReplyFormat
    from rolecall.replies.parser import Parser
    from rolecall.replies.reply import Delta, Problem, Reply
    from rolecall.replies.rollout import Rollout
    from rolecall.template import Template
    from rolecall.tokens.decoding import Decoder
    from rolecall.tokens.encoding import Encoding, Neutralized, Token
    from rolecall.tokens.snapshot import Loader
else:
    # Python fails a thread that imports a package while another begins with one of its modules.
    _importing = threading.RLock()

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                with _importing:
                    return globals().setdefault(name, getattr(import_module(f"rolecall.{module}"), name))
        raise AttributeError(f"module 'rolecall' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
