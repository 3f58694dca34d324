"""Writes docs/settings.md."""

from rolecall import limits
from rolecall.site import environment

_PAGE = """\
# Settings

<!-- Generated: python -m rolecall.site.reference > docs/settings.md -->

Every setting is an environment variable. Give `rolecall serve`, `worker` and `manage` the same ones.

## The site

| Variable | Default | Meaning |
|---|---|---|
{settings}

Imports also honour huggingface_hub's own variables, such as `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`.

## Limits

These hold for the library and the CLI too. Input past a limit gets a refusal that names the variable.

| Variable | Default | In | Limits |
|---|---|---|---|
{limits}
"""


def page() -> str:
    settings = (
        f"| `{s.name}` | {f'`{s.default}`' if s.default else ''} | {s.meaning} |" for s in environment.ALL
    )
    rows = (f"| `{limit.setting}` | {limit} | {limit.unit} | {limit.subject} |" for limit in limits.ALL)
    return _PAGE.format(settings="\n".join(settings), limits="\n".join(rows))


if __name__ == "__main__":
    print(page(), end="")
