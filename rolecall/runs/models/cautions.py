"""What a reader must know of the templates to read a run's figures rightly."""

from collections.abc import Iterator, Sequence

from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.io.wording import counted
from rolecall.runs.models.prompts import Prompt
from rolecall.runs.models.tallies import NO_VERDICT
from rolecall.template import Template

_OTHER_TOKENIZER = "The two templates have different tokenizers, and the same weights ran both."


def of_run(template: Template, against: Template | None, prompts: Sequence[Prompt]) -> list[str]:
    ours = list(_of_template(template, prompts))
    if against is None:
        return ours
    theirs = list(_of_template(against, prompts))
    return [
        *ours,
        *(f"With the other template: {each}" for each in theirs),
        *[_OTHER_TOKENIZER] * (template.snapshot.hash != against.snapshot.hash),
        NO_VERDICT,
    ]


def _of_template(template: Template, prompts: Sequence[Prompt]) -> Iterator[str]:
    if count := sum(_loses_tools(template, prompt.conversation) for prompt in prompts):
        yield f"The template leaves out the tools of {counted(count, 'prompt')}, so the model never saw them."
    for part, reason in template.reply_format.unsupported.items():
        yield f"The parser cannot read a reply's {part}. {reason}"


def _loses_tools(template: Template, conversation: Conversation) -> bool:
    if not conversation.tools:
        return False
    given = conversation.with_parsed_arguments()
    try:
        texts = {template.render_conversation(each).text for each in (given, given.changed(tools=None))}
    except RolecallError:
        return False
    return len(texts) == 1
