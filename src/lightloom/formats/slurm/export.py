"""Find the header of a Slurm export, and sort its lines into records and the rest."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NoReturn

from lightloom.errors import InputError
from lightloom.formats.bad_records import BadRecords
from lightloom.formats.cells import ReadOptions, shown
from lightloom.formats.headers import Header
from lightloom.formats.sheets import HEAD_ROWS, Sheet, lines
from lightloom.formats.slurm.layout import FIELDS, ISO_TIME, RecordLayout, Values
from lightloom.formats.table import Table

_OWN = {"JobID", "JobIDRaw", "JobName", "Elapsed", "ElapsedRaw", "AllocTRES", "NNodes", "TimeStart"}
_UNMISTAKABLE = {"JobName", "AllocTRES", "NNodes", "NodeName"}
_SPELT = {name.lower(): name for name in FIELDS}
_FIELD = "|".join(sorted(FIELDS, key=len, reverse=True))
_HEADING = re.compile(r"[A-Za-z]\w*(?: \w+)?")
_RULER = re.compile(r" *-+(?: +-+)+ *")
_TIME = re.compile(ISO_TIME)
_UNIX_TIME = re.compile(r"\b1\d{9}\b")
_QUOTED = re.compile(r'[,;\t]"(?:billing|cpu|gres/gpu)[\w:]*=\d+,')
_LONGEST_HEADER, _HEAD_CHARACTERS = 4_000, 2**16
# These bound the search for the end of a record.
_MOST_LINES, _LONGEST_LINE = 1_000, 2**17
_TWO_WAYS = "reads in more than one way"
_PARSABLE = "export it again with --parsable2"


@dataclass(frozen=True, slots=True)
class SlurmExport:
    """Text with Slurm's header in line `row`. The aligned form has a `ruler`, not a `delimiter`."""

    name: str
    text: str
    row: int
    headings: list[str]
    delimiter: str
    ruler: str = ""

    def header_sheet(self) -> Sheet:
        """The header alone, in which to look for the wanted columns."""
        return Sheet(self.name, lambda: iter([(self.row, self.headings)]), "|")

    def layout(self, used: Collection[str]) -> RecordLayout:
        iso_times = bool(_TIME.search(self.text, 0, _HEAD_CHARACTERS))
        return RecordLayout(self.headings, self.delimiter or "\0", used, iso_times)


@dataclass(slots=True)
class _Records:
    """The values of each record, its row, and what was left out."""

    values: list[Values] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    bad: BadRecords = field(default_factory=BadRecords)


def find_export(sheet: Sheet) -> SlurmExport | None:
    """The export in a text, or None if it is some other table."""
    head = [line.rstrip("\n") for line in islice(lines(sheet.text), HEAD_ROWS)]
    for row, (line, below) in enumerate(zip(head, [*head[1:], ""], strict=False), 1):
        words = line[:_LONGEST_HEADER].split()
        if len(below) < _LONGEST_HEADER and _RULER.fullmatch(below) and _OWN.intersection(words):
            names = [line[at.start() : at.end()].strip() for at in re.finditer("-+", below)]
            return SlurmExport(
                sheet.name, sheet.text, row, names if all(names) else words, "", below
            )
        if found := _header(line):
            export = SlurmExport(sheet.name, sheet.text, row, *found)
            return export if _is_as_slurm_prints(export, line) else None
    return None


def _is_as_slurm_prints(export: SlurmExport, header: str) -> bool:
    """A table that was typed, or saved again by another program, may have Slurm's headings too."""
    records = export.text[:_HEAD_CHARACTERS].partition(header)[2]
    spelt = all(name in header for name in export.headings)
    if not spelt and _UNMISTAKABLE.isdisjoint(export.headings):
        return False
    if export.delimiter.strip() in ("", ",", ";"):
        timed = _TIME.search(records) or _UNIX_TIME.search(records)
        if not spelt or not timed or _QUOTED.search(records):
            return False
    return bool(export.layout(()).readings(records))


def _header(line: str) -> tuple[list[str], str] | None:
    """The headings and delimiter of a line. The delimiter is what lies between Slurm's names."""
    if len(line) > _LONGEST_HEADER or line.startswith('"'):
        return None
    best: tuple[list[str], str] | None = None
    most = (1, len(line))
    gaps = (gap for flags in (0, re.I) for gap in re.split(_FIELD, line, flags=flags)[1:-1])
    # Spaces round a delimiter may be padding, which differs from line to line.
    for gap in dict.fromkeys(["|", *filter(None, gaps)]):
        cells = [cell.strip() for cell in line.split(gap)]
        names = [_SPELT.get(re.sub("[ _-]", "", cell).lower(), cell) for cell in cells]
        known = sum(name in FIELDS for name in names), sum(cell in FIELDS for cell in cells)
        named = all(map(_HEADING.fullmatch, names if names[-1] else names[:-1]))
        if known > most and named and _OWN.intersection(names):
            best, most = (names, gap), known
    return best


def slurm_table(export: SlurmExport, header: Header, options: ReadOptions) -> Table:
    """Read the columns that `header` has found. Exports may be joined end to end."""
    used = [header.headings[at] for at in header.positions.values()]
    found = _Records()
    numbered = enumerate((line.rstrip("\n") for line in lines(export.text)), 1)
    above = [line for _, line in islice(numbered, export.row) if line.strip()]
    found.skipped.update(["above the header"] * (len(above) - 1))
    if export.ruler:
        _read_aligned(export, used, numbered, found)
    else:
        _Parsable(export, used, found).read(numbered)
    columns = {
        ours: [values[at].strip() for values in found.values]
        for at, ours in enumerate(header.positions)
    }
    return Table(header, options, (columns, found.rows, found.skipped), found.bad)


def _read_aligned(
    export: SlurmExport, used: list[str], numbered: Iterator[tuple[int, str]], found: _Records
) -> None:
    layout = export.layout(used)
    starts = [0, *(dashes.start() for dashes in re.finditer("(?<=- )-", export.ruler))]
    for row, line in numbered:
        if not line.strip() or _RULER.fullmatch(line):
            continue
        if line.split() == " ".join(export.headings).split():
            found.skipped["repeated header"] += 1
            continue
        # Slurm pads to a number of bytes. An editor pads to characters, or not at all.
        encoded, ends = line.encode(), [*starts[1:], None]
        cells = [encoded[a:b].decode(errors="replace") for a, b in zip(starts, ends, strict=True)]
        aligned = all(cell.endswith(" ") for cell in cells[:-1] if len(cell) > 1)
        ways = (map(str.strip, cells) if aligned else [], line.split())
        if not (values := next(filter(None, (layout.plain("\0".join(way)) for way in ways)), None)):
            raise InputError(
                f"{export.name}, row {row}: {shown(line.strip())} is cut short or does not fit "
                f"the aligned header; {_PARSABLE}"
            )
        found.values.append(tuple(values[layout.used.index(name)] for name in used))
        found.rows.append(row)


class _Parsable:
    """Takes each line that is a record, then joins or counts the lines between two such."""

    def __init__(self, export: SlurmExport, used: list[str], found: _Records) -> None:
        self._used, self._found = used, found
        self._doubted: list[tuple[int, str, list[str]]] = []
        self._header_changed = False
        self._start(export)

    def _start(self, export: SlurmExport) -> None:
        if missing := [name for name in self._used if export.headings.count(name) != 1]:
            raise InputError(
                f"{export.name}, row {export.row}: this header does not have {missing[0]} once, "
                "as the first has; export every part with the same --format"
            )
        self._export, self._layout = export, export.layout(self._used)
        self._order = [self._layout.used.index(name) for name in self._used]
        self._loose: list[tuple[int, str]] = []
        self._last = ""

    def read(self, numbered: Iterator[tuple[int, str]]) -> None:
        for row, line in numbered:
            export = self._export
            if len(line) > _LONGEST_LINE:
                self._refuse(row, line, "is too long to be a record")
            if values := self._layout.plain(line) or self._one_way(row, line):
                if self._loose:
                    self._settle(row, line)
                self._keep(row, line, values)
            elif (other := _header(line)) and other != (export.headings, export.delimiter):
                self._settle(row, "")
                self._found.skipped["repeated header"] += 1
                self._header_changed = True
                self._start(SlurmExport(export.name, export.text, row, *other))
            else:
                self._loose.append((row, line))
        self._settle(0, "")
        if self._header_changed and self._found.bad.counts:
            # The new header may have been free text, and the records after it sound.
            self._refuse(
                self._export.row, self._export.delimiter.join(self._export.headings), _TWO_WAYS
            )
        self._check_doubted_ids()

    def _keep(self, row: int, text: str, values: Values) -> None:
        self._found.values.append(tuple(map(values.__getitem__, self._order)))
        self._found.rows.append(row)
        self._last = text

    def _one_way(self, row: int, text: str) -> Values | None:
        readings = self._layout.readings(text)
        if len(readings) > 1:
            ids = [at for at, name in enumerate(self._layout.used) if name.startswith("JobID")]
            rest = {tuple(v for at, v in enumerate(way) if at not in ids) for way in readings}
            if len(rest) > 1:
                self._refuse(row, text, _TWO_WAYS)
            # A record that is cut short reads as the start of the next, with only its id at stake.
            self._doubted.append((row, text, [way[at] for way in readings for at in ids]))
        return readings[-1] if readings else None

    def _settle(self, next_row: int, next_line: str) -> None:
        """Join loose lines into records. What is left must not change the records beside it."""
        loose, self._loose = self._loose, []
        left: list[tuple[int, str]] = []
        at = 0
        while at < len(loose):
            window = loose[at : at + 2 * _MOST_LINES]
            first, end = self._first_record([line for _, line in window])
            left += window[:first]
            if first < end:
                row, text = window[first][0], "\n".join(line for _, line in window[first:end])
                self._leave(left, row, text)
                self._keep(row, text, self._one_way(row, text) or ())
                left = []
            at += end
        self._leave(left, next_row, next_line)

    def _first_record(self, texts: list[str]) -> tuple[int, int]:
        """The span of the first record in some lines, or an empty one past lines that have none."""

        def reads(first: int, end: int) -> bool:
            return bool(self._layout.readings("\n".join(texts[first:end])))

        # Doubling keeps the work in proportion to the record's length.
        size = 2
        while not reads(0, size):
            if size >= len(texts):
                return min(len(texts), _MOST_LINES), min(len(texts), _MOST_LINES)
            size *= 2
        end = bisect_left(range(size), True, key=lambda end: reads(0, end))
        return bisect_left(range(end), True, key=lambda first: not reads(first, end)) - 1, end

    def _leave(self, left: list[tuple[int, str]], next_row: int, next_text: str) -> None:
        if not any(line.strip() for _, line in left):
            return
        texts = [line for _, line in left]
        if self._last:
            self._one_way(self._found.rows[-1], "\n".join([self._last, *texts[:_MOST_LINES]]))
        self._one_way(left[0][0], "\n".join([*texts[-_MOST_LINES:], next_text]))
        delimiter = self._export.delimiter
        for row, line in left:
            like_a_record = _TIME.search(line) or line.partition(delimiter)[0].isdigit()
            if _header(line):
                self._found.skipped["repeated header"] += 1
            elif not line.replace(delimiter, "").strip():
                continue
            elif delimiter in line and (like_a_record or not self._layout.free_edge):
                self._found.bad.add(
                    "damaged record",
                    f"{self._export.name}, row {row}: {shown(line)} does not fit the header; "
                    + _PARSABLE,
                )
            elif not self._layout.free_edge:
                self._found.skipped["comment or note"] += 1

    def _check_doubted_ids(self) -> None:
        """An id tells steps and repeated records, so a doubt matters only if it could be either."""
        at = next((at for at, name in enumerate(self._used) if name.startswith("JobID")), None)
        if at is not None and self._doubted:
            counts = Counter(values[at] for values in self._found.values)
            for row, text, ids in self._doubted:
                if len({"." in name for name in ids}) > 1 or counts[ids[-1]] > 1:
                    self._refuse(row, text, _TWO_WAYS)

    def _refuse(self, row: int, text: str, problem: str) -> NoReturn:
        raise InputError(
            f"{self._export.name}, row {row}: {shown(text)} {problem}, as Slurm quotes nothing; "
            "export it without free text such as JobName and Reason, or with another --delimiter"
        )
