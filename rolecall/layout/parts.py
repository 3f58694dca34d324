"""A layout's optional parts, tools and reasoning, and the Jinja of each."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict

from rolecall.layout import jinja, json_strings
from rolecall.layout.jinja import Code


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Markers(_Part):
    """What is written before and after one piece of a message."""

    prefix: str = ""
    suffix: str = ""

    def around(self, lines: list[str]) -> list[str]:
        return [*jinja.write(self.prefix), *lines, *jinja.write(self.suffix)]


class Tools(_Part):
    """How tools are listed, and how calls and results are written."""

    listing: Literal["lines", "array"] = "lines"
    """Each tool is a line of JSON, or all are one JSON array. They follow the system prompt."""
    calls: Literal["json", "tags"] = "json"
    """A call is a JSON object, or a name and then a tag for each argument."""
    results: Literal["user", "tool"] = "user"
    """The role in whose turn results stand. Results in a row share one turn."""
    tools: Markers = Markers(prefix="You can call these tools:\n<tools>\n", suffix="\n</tools>")
    call: Markers = Markers(prefix="<tool_call>\n", suffix="\n</tool_call>")
    key: Markers = Markers(prefix="\n<arg_key>", suffix="</arg_key>")
    """Around an argument's name, if calls have tags."""
    value: Markers = Markers(prefix="\n<arg_value>", suffix="</arg_value>")
    """Around an argument's value, if calls have tags. A string is written as it is, and the rest as JSON."""
    result: Markers = Markers(prefix="<tool_response>\n", suffix="\n</tool_response>")
    separator: str = "\n"
    """What stands between text and a call, two calls, or two results."""

    def texts(self) -> Iterator[str]:
        tags = (self.key, self.value) if self.calls == "tags" else ()
        for markers in (self.tools, self.call, *tags, self.result):
            yield from (markers.prefix, markers.suffix)
        yield self.separator

    def macros(self) -> list[str]:
        """Defines `listing(tools)` and `tool_call(function)`."""
        listed = jinja.write(Code("tools | tojson"))
        if self.listing == "lines":
            line = [*jinja.choose({"not loop.first": jinja.write("\n")}), *jinja.write(Code("tool | tojson"))]
            listed = jinja.block("for tool in tools", line)
        has_tags = self.calls == "tags"
        call = self.call.around(self._tagged_call() if has_tags else self._json_call())
        argument = [
            *self.key.around(jinja.write(Code("key"))),
            *self.value.around(jinja.write(Code("value"))),
        ]
        return [
            *jinja.block("macro listing(tools)", self.tools.around(listed)),
            *(jinja.block("macro argument(key, value)", argument) if has_tags else []),
            *(json_strings.MACROS if has_tags else []),
            *jinja.block(
                "macro tool_call(function)", [*jinja.assign("given", "function.arguments or {}"), *call]
            ),
        ]

    def written_calls(self) -> list[str]:
        separator = jinja.choose({"content or not loop.first": jinja.write(self.separator)})
        call = jinja.write(Code("tool_call(each.function or each)"))
        return jinja.block("for each in message.tool_calls or []", [*separator, *call])

    def written_result(self, opening: str, content: Code, closing: str) -> list[str]:
        is_first = "loop.first or messages[loop.index0 - 1].role != 'tool'"
        is_last = "loop.last or messages[loop.index0 + 1].role != 'tool'"
        return [
            *jinja.choose({is_first: jinja.write(opening)}, jinja.write(self.separator)),
            *jinja.write(self.result.prefix, content, self.result.suffix),
            *jinja.choose({is_last: jinja.write(closing)}),
        ]

    def _json_call(self) -> list[str]:
        name, arguments = Code("function.name | tojson"), Code("given if given is string else given | tojson")
        pieces = ('{"name": ', name, ', "arguments": ', arguments, "}")
        return [line for piece in pieces for line in jinja.write(piece)]

    def _tagged_call(self) -> list[str]:
        one = jinja.write(Code("argument(key, value if value is string else value | tojson)"))
        of_string = {"given is string": jinja.write(Code("arguments_in(given | trim)"))}
        return [
            *jinja.write(Code("function.name")),
            *jinja.choose(of_string, jinja.block("for key, value in given | items", one)),
        ]


class Reasoning(_Part):
    """How a reply's `reasoning_content` is written, before its text."""

    keep: Literal["all", "current"] = "all"
    """Every reply keeps it, or only those since the last user message, which gives no stable prefix."""
    markers: Markers = Markers(prefix="<think>\n", suffix="\n</think>\n\n")

    def preamble(self) -> list[str]:
        if self.keep == "all":
            return []
        found = jinja.choose({"message.role == 'user'": jinja.assign("question.index", "loop.index0")})
        return [
            *jinja.assign("question", "namespace(index=-1)"),
            *jinja.block("for message in messages", found),
        ]

    @property
    def condition(self) -> str:
        return "message.reasoning_content" + (
            "" if self.keep == "all" else " and loop.index0 > question.index"
        )

    def written(self) -> list[str]:
        lines = jinja.write(self.markers.prefix, Code("message.reasoning_content"), self.markers.suffix)
        return jinja.choose({self.condition: lines})
