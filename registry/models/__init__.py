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
