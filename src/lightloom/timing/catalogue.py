"""Looking a chip or a model up by name."""

from collections.abc import Mapping
from typing import TypeVar
from unicodedata import normalize

from lightloom.errors import InputError

Entry = TypeVar("Entry")


def folded(name: str) -> str:
    """Letters and digits alone, so that `TPU v5p` is `tpu-v5p`."""
    return "".join(filter(str.isalnum, normalize("NFKD", name).casefold()))


def look_up(
    name: str, what: str, entries: Mapping[str, Entry], spellings: Mapping[str, str]
) -> Entry:
    """The entry of that name. Among names that fold alike, the last wins."""
    known = {folded(other): entries[usual] for other, usual in spellings.items()}
    known |= {folded(usual): entry for usual, entry in entries.items()}
    if (key := folded(name).removeprefix("nvidia")) not in known:
        raise InputError(
            f"{name[:80]!r} is not a known {what}: use one of {', '.join(entries)}, "
            f"or add it to the scenario under training.{what}s"
        )
    return known[key]
