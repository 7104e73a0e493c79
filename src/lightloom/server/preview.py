"""What a command would do to the slices, found by running it on a copy of the Controller."""

from collections.abc import Callable
from dataclasses import replace

from lightloom import wire
from lightloom.control.events import Unwired, Wired
from lightloom.control.outages import touches
from lightloom.machine.placement import Hold
from lightloom.server import story
from lightloom.server.draft import Draft
from lightloom.server.names import Names
from lightloom.server.state import PENDING, State, slice_key
from lightloom.server.writer import Writer

_EFFECTS = ("repaired", "moved", "broken", "announced", "withdrawn", "released")


def previewer(writer: Writer, command: Callable[[Draft], object]) -> Callable[[], list[wire.Hit]]:
    """Copy the state, for any thread to try `command` on."""
    now, rooms = writer.state, writer.rooms()
    state = State(now.revision, dict(now.slices), dict(now.faults), dict(now.drains))
    state.risks, state.predictors = now.risks, dict(now.predictors)

    def preview() -> list[wire.Hit]:
        draft = Draft(state, writer.parts.names, writer.parts.scenario)
        announced = draft.controller.notices.announced
        announced |= {key: rooms.get(key, ()) for key in announced}
        return _hits(draft, writer.parts.names, command)

    return preview


def _hits(draft: Draft, names: Names, command: Callable[[Draft], object]) -> list[wire.Hit]:
    """The devices are taken to do as they are told, which may free hardware for further moves."""
    journal, slices = draft.journal, draft.controller.slices
    _settle(draft)
    holds, before = dict(journal.holds), draft.controller.state.copy()
    first = len(journal.batch.events)
    command(draft)
    _settle(draft)
    after = draft.controller.state
    blocked: list[Hold] = [
        (rack, chips & ~before.blocked_chips[rack], strands & ~before.blocked_strands[rack])
        for rack, (chips, strands) in enumerate(
            zip(after.blocked_chips, after.blocked_strands, strict=True)
        )
        if (chips, strands) != (before.blocked_chips[rack], before.blocked_strands[rack])
    ]
    actions = {
        key: "broken" if live.state == "broken" else "stays"
        for key, live in slices.items()
        if any(touches(live.placement.holds, each) for each in blocked)
    }
    for event in journal.batch.events[first:]:
        if event.tenant and event.kind in _EFFECTS:
            actions[slice_key(event.tenant, event.subject)] = event.kind
    return [
        story.hit(names, key, action, holds[key], journal.holds[key])
        for key, action in sorted(actions.items())
    ]


def _settle(draft: Draft) -> None:
    slices = draft.controller.slices
    while pending := [replace(each) for each in slices.values() if each.state in PENDING]:
        for each in pending:
            kind = Unwired if each.state == "unwiring" else Wired
            draft.answer(kind(each.name, each.generation), None)
