"""Filling the page's templates. Jinja escapes all text; only our own charts go in as markup."""

from base64 import b64encode
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import altair as alt
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from lightloom.fabrics import FABRICS
from lightloom.formats.output import write_file
from lightloom.report.charts import to_svg
from lightloom.report.page import figures
from lightloom.report.page.appendix import runs_csv, shown_settings
from lightloom.scenario import Scenario, most_capable
from lightloom.studies.results import Findings
from lightloom.studies.summing_up import SummingUp
from lightloom.twin.ledger import CAUSES
from lightloom.twin.results import Spread
from lightloom.units import format_duration

_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_TEXT = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"}


def write_page(
    findings: Findings, words: SummingUp, scenario: Scenario, path: Path, force: bool
) -> None:
    # A file's name need not be valid Unicode.
    write_file(path, page_text(findings, words, scenario).encode(errors="replace"), force)


def page_text(findings: Findings, words: SummingUp, scenario: Scenario) -> str:
    """The whole page, for the `findings` that `scenario` gave."""
    control = most_capable(scenario.run.controls)
    runs = [run for run in findings.runs if run.control == control]
    several = len(scenario.run.controls) > 1
    optical = {run.fabric for run in findings.runs if run.layers}
    return (
        _templates()
        .get_template("page.html")
        .render(
            findings=findings,
            words=words,
            scenario=scenario,
            control=control,
            compared=[each for each in findings.summary if each.control == control],
            # Control changes nothing on a fabric with no optics, so that is shown once.
            named={
                each.fabric + f", {each.control}" * (several and each.fabric in optical): each
                for each in findings.summary
            },
            first_runs=[run for run in runs if run.seed == scenario.run.seed],
            sizes=figures.size_waits(runs),
            settings=shown_settings(scenario, findings.input),
            csv=b64encode(runs_csv(findings).encode("utf-8-sig", errors="replace")).decode(),
            version=version("lightloom"),
        )
    )


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("lightloom.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.globals |= {"figures": figures, "causes": CAUSES}
    templates.filters |= {
        "svg": _svg,
        "fabric": FABRICS.get,
        "ledger_shares": figures.ledger_shares,
        "number": "{:,.0f}".format,
        "signed": "{:+z,.0f}".format,
        "percent": "{:.1%}".format,
        "fine_percent": "{:.2%}".format,
        "points": lambda share: f"{100 * share:+z.1f}",
        "usd": lambda usd: f"${usd:,.0f}",
        "duration": format_duration,
        "percent_spread": lambda figure: _spread(figure, "{:.1%}".format),
        "duration_spread": lambda figure: _spread(figure, format_duration),
    }
    return templates


def _svg(chart: alt.TopLevelMixin) -> Markup:
    styled = chart.configure(
        font=_FONT,
        background="transparent",
        view={"stroke": None},
        axis={"gridColor": "#e6e9ed", "domainColor": "#b5bcc4", "tickColor": "#b5bcc4", **_TEXT},
        legend={"orient": "bottom", "offset": 8, **_TEXT},
        # The tables give the same figures to a screen reader.
        aria=False,
    )
    return Markup(to_svg(styled))


def _spread(figure: Spread, show: Callable[[float], str]) -> Markup:
    if figure.deviation is None:
        return Markup("{}").format(show(figure.mean))
    return Markup("{} <small>&plusmn; {}</small>").format(show(figure.mean), show(figure.deviation))
