"""Standby modules in the writer's turn: one stands in for a lead's module that has gone dark.

If none is free, or the selector does not take it, the lead gets a fault as it would have had.
"""

from collections.abc import Collection, Mapping
from time import time
from typing import TYPE_CHECKING

from lightloom.control.decisions import Tenancy
from lightloom.machine.parts import footprint
from lightloom.server import story
from lightloom.server.names import Names
from lightloom.server.selectors.layout import (
    STANDBY,
    Pair,
    SelectorLayout,
    StandIn,
    cover_fault,
    standby_pair,
)

if TYPE_CHECKING:
    from lightloom.server.draft import Draft


class StandbyDesk:
    def __init__(
        self,
        draft: "Draft",
        names: Names,
        layout: SelectorLayout,
        pieces: Mapping[str, str],
        timeout_s: float,
    ) -> None:
        self._draft, self._names, self._modules = draft, names, layout.modules
        self._stored, self._timeout_s = layout.standby(pieces), timeout_s
        self._started_s = time()
        self.awaited = bool(self._stored.covers)
        """Whether a module may have been asked for, and not yet read back."""

    def read(self, lead: str, reason: str | None) -> None:
        """Take in why a lead's own module is dark, or None if it is lit."""
        covers, draft = self._stored.covers, self._draft
        if cover := covers.get(lead):
            if cover.mended != (reason is None):
                cover.mended = reason is None
                self._save()
        elif reason:
            host = story.host_of(self._names, self._names.part(lead))
            taken = {x.module: at for at, x in covers.items() if x.module is not None}
            hosts = {story.host_of(self._names, self._names.part(at)) for at in taken.values()}
            free = [module for module in range(self._modules) if module not in taken]
            covers[lead] = StandIn(module=min(free, default=None), since_s=time(), reason=reason)
            self._save()
            if not free or host in hosts:
                self._give_up(lead, "no standby module is free for it")
                return
            for each in self._users(lead):
                draft.renew(each.name, reason)

    def seen(self, made: Collection[Pair], faulty: Mapping[Pair, str]) -> None:
        """Take in what the selector was read to hold. Only this says that a module was switched."""
        for lead, cover in self._stored.covers.items():
            if cover.module is None:
                continue
            if (pair := standby_pair(cover.module, lead)) in faulty:
                self._give_up(lead, f"the standby module cannot be connected: {faulty[pair]}")
            elif pair in made and not cover.seen:
                cover.seen = True
                self._save()
                news = f"standby module {cover.module} now serves {lead}, as {cover.reason}"
                host = story.host_of(self._names, self._names.part(lead))
                self._draft.journal.note("switched", lead, news, host=host)

    def tend(self) -> None:
        """A module is taken back only when no slice would flap for it."""
        covers, draft = self._stored.covers, self._draft
        for lead, cover in list(covers.items()):
            if cover.mended and (cover.module is None or not self._users(lead)):
                del covers[lead]
                self._save()
                if cover.module is None and cover_fault(lead) in draft.journal.faults:
                    draft.clear_fault(cover_fault(lead), None)
            elif cover.module is None:
                continue
            elif cover.module >= self._modules:
                self._give_up(lead, "its standby module is no longer in the settings")
            elif not cover.seen and time() > max(cover.since_s, self._started_s) + self._timeout_s:
                self._give_up(lead, "the selector did not connect a standby module in time")
        self.awaited = any(x.module is not None and not x.seen for x in covers.values())

    def _give_up(self, lead: str, why: str) -> None:
        cover = self._stored.covers[lead]
        cover.module, cover.seen = None, False
        self._save()
        if cover_fault(lead) not in self._draft.journal.faults:
            reason = f"{cover.reason}; {why}"
            self._draft.open_fault(cover_fault(lead), self._names.part(lead), None, reason)

    def _users(self, lead: str) -> list[Tenancy]:
        hardware = footprint(self._names.geometry, self._names.part(lead))
        return self._draft.controller.users_of([hardware])

    def _save(self) -> None:
        self._draft.journal.batch.predictors[STANDBY] = self._stored.model_dump_json()
