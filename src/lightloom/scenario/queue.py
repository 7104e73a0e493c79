"""The settings of the twin's queue."""

from typing import Literal

from lightloom.scenario.section import Section, setting


class Queue(Section):
    """Which waiting job starts next."""

    order: Literal["fifo", "priority"] = setting(
        "fifo",
        "`fifo` is first come, first served. Under `priority`, a job with a higher priority goes "
        "first, and may displace preemptible ones. Both backfill.",
    )


class QueueSections(Section):
    """The table of the queue."""

    queue: Queue = Queue()
