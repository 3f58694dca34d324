"""What a caller can switch in a template, and what each switch does."""

from collections.abc import Iterator

from rolecall.checks.findings import Switch, quoted
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial
from rolecall.checks.variables import Setting
from rolecall.witnesses.effects import Effect, changes_between, effect_of
from rolecall.witnesses.model import Behaviour


def switches(trial: Trial) -> tuple[Switch, ...]:
    """Those in a message's text are only known if a rule has searched for witnesses."""
    in_text = (
        Switch(
            name=triggers_of(each),
            effect=sentence_of(each.effect),
            line=each.line,
            source=source,
            conversation=each.witness.to_json(),
        )
        for source, found in trial.prober.searches.items()
        for each in found.switches
    )
    return (*_of_variables(trial), *in_text)


def triggers_of(behaviour: Behaviour) -> str:
    phrases = (each.phrase.format(quoted(each.needle)) for each in behaviour.triggers)
    settings = (quoted(str(Setting(*each, False))) for each in behaviour.witness.variables.items())
    return " and ".join([*phrases, *settings])


def sentence_of(effect: Effect) -> str:
    if effect.error:
        return f"The template fails with {quoted(effect.error)}."
    removed, added = (quoted(text.strip() or text) for text in (effect.removed, effect.added))
    if effect.is_reordered:
        return f"The prompt's order changes, and {added if effect.added else removed} moves."
    if effect.removed and effect.added:
        return f"The prompt has {added} in place of {removed}."
    return f"The prompt gains {added}." if effect.added else f"The prompt loses {removed}."


def _of_variables(trial: Trial) -> Iterator[Switch]:
    """Each setting, on the first probe that it changes. A value that changes none is the default."""
    done = set()
    for outcome in (each for each in trial.outcomes if each.encoding):
        probe = outcome.probe
        usual = trial.outcome(probe.base) if probe.conversation.variables and not probe.case else None
        if usual and usual.encoding and probe.setting not in done and usual.text != outcome.text:
            done.add(probe.setting)
            effect = effect_of(changes_between(usual.rendered, outcome.rendered))
            yield Switch(
                name=quoted(min(probe.conversation.variables) if probe.is_guess else probe.setting),
                effect=_of_a_guess(usual, outcome) if probe.is_guess else sentence_of(effect),
                line=outcome.line_at(effect.span) if effect.span else None,
                source=outcome.source,
                conversation=probe.conversation.to_json(),
            )


def _of_a_guess(usual: Outcome, outcome: Outcome) -> str:
    """The source does not say which values the variable takes, so it got a sample."""
    (sample,) = map(str, outcome.probe.conversation.variables.values())
    before, is_written, after = outcome.text.partition(sample)
    if not is_written:
        return "It changes the prompt, and the source does not say which values it takes."
    if usual.text.startswith(before) and usual.text.endswith(after):
        replaced = usual.text[len(before) : len(usual.text) - len(after)]
        return f"The prompt has its value in place of {quoted(replaced)}."
    return "The prompt gains its value."
