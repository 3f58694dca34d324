"""One version's findings beside another's."""

from dataclasses import dataclass
from functools import cached_property

import rolecall
from registry.models import Check
from rolecall.checks.findings import Against

PIN_RULE = "pinned-case-differs"  # Its findings are re-pinned, never waived.


@dataclass(frozen=True)
class CheckPair:
    before: Check
    after: Check

    @property
    def failed(self) -> list[Check]:
        return [check for check in dict.fromkeys((self.before, self.after)) if check.failed]

    @property
    def done(self) -> bool:
        return self.before.done and self.after.done

    @cached_property
    def against(self) -> Against:
        return self.after.report.against(self._baseline())

    @property
    def new_errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.against.new)

    @property
    def new_warnings(self) -> int:
        return sum(finding.severity == "warning" for finding in self.against.new)

    def _baseline(self) -> rolecall.Report:
        """Another template's cases did not run on the later version, which has not fixed what they found."""
        report = self.before.report
        if self.before.version.template_id == self.after.version.template_id:
            return report
        probes = {f"case {name}" for name in self.before.cases or ()}
        return report.model_copy(
            update={"findings": tuple(f for f in report.findings if f.probe not in probes)}
        )
