"""The store's events, of which each tenant keeps its own newest, and what has been dropped."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, RowMapping, bindparam, func, select

from lightloom.scenario.live import OPERATOR
from lightloom.server.schema import events, evictions
from lightloom.server.state import Happening
from lightloom.wire import Hit

_EVERYONE = ""
_THEIRS = events.c.kept_for == bindparam("whose")
_ADD = events.insert()
_LAST_TO_GO = (
    select(events.c.id, events.c.number)
    .where(_THEIRS)
    .order_by(events.c.number)
    .limit(1)
    .offset(bindparam("before"))
)
_DROP = events.delete().where(_THEIRS, events.c.number <= bindparam("last"))
_MARK = evictions.update().where(evictions.c.kept_for == bindparam("whose"))


class EventPage(NamedTuple):
    rows: list[tuple[int, Happening]]
    more: bool
    missed: bool
    """Whether events that belong in this page, or between it and its cursor, have been dropped."""


class EventLog:
    """It counts what the store holds, so `load` must follow a commit whose outcome is in doubt.

    An event has an `id` among all, and a `number` among its tenant's. A tenant is shown only the
    number, since gaps in the ids would tell it when others act.
    """

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._last = self._lost_by_all = 0
        self._counts = Counter[str]()
        self._numbers: dict[str, int] = {}

    def load(self, connection: Connection) -> None:
        self._last = connection.scalar(select(func.max(events.c.id))) or 0
        lost = select(evictions.c.last_number).where(evictions.c.kept_for == _EVERYONE)
        self._lost_by_all = connection.scalar(lost) or 0
        totals = select(events.c.kept_for, func.count(), func.max(events.c.number))
        rows = connection.execute(totals.group_by(events.c.kept_for)).all()
        self._counts = Counter({whose: count for whose, count, _ in rows})
        self._numbers = {whose: number for whose, _, number in rows}

    def write(self, connection: Connection, happenings: Sequence[Happening]) -> None:
        """Add events, and drop the oldest of each tenant that then has too many."""
        rows, added = [], Counter[str]()
        for at, each in enumerate(happenings, self._last + 1):
            whose = _keeper(each)
            added[whose] += 1
            place = {"id": at, "kept_for": whose, "number": self._number(whose) + added[whose]}
            rows.append(each._asdict() | place | {"hits": hits_text(each.hits)})
        if rows:
            connection.execute(_ADD, rows)
        for whose, count in added.items():
            if (excess := self._counts[whose] + count - self._kept) > 0:
                which = {"whose": whose, "before": excess - 1}
                # There is none if someone has deleted events by hand.
                if last := connection.execute(_LAST_TO_GO, which).first():
                    connection.execute(_DROP, {"whose": whose, "last": last.number})
                    mark = {"last_id": last.id, "last_number": last.number}
                    if not connection.execute(_MARK, {"whose": whose, **mark}).rowcount:
                        connection.execute(evictions.insert(), {"kept_for": whose, **mark})

    def committed(self, happenings: Sequence[Happening]) -> None:
        """Count what `write` wrote."""
        self._last += len(happenings)
        for whose, added in Counter(map(_keeper, happenings)).items():
            self._counts[whose] = min(self._counts[whose] + added, self._kept)
            self._numbers[whose] = self._number(whose) + added

    def _number(self, whose: str) -> int:
        return self._numbers.get(whose, self._lost_by_all)


def read_events(
    connection: Connection, tenant: str | None, after: int | None, newest_first: bool, count: int
) -> EventPage:
    """Events that follow `after` in the order asked for; everyone's if `tenant` is None."""
    key = "id" if tenant is None else "number"
    number, dropped = events.c[key], select(func.max(evictions.c[f"last_{key}"]))
    query = select(events).order_by(number.desc() if newest_first else number).limit(count + 1)
    if tenant is not None:
        query = query.where(events.c.kept_for == tenant, events.c.tenant == tenant)
        dropped = dropped.where(evictions.c.kept_for.in_([tenant, _EVERYONE]))
    if after is not None:
        query = query.where(number < after if newest_first else number > after)
    found = connection.execute(query).mappings().all()
    rows = [(row[key], _happening(row)) for row in found[:count]]
    more = len(found) > count
    reach = (rows[-1][0] if more else 0) if newest_first else after or 0
    return EventPage(rows, more, (connection.scalar(dropped) or 0) > reach)


def hits_text(hits: Sequence[Hit]) -> str:
    return to_json(hits).decode() if hits else "[]"


def read_hits(text: str) -> tuple[Hit, ...]:
    return tuple(Hit(**each) for each in from_json(text))


def _happening(row: RowMapping) -> Happening:
    return Happening(*(row[key] for key in Happening._fields))._replace(hits=read_hits(row["hits"]))


def _keeper(happening: Happening) -> str:
    return happening.tenant or OPERATOR
