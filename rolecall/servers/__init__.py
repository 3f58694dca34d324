"""Ask a running server what it makes of a conversation, and compare that with a template."""

from rolecall.servers.model import ServerDifference, Stops, Verification
from rolecall.servers.verdict import verify

__all__ = ["ServerDifference", "Stops", "Verification", "verify"]
