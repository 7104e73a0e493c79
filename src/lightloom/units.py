"""Units, and durations as people write them."""

import math
import re

from lightloom.errors import InputError

MINUTE_S = 60.0
HOUR_S = 3_600.0
DAY_S = 86_400.0
YEAR_S = 365.25 * DAY_S
GBPS = 1e9 / 8
"""One Gb/s, in bytes a second."""

_SPELLINGS = {
    1e-9: "ns nsec nanosecond nanoseconds",
    1e-6: "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond microseconds",
    1e-3: "ms msec millis millisecond milliseconds",
    1.0: "s sec secs second seconds",
    MINUTE_S: "m min mins minute minutes",
    HOUR_S: "h hr hrs hour hours",
    DAY_S: "d day days",
    7 * DAY_S: "w week weeks",
    YEAR_S: "y yr year years",
}
_UNIT_S = {name: size for size, names in _SPELLINGS.items() for name in names.split()}
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?"
_TERM = re.compile(rf"({_NUMBER})\s*([^\W\d_]+|$)\s*")
_SHOWN = (("d", DAY_S), ("h", HOUR_S), ("min", MINUTE_S), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6))


def parse_duration(value: str | float, what: str = "duration") -> float:
    """Return the seconds in `10ms`, `30d` or `1h 30m`. A bare number is seconds."""
    text = str(value).strip().lower()
    seconds, at = 0.0, 0
    while (term := _TERM.match(text, at)) and (term[2] in _UNIT_S or not (term[2] or at)):
        seconds += float(term[1]) * _UNIT_S.get(term[2], 1.0)
        at = term.end()
    if not text or at < len(text) or not math.isfinite(seconds):
        raise InputError(
            f"{what} {value!r} is not a length of time: "
            "write a number from 0 up and a unit, such as 10ms, 90s, 12h or 30d"
        )
    return seconds


def format_duration(seconds: float) -> str:
    """Write `seconds` to three figures, in the largest unit that it fills."""
    name, size = next((unit for unit in _SHOWN if abs(seconds) >= unit[1]), _SHOWN[-1])
    if seconds == 0:
        return "0 s"
    count = seconds / size
    return f"{count:,.0f} {name}" if abs(count) >= 100 else f"{count:.3g} {name}"
