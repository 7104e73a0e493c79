"""Turning an Altair chart into a file. Rendering is local, and the result needs no network."""

from collections.abc import Collection
from itertools import cycle
from pathlib import Path

import altair as alt
import vl_convert

from lightloom.errors import InputError
from lightloom.fabrics import FABRICS
from lightloom.formats.output import check_writable, write_file


def check_chart_path(path: Path, force: bool) -> None:
    """Refuse a target that `save_chart` would refuse. Call it before any long work."""
    if path.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"chart {path}: end the name in .svg, .png or .pdf")
    check_writable(path, force)


def to_svg(chart: alt.TopLevelMixin) -> str:
    """Render `chart` as an SVG element."""
    return vl_convert.vegalite_to_svg(chart.to_dict(), allowed_base_urls=[])


def save_chart(chart: alt.TopLevelMixin, path: Path, force: bool) -> None:
    """Write `chart` in the format that the name ends in."""
    check_chart_path(path, force)
    svg = to_svg(chart)
    match path.suffix.lower():
        case ".png":
            write_file(path, vl_convert.svg_to_png(svg, scale=2), force)
        case ".pdf":
            write_file(path, vl_convert.svg_to_pdf(svg), force)
        case _:
            write_file(path, svg, force)


def fabric_colours(fabrics: Collection[str]) -> alt.Scale:
    """Each fabric has one colour in every chart, from Okabe and Ito's colour-blind palette."""
    palette = ("#7f7f7f", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#d55e00", "#56b4e9")
    colours = dict(zip(FABRICS, cycle(palette)))
    shown = [fabric for fabric in colours if fabric in fabrics]
    return alt.Scale(domain=shown, range=[colours[fabric] for fabric in shown])
