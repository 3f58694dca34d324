"""A model run's result, laid out with a column for each version."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast
from urllib.parse import urlencode

from django.urls import reverse

from registry.model_runs.queries import model_reports
from registry.models import PromptResult, Run, Version
from rolecall.runs.models import Evaluation, Outcome, Result, Tally
from rolecall.runs.models.model import Parsing
from rolecall.runs.models.tallies import NO_VERDICT


class Side(NamedTuple):
    version: Version
    tally: Tally
    fix_url: str  # the playground, with the suggested stop added


class Count(NamedTuple):
    key: str
    label: str
    values: list[int]

    @property
    def found(self) -> bool:
        return any(self.values)


class Answered(NamedTuple):
    result: Result
    outcomes: list[tuple[Version, Outcome]]


@dataclass(frozen=True)
class ModelReport:
    """The version that is compared with comes first, as in a diff."""

    run: Run
    no_verdict = NO_VERDICT

    @cached_property
    def evaluation(self) -> Evaluation:
        return model_reports.evaluation_of(self.run)

    @cached_property
    def sides(self) -> list[Side]:
        tallies = self._by_version(self.evaluation.tally, self.evaluation.against)
        return [Side(version, tally, self._fix_url(version, tally)) for version, tally in tallies]

    @property
    def counts(self) -> list[Count]:
        return [
            Count(key, flag.label, [getattr(side.tally, key) for side in self.sides])
            for key, flag in model_reports.FLAGS.items()
        ]

    @property
    def endings(self) -> dict[str, list[int]]:
        return _merged([side.tally.endings for side in self.sides])

    @property
    def leaked(self) -> list[str]:
        return list(_merged([side.tally.leaked for side in self.sides]))

    @cached_property
    def parsings(self) -> list[Parsing]:
        """Empty for a run from before replies were parsed."""
        return [side.tally.parsing for side in self.sides if side.tally.parsing]

    @property
    def problems(self) -> dict[str, list[int]]:
        return _merged([each.problems for each in self.parsings])

    @property
    def unparsed(self) -> Count:
        return Count("unparsed", "Did not parse", [each.unparsed for each in self.parsings])

    @property
    def faulty_calls(self) -> list[Count]:
        """Empty if the model made no call."""
        if not any(each.checked or each.unchecked for each in self.parsings):
            return []
        return [
            Count("unfitting", "Did not fit", [each.unfitting for each in self.parsings]),
            Count("unchecked", "Could not be checked", [each.unchecked for each in self.parsings]),
        ]

    @property
    def model(self) -> str:
        """What a branch, an alias or a server came to. Empty if the run named that very commit."""
        weights, found = self.run.arguments["weights"], self.evaluation.model
        return "" if f"{weights.get('hub')}@{weights.get('revision')}".startswith(found) else found

    @property
    def notes(self) -> list[str]:
        return [note for note in self.evaluation.notes if note != NO_VERDICT]

    @property
    def filters(self) -> list[tuple[str, str, int]]:
        """The key, the name and the count of each choice that leaves any prompts."""
        listed = self.run.model_result.listed
        names = {"differing": "Differ", "running_on": "Ran on", "leaking": "Leaked", "cut": "Cut"}
        names |= {"at_limit": "At the limit", "unparsed": "Not parsed", "unfitting": "Calls do not fit"}
        names |= {"unchecked": "Calls not checked", "errors": "Not asked"}
        return [(key, name, len(listed[key])) for key, name in names.items() if listed.get(key)]

    def answered(self, row: PromptResult) -> Answered:
        result = Result.model_validate(row.content)
        return Answered(result, self._by_version(result.outcome, result.against))

    def _by_version(self, ours: Any, theirs: Any) -> list[tuple[Version, Any]]:
        earlier = [(self.run.against, theirs)] if self.run.against else []
        return [*earlier, (cast(Version, self.run.version), ours)]

    def _fix_url(self, version: Version, tally: Tally) -> str:
        if tally.suggestion is None:
            return ""
        stop, change = tally.suggestion.stop, self.run.change
        query = {"version": version.number, "stop_id" if isinstance(stop, int) else "stop_string": stop}
        if change and change.is_open and change.head_id == version.pk:
            query["change"] = change.pk
        template = cast(Version, self.run.version).template
        return f"{reverse('playground:template', args=[template.name])}?{urlencode(query)}"


def _merged(counts: list[dict[str, int]]) -> dict[str, list[int]]:
    return {key: [each.get(key, 0) for each in counts] for found in reversed(counts) for key in found}
