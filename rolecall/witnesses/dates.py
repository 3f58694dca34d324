"""The dates that a template may be waiting for."""

import calendar
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import combinations
from typing import Any

FAR = (datetime(2099, 12, 28, 23, 58, 59), datetime(2001, 2, 3, 4, 5, 6))
"""They differ from any usual date in every part."""

_DIRECTIVE = re.compile(r"%[-_0^]?([a-zA-Z])")
_PARTS = {"year": "Yy", "month": "mbBj", "day": "dj", "hour": "HI", "minute": "M", "second": "S"}
_VALUES: dict[str, Iterable[Any]] = {
    "year": (*range(2026, 2041), 2050, 2075, *range(2024, 2018, -1)),
    "month": range(1, 13),
    "day": range(1, 32),
    "hour": range(24),
    "minute": range(60),
    "second": range(60),
}
# A template may put the parts together itself.
_COMPOSED = ("%Y", "%Y%m%d", "%Y%m", "%m%d", "%H%M", "%Y-%m-%d", "%Y-%m", "%m-%d", "%j")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%T": "%H:%M:%S", "%R": "%H:%M", "%e": "%d"}
_MOST_DIRECTIVES = 8


def dates_for(now: datetime, formats: Collection[str], bounds: Iterable[str]) -> list[datetime]:
    """Those that `bounds` spell, with their neighbours, and then each part that is read, varied alone."""
    patterns = dict.fromkeys([*(part for each in sorted(formats) for part in _runs_of(each)), *_COMPOSED])
    spelled = [date for text in bounds for date in _read(now, text, patterns)]
    near = [each for date in spelled for each in (date, date + timedelta(days=1), date - timedelta(days=1))]
    near += [_keeping(now, date, formats) for date in spelled]
    return [date for date in dict.fromkeys([*near, *_varied(now, formats)]) if date != now]


def _keeping(now: datetime, date: datetime, formats: Collection[str]) -> datetime:
    """That day in the month in which most else reads as it does now, such as the day of the week."""
    months = (
        date.replace(year=year, month=month)
        for year in (date.year, date.year + 1)
        for month in range(1, 13)
        if date.day <= calendar.monthrange(year, month)[1]
    )
    return min(months, key=lambda month: sum(month.strftime(each) != now.strftime(each) for each in formats))


def mixed(now: datetime, other: datetime) -> Iterator[datetime]:
    """The other date, and `now` with one of its parts."""
    yield other
    for part in _PARTS:
        if getattr(now, part) != (value := getattr(other, part)):
            with suppress(ValueError):
                yield now.replace(**{part: value})


def _runs_of(pattern: str) -> Iterator[str]:
    """The template may look at any part of what it formatted."""
    for short, long in _SHORTHANDS.items():
        pattern = pattern.replace(short, long)
    pattern = _DIRECTIVE.sub(r"%\1", pattern)
    spans = [found.span() for found in _DIRECTIVE.finditer(pattern)][:_MOST_DIRECTIVES]
    yield pattern
    yield from (pattern[first[0] : last[1]] for first, last in combinations(spans, 2))
    yield from (pattern[start:end] for start, end in spans)


def _read(now: datetime, text: str, patterns: Iterable[str]) -> Iterator[datetime]:
    if text.isascii() and text.isdecimal() and len(text) == 10:
        yield datetime(1970, 1, 1) + timedelta(seconds=int(text), days=1)
    for pattern in patterns:
        for spelling in dict.fromkeys((text, text.strip("-/:., "), text.zfill(4))):
            with suppress(ValueError, re.error):
                # With a leap year before it, since Python assumes one that has no 29 February.
                letters = set(_DIRECTIVE.findall(pattern))
                has_year = not letters.isdisjoint(_PARTS["year"])
                given = (spelling, pattern) if has_year else (f"2028 {spelling}", f"%Y {pattern}")
                date = datetime.strptime(*given)
                parts = {name: getattr(date, name) for name, own in _PARTS.items() if letters & set(own)}
                if (date.month, date.day) == (2, 29):
                    parts["year"] = date.year
                if 1900 < date.year < 9000:
                    yield now.replace(**parts)


def _varied(now: datetime, formats: Collection[str]) -> Iterator[datetime]:
    for part, values in _VALUES.items():
        dates = []
        for value in values:
            with suppress(ValueError):
                dates.append(now.replace(**{part: value}))
        if any(date.strftime(each) != now.strftime(each) for date in dates[:3] for each in formats):
            yield from dates
