"""Where the fields of a record lie in Slurm's parsable output, which quotes nothing.

Free text, such as a job's name, may hold the delimiter and line breaks. The other fields have known
forms, so a record is a few stretches of those, each within one line, with any text between them.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

ISO_TIME = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_LENGTH = r"(?:(?:\d{1,6}-)?\d{1,6}:[0-5]\d:[0-5]\d|\d{1,10}|INVALID)"
_RESOURCE = r"[a-z][\w/:.+-]{0,99}=[\d.]{1,30}[A-Z]?"
_HOST = r"(?:[\w.+-]|\[[\d,-]{1,9999}\]){1,255}"
# MORE stands for a repeat, which is tried both short and long: a comma may also be the delimiter.
_MORE = ("{0,999}", "{0,999}?")
_FORMS = {
    **dict.fromkeys(
        ("JobID", "JobIDRaw"), r"\d{1,20}(?:[_+](?:\d+|\[[\d,:%.-]*\]?))?(?:\.[\w+]+)?"
    ),
    **dict.fromkeys(("Elapsed", "ElapsedRaw"), _LENGTH + "?"),
    **dict.fromkeys(("NNodes", "NCPUS", "AllocCPUS", "AllocNodes"), r"(?:[\d.]{1,12}[KM]?)?"),
    **dict.fromkeys(("AllocTRES", "ReqTRES"), rf"(?:{_RESOURCE}(?:,{_RESOURCE})MORE)?"),
    "NodeName": rf"(?:{_HOST}(?:,{_HOST})MORE)?",
}
_TIMES = ("Submit", "Eligible", "Start", "End", "TimeStart", "TimeEnd")
_FREE = (
    *("JobName", "Comment", "AdminComment", "SystemComment", "SubmitLine", "WorkDir", "Extra"),
    *("Constraints", "Container", "Reason", "StdIn", "StdOut", "StdErr", "WCKey", "Reservation"),
    *("McsLabel", "Licenses", "InstanceId", "InstanceType"),
)
_LIMITS = ("Timelimit", "TimelimitRaw")
_WORDS = ("State", "Cluster", "User", "Partition", "NodeList", *_LIMITS)
FIELDS = frozenset([*_FORMS, *_TIMES, *_FREE, *_WORDS])
# Slurm's own values hold these: `CANCELLED by 7`, `a[1,3]`, `0:0`.
_WITHIN_VALUES = re.compile(r"[\w ,:./=-]")

Values = tuple[str, ...]


def may_be_in_values(delimiter: str) -> bool:
    return bool(_WITHIN_VALUES.fullmatch(delimiter))


class RecordLayout:
    """The columns of an export. Values are given for the `used` ones, in the header's order."""

    def __init__(
        self, headings: Sequence[str], delimiter: str, used: Collection[str], iso_times: bool
    ) -> None:
        self.used = [name for name in headings if name in used]
        gap = re.escape(delimiter)
        word = rf"[^{gap}\n]*"
        if len(delimiter) > 1:
            # In `a|||b`, split by `||`, the third pipe belongs to the free text.
            first, last = re.escape(delimiter[0]), re.escape(delimiter[-1])
            word = rf"(?:(?!{gap}).)*"
            word = rf"(?:(?!{last}){word}(?<!{first}))?" if first == last else word
        # SLURM_TIME_FORMAT may give times any form.
        time = ISO_TIME if iso_times else rf"(?=[A-Za-z, ]{{0,20}}\d){word}"
        forms = _FORMS | dict.fromkeys(_TIMES, rf"(?:{time}|Unknown|None|)")
        forms |= dict.fromkeys(("Submit", "TimeStart"), rf"(?:{time}|Unknown)")
        loose = may_be_in_values(delimiter)
        if loose and "State" in used:
            forms["State"] = r"(?:[A-Z_*~#%!$@^+-]*(?: by \d+)MORE)"
        if loose:
            forms |= dict.fromkeys(_LIMITS, rf"(?:{_LENGTH}|UNLIMITED|Partition_Limit)?")

        def is_free(name: str) -> bool:
            return (
                bool(name) and name not in used and name not in forms and (loose or name in _FREE)
            )

        def fixed(name: str) -> str:
            form = forms.get(name, word) if name else " *"
            form = f"({form})" if name in used else form
            # An editor may have padded the values, or a spreadsheet quoted them.
            padded = name in forms and {" ", '"'}.isdisjoint(delimiter)
            return f' *+"?+{form}"?+ *+' if padded else form

        self.free_edge = is_free(headings[0]) or is_free(headings[-1])
        groups = [(free, list(names)) for free, names in groupby(headings, is_free)]
        stretches = [
            ("^" if at == 0 else gap)
            + gap.join(map(fixed, names))
            + ("$" if at == len(groups) - 1 else gap)
            for at, (free, names) in enumerate(groups)
            if not free
        ]
        self._stretches = [
            [
                re.compile(form, re.MULTILINE)
                for form in dict.fromkeys(stretch.replace("MORE", more) for more in _MORE)
            ]
            for stretch in stretches
        ]
        self._counts = [len(names) for free, names in groups if free]
        self._free_first, self._free_last = groups[0][0], groups[-1][0]
        self._delimiter, self._gaps = delimiter, len(headings) - 1
        plain = gap.join(word if is_free(name) else fixed(name) for name in headings)
        self._plain = re.compile(plain.replace("MORE", _MORE[0]))

    def plain(self, line: str) -> Values | None:
        """The values of a line that has no delimiter to spare, and so reads only one way."""
        fits = line.count(self._delimiter) == self._gaps and self._plain.fullmatch(line)
        return fits.groups() if fits else None

    def readings(self, text: str) -> list[Values]:
        """The ways in which some lines of `text` read as one record: none, one, or a few of many.

        Each stretch keeps the places that leave room for those before it and after it.
        """
        places = [list(_matches(forms, text)) for forms in self._stretches]
        counts = [0] * (not self._free_first) + self._counts + [0] * (not self._free_last)
        at, size = 0, len(self._delimiter)
        for index, found in enumerate(places):
            # Free fields side by side have delimiters between them.
            for _ in range(counts[index] - 1):
                at = at + size if (at := text.find(self._delimiter, at)) >= 0 else len(text) + 1
            if not (kept := [match for match in found if match.start() >= at]):
                return []
            places[index], at = kept, min(match.end() for match in kept)
        at = len(text)
        for index in reversed(range(len(places))):
            for _ in range(counts[index + 1] - 1):
                at = text.rfind(self._delimiter, 0, max(at, 0))
            if not (kept := [match for match in places[index] if match.end() <= at]):
                return []
            places[index], at = kept, max(match.start() for match in kept)
        choices = [list(dict.fromkeys(match.groups() for match in found)) for found in places]
        return [
            tuple(value for options in choices for value in options[min(way, len(options) - 1)])
            for way in range(max(map(len, choices)))
        ]


def _matches(forms: Sequence[re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    """Every match, those that overlap included."""
    for form in forms:
        at = 0
        while at <= len(text) and (match := form.search(text, at)):
            yield match
            at = match.start() + 1
