from registry.models.cases import Case
from registry.models.checks import Check
from registry.models.files import OriginalFile, Snapshot
from registry.models.labels import PRODUCTION, Label, LabelMove
from registry.models.runs import Run
from registry.models.templates import Template
from registry.models.users import ApiToken, SetupLink, User
from registry.models.versions import Bundle, Version

__all__ = [
    "PRODUCTION",
    "ApiToken",
    "Bundle",
    "Case",
    "Check",
    "Label",
    "LabelMove",
    "OriginalFile",
    "Run",
    "SetupLink",
    "Snapshot",
    "Template",
    "User",
    "Version",
]
