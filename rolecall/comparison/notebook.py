"""A comparison as HTML for a notebook."""

from rolecall.comparison import wording
from rolecall.comparison.model import Comparison, Group
from rolecall.tokens.notebook import block, first_of, line, lines, of_excerpt, whole

_CHANGED = "#d99a00"


def of_comparison(comparison: Comparison) -> str:
    fields = (
        block(_CHANGED, line("", each.name), lines(wording.of_field(each))) for each in comparison.fields
    )
    return whole(
        line("", comparison.summary),
        first_of(map(_group, comparison.groups), len(comparison.groups)),
        *fields,
        lines(comparison.warnings, "Warnings"),
        lines(list(map(wording.of_unreached, comparison.unreached)), wording.UNREACHED),
        lines(list(map(wording.of_unturned, comparison.unturned)), wording.UNTURNED),
        line(wording.RAN_OUT) * comparison.ran_out,
    )


def _group(group: Group) -> str:
    sides = (("-", group.before, group.before_error), ("+", group.after, group.after_error))
    return block(
        _CHANGED,
        line(wording.of_group(group)),
        line(wording.of_example(group.conversation)),
        *(
            of_excerpt(excerpt, label) if excerpt else line(f"{label} {error or '(nothing)'}")
            for label, excerpt, error in sides
        ),
        lines([f"Also, {change}." for change in group.also]),
    )
