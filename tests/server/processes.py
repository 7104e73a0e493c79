"""`lightloom serve` as a process of its own, which can be signalled and limited."""

import multiprocessing
import os
import re
import sys

from lightloom.cli.main import main
from tests.server.support import TOKEN, Api, until

# Forked from a process that has only done the imports, which are most of the time of a start.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("lightloom.api.serve", "lightloom.cli.serve", "lightloom.report.console"),
        *("lightloom.server.run", "alembic.command", "alembic.config", "psycopg", "httpx"),
        *("lightloom.cli.watch", "lightloom.api.watch_run", "lightloom.drivers.holding.kubernetes"),
        *("lightloom.drivers.prometheus", "lightloom.drivers.holding.slurm"),
        *("pytest", "sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql"),
        *("uvicorn.protocols.http.auto", "uvicorn.loops.auto", "uvicorn.lifespan.off"),
    ]
)


def _serve(folder, words, environment):
    os.chdir(folder)
    os.environ.update(environment)
    for number, name in enumerate(("out", "err"), 1):
        os.dup2(os.open(name, os.O_WRONLY), number)
    sys.stdout.reconfigure(line_buffering=True)
    main(words)


class Process:
    """It works in `folder`, and writes to the files `out` and `err` there."""

    def __init__(self, folder, *words, token=TOKEN, command=("serve",)):
        self.out, self.err = folder / "out", folder / "err"
        self.out.write_text("")
        self.err.write_text("")
        # The fork server has the environment of its own start, which may name another Slurm.
        environment = {**os.environ, "LIGHTLOOM_TOKEN": token}
        arguments = (folder, [*command, "--port", "0", *map(str, words)], environment)
        self._process = _FORKS.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def url(self):
        """Wait until it listens."""

        def announced():
            assert self._process.is_alive(), self.err.read_text()
            return re.search(r"(https?://127\S+\d)\W", self.out.read_text())

        return until(announced)[1]

    def api(self):
        return Api(self.url())

    def send(self, number):
        os.kill(self.pid, number)

    def wait(self):
        self._process.join(60)
        return self._process.exitcode

    def kill(self):
        """Send SIGKILL."""
        self._process.kill()
        self._process.join()
