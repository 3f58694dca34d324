"""A folder for each group of rules, and a module for each rule. These are the names to write one with."""

from rolecall.checks.findings import Fix, Found, Severity, quoted
from rolecall.checks.passages import Passage, matches
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial

__all__ = ["Fix", "Found", "Outcome", "Passage", "Severity", "Trial", "matches", "quoted"]
