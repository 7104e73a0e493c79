"""Keep a command running on a slice: python follow_slice.py NAME COMMAND...

The command finds the slice, as JSON, in the file that SLICE_FILE names. When the slice is rewired
or stops being ready, the command gets SIGTERM, and is started again once the slice is ready.

If the slice was created with a notice, the command gets that SIGTERM once a move is announced,
while its circuits are still lit. It should save its work and exit; the move then starts.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_json

from lightloom import InputError, LightloomError, Slice, move_slice, show_slice

POLL_S = 1.0
READY_WITHIN = "1h"
# A job may crash before the fault that crashed it has been reported.
REPORT_WITHIN_S = 60.0
STOP_WITHIN_S = 60.0


def news_of(known: Slice) -> Slice | None:
    """The slice, if its job must stop."""
    try:
        now = show_slice(known.name)
    except InputError:
        raise
    except LightloomError:
        # Circuits stay lit while the controller is away.
        return None
    return now if now.move or (now.generation, now.state) != (known.generation, "ready") else None


def run_until_changed(known: Slice, command: list[str], file: Path) -> int | None:
    """The command's exit status, or None if it must be started again."""
    file.write_bytes(to_json(known))
    job = subprocess.Popen(command, env={**os.environ, "SLICE_FILE": str(file)})
    running_at_s, grace_s = time.monotonic(), STOP_WITHIN_S
    try:
        while job.poll() != 0:
            if now := news_of(known):
                if now.move:
                    grace_s = max(now.move.deadline - time.time(), 0)
                return None
            if job.returncode is None:
                running_at_s = time.monotonic()
            elif time.monotonic() - running_at_s > REPORT_WITHIN_S:
                break
            time.sleep(POLL_S)
        return job.returncode
    finally:
        job.terminate()
        try:
            job.wait(grace_s)
        except subprocess.TimeoutExpired:
            job.kill()


def main(name: str, command: list[str]) -> int:
    status = None
    with tempfile.TemporaryDirectory() as folder:
        while status is None:
            ready = show_slice(name, wait=READY_WITHIN)
            if ready.move:
                # It may have been withdrawn, or its deadline may have passed, since it was read.
                with suppress(InputError):
                    move_slice(name, wait=READY_WITHIN)
            else:
                status = run_until_changed(ready, command, Path(folder, "slice.json"))
    return status


if __name__ == "__main__":
    # Leaving by an exception stops the command too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main(sys.argv[1], sys.argv[2:]) if sys.argv[2:] else __doc__)
    except LightloomError as error:
        sys.exit(f"follow_slice: {error}")
