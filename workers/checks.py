"""The steps of a check."""

import rolecall
from registry.operations import checks
from registry.operations.runs import Lease


def check_version(lease: Lease) -> None:
    work = checks.work_of(lease.run)
    if work is None:
        lease.succeed(lease.run.version)
        return
    lease.report("Running the probes and the rules", 0.2)
    checks.finish(lease, work, rolecall.check(work.content, work.cases))
