"""The scenario file: TOML, with a table for each section of the settings."""

import textwrap
import tomllib
from pathlib import Path

import tomlkit

from lightloom import limits
from lightloom.errors import InputError
from lightloom.formats.documents import check_nesting, read_text
from lightloom.formats.model_config import with_configs
from lightloom.scenario import Scenario
from lightloom.scenario.migration import from_version_1
from lightloom.scenario.whole import VERSION

_SCENARIO_BYTES = limits.Limit("bytes in a scenario file", 2**24)


def read_scenario(path: Path) -> Scenario:
    """Read a scenario. The files that it names are found from its own folder."""
    text = read_text(path, _SCENARIO_BYTES)
    try:
        document = tomllib.loads(text)
    except RecursionError:
        limits.NESTING.check(float("inf"), path)
        raise
    except ValueError as error:
        raise InputError(
            f"{path} is not a scenario in TOML ({str(error)[:200]}): "
            "correct it, or pass a job trace with --jobs"
        ) from None
    check_nesting(document, path)
    if not document:
        raise InputError(f"{path} holds no settings: `lightloom init` writes a scenario")
    version = document.pop("version", None)
    if str(version) not in ("None", "1", "2"):
        raise InputError(f"{path}: version {version!r} is unknown; this release reads 1 and 2")
    changes: dict[str, object] = {}
    if "services" in document and "services" in str(document.get("inference")):
        raise InputError(f"{path} has both [[services]] and inference.services: keep one")
    for name, table in document.items():
        if isinstance(table, dict):
            changes |= {f"{name}.{key}": value for key, value in table.items()}
        else:
            changes["inference.services" if name == "services" else name] = table
    if "training.models" in changes:
        changes["training.models"] = with_configs(changes["training.models"], path.parent)
    served = changes.get("inference.services")
    for entry in served if isinstance(served, list) else ():
        if isinstance(entry, dict) and isinstance(entry.get("requests"), str):
            entry["requests"] = path.parent / entry["requests"]
    # Files that give no version were always of version 1.
    scenario = (
        Scenario().changed(changes, path) if str(version) == "2" else from_version_1(changes, path)
    )
    scenario = _less_defaults(scenario).model_copy(update={"version": int(version or VERSION)})
    files = [entry for entry in scenario.settings() if isinstance(entry.value, Path)]
    return scenario.changed({entry.key: path.parent / str(entry.value) for entry in files})


def _less_defaults(scenario: Scenario) -> Scenario:
    """`init` writes our defaults out, which does not make them the user's own figures."""
    written = {
        f"{name}.{key}"
        for name, section in Scenario().sections()
        for key, field in type(section).model_fields.items()
        if not field.examples and scenario.value(f"{name}.{key}") == getattr(section, key)
    }
    return scenario.keeping(lambda key: key not in written)


def scenario_text() -> str:
    """A scenario file that holds every setting at its default, each with its meaning."""
    scenario = Scenario()
    sources = {entry.key: entry.source for entry in scenario.settings()}
    lines = [
        "# A Lightloom scenario. Any line may be left out; --set section.key=value overrides one.",
        f"version = {scenario.version}",
    ]
    for name, section in scenario.sections():
        lines += ["", f"# {section.__doc__}", f"[{name}]"]
        for key, field in type(section).model_fields.items():
            source = sources[f"{name}.{key}"]
            note = f"{field.description} Default: {source}." if source else f"{field.description}"
            lines += [f"# {line}" for line in textwrap.wrap(note, 98)]
            if field.examples:
                lines.append(f"# {key} = {_toml(field.examples[0])}")
            else:
                lines.append(f"{key} = {_toml(field.default)}")
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    row = tomlkit.array()
    row.append(value)
    return row.as_string()[1:-1]
