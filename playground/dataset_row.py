"""A row of a dataset run, as the playground's input."""

from typing import Any

from playground.examples import as_input
from playground.state import Input
from registry.datasets.operations import dataset_runs
from registry.datasets.pages.tags import row_name
from registry.datasets.queries import dataset_rows
from registry.models import Run
from rolecall import RolecallError


def linked_row(run: Run, number: int, is_rejected: bool = False) -> dict[str, Any]:
    """With the run's variables and clock. A row that cannot be opened gives an `error`.

    A pair opens with its chosen answer, unless `is_rejected`.
    """
    assert run.dataset
    place, settings = row_name(run.dataset, number), dataset_runs.settings_of(run)
    name = f"{place} of {run.dataset}"
    try:
        found = dataset_rows.rows(run.dataset, [number]).get(number)
        if found is None:
            return {"error": f"There is no {name}."}
        row = found.rejected if is_rejected and found.rejected else found.row
        given = as_input(row.conversation(settings.now, settings.variables).to_json())
        Input(**given).check_size()
    except RolecallError as error:
        return {"error": f"The playground cannot open {name}. {error}"}
    return {"kind": f"conversation in {place} of", "name": run.dataset.name, "input": given}
