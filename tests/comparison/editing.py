from functools import cache

from tests.models import loaded, trl_templates


@cache
def qwen3():
    return loaded("models/qwen3").replace(template=trl_templates()["qwen3"])


def edited(template, *replacements):
    source = template.source
    for old, new in replacements:
        assert old in source
        source = source.replace(old, new)
    return template.replace(template=source)


def line_of(template, text):
    return template.source[: template.source.index(text)].count("\n") + 1


def marked(excerpt):
    return "".join(token.text for token in excerpt.tokens if token.marked)


ONE_LINE = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' }}{{ m.content }}{{ '<|im_end|>\\n' }}"
    "{% if m.role == 'critic' %}{{ 'Hmm.' }}{% endif %}{{ 'Psst.' if m.secret else '' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
NO_THINK_END = ("'<think>\\n\\n</think>\\n\\n'", "'<think>\\n\\n'")
SPACE_IN_PROMPT = ("assistant\\n' }}", "assistant ' }}")
RENAMED_ARGUMENTS = ('"arguments": \' }}', '"parameters": \' }}')
