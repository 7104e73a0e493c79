"""Filling the template, which escapes all text, and gathering its tables for the download."""

import math
import re
from base64 import b64encode
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lightloom.formats.output import csv_text, write_file
from lightloom.report.page.parts import Page, PageTable, Text, Verbatim

_DOWNLOAD = ("table", "row", "column", "value", "low", "high", "unit", "note")
_HYPHENATED = re.compile(r"(--[a-z]+|\b[a-zA-Z0-9]+-[a-zA-Z]*\d[\w']*[.,:;]?)")
"""An option, or a name such as hgx-b200, which a browser would break at its hyphen."""


def write_page(page: Page, path: Path, force: bool) -> None:
    # A file's name need not be valid Unicode.
    write_file(path, _html(page).encode(errors="replace"), force)


def _html(page: Page) -> str:
    templates = Environment(
        loader=PackageLoader("lightloom.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"marked": _marked, "plain": _plain, "across": "{:.2%}".format}
    templates.tests["text"] = lambda block: isinstance(block, Text)
    templates.tests["table"] = lambda block: isinstance(block, PageTable)
    rows = [row for table in page.tables for row in _download(table)]
    download = csv_text(_DOWNLOAD, rows).encode("utf-8-sig", errors="replace")
    return templates.get_template("page.html").render(
        page=page, csv=b64encode(download).decode(), version=version("lightloom")
    )


def _marked(text: str) -> Markup:
    pieces = [text] if isinstance(text, Verbatim) else text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else _unbroken(piece)
        for place, piece in enumerate(pieces)
    )


def _unbroken(text: str) -> Markup:
    return Markup().join(
        Markup('<span class="word">{}</span>').format(piece) if place % 2 else piece
        for place, piece in enumerate(_HYPHENATED.split(text))
    )


def _plain(text: str) -> str:
    return text if isinstance(text, Verbatim) else text.replace("`", "")


def _download(table: PageTable) -> Iterator[list[object]]:
    """A line for each cell, with its figure unrounded, and one for the words beside a row."""
    for row in table.rows:
        place = [_plain(table.title), _plain(row.name)]
        if words := [_plain(each) for each in (row.flag, row.note, *row.lines) if each]:
            yield [*place, _plain(table.header[0]), "; ".join(words), None, None, "", ""]
        for column, cell in zip(table.header[1:], row.cells, strict=True):
            value, low, high = (
                each if each is not None and math.isfinite(each) else None
                for each in (cell.value, cell.low, cell.high)
            )
            shown = _plain(cell.text) if value is None else value
            yield [*place, _plain(column), shown, low, high, cell.unit, _plain(cell.note)]
