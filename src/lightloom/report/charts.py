"""What the charts share: one style, a titled figure, and writing it to a file."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from lightloom.errors import InputError
from lightloom.formats.output import check_writable, write_file

# Each format's metadata. With no date in it, a chart repeats byte for byte.
_FORMATS: dict[str, dict[str, None]] = {
    ".svg": {"Date": None},
    ".png": {},
    ".pdf": {"CreationDate": None},
}
_STYLE: dict[str, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lightloom",
    "pdf.fonttype": 42,
    "axes.axisbelow": True,
    "axes.edgecolor": "#888888",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "grid.color": "#ececec",
    "legend.frameon": False,
    "savefig.bbox": "tight",
    "savefig.dpi": 200,
}
_TITLE_IN, _NOTE_IN = 0.25, 0.18
_LONGEST_LABEL = 40

styled = matplotlib.style.context(_STYLE, after_reset=True)
"""Decorates whatever draws, so that the user's own Matplotlib settings neither act nor change."""


def titled_figure(width_in: float, height_in: float, title: str, *notes: str) -> Figure:
    """A figure with room of this size for its axes, below a title and a line for each note."""
    whole_in = height_in + _TITLE_IN + _NOTE_IN * len(notes)
    layout = ConstrainedLayoutEngine(rect=(0, 0, 1, height_in / whole_in))
    figure = Figure((width_in, whole_in), layout=layout)
    figure.text(0.005, 1, title, va="top", size=11, weight="bold")
    for line, note in enumerate(notes):
        figure.text(0.005, 1 - (_TITLE_IN + _NOTE_IN * line) / whole_in, note, va="top")
    return figure


def label(value: object) -> str:
    """A user's text, short enough to leave room for the chart, and with nothing that XML bans."""
    text = "".join(each if each.isprintable() else " " for each in str(value))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def check_chart_path(path: Path, force: bool) -> None:
    """Refuse a target that `save_chart` would refuse. Call it before any long work."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"chart {path}: end the name in .svg, .png or .pdf")
    check_writable(path, force)


@styled
def save_chart(chart: Figure, path: Path, force: bool) -> None:
    """Write `chart` in the format that the name ends in."""
    check_chart_path(path, force)
    suffix, content = path.suffix.lower(), io.BytesIO()
    with warnings.catch_warnings():
        # Matplotlib warns of each letter that its font lacks, even in SVG, which keeps the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        chart.savefig(content, format=suffix[1:], metadata=_FORMATS[suffix])
    write_file(path, content.getvalue(), force)
