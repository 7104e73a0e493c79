"""For each limit, a command that goes just past it, run under a cap on memory and CPU time."""

import bz2
import gzip
import io
import json
import lzma
import multiprocessing
import os
import resource
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

import lightloom
from lightloom.cli.main import main
from lightloom.limits import Limit

MEMORY_BYTES = 3 * 2**29
JOBS = "submit,duration,chips\n"
RUNS = "id,accelerator,chips,layers,hidden,heads,seq_len,global_batch\n"
SERVICE = '[[services]]\nmodel = "m{}"\nshare = 0.01\nrequests = "log.csv"\n'
SERVED = "id,accelerator,chips,layers,hidden,heads\n"
DIVISIBLE = (
    '{"model_type": "mixtral", "n_layer": 4096, "n_embd": 720720, "n_head": 720720, '
    '"num_key_value_heads": 720720, "intermediate_size": 720720, "num_experts": 720720}'
)
LOG = "time,pool,module,unit\n0,a,m,1\n1,b,m,1\n"
SIZE = "lasers size --p 0.01 --rho 0.1 --target 0.9"
PLAN = "schedule plan --rate 1 --delay 1ms"
FIT = "lasers fit --window 1"


@dataclass(frozen=True)
class Trial:
    """`command` is given the limit's figure plus one, and writes its input in the current folder.

    A trial with more than the usual `cpu_s` is left to benchmarks/limits.py.
    """

    what: str
    way: str
    command: Callable[[int], str]
    cpu_s: int = 15

    @property
    def heavy(self):
        return self.cpu_s > Trial.cpu_s

    def __str__(self):
        return f"{self.what}: {self.way}"


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    cpu_s: float
    peak_bytes: int

    def names(self, limit):
        lines = self.message.splitlines()
        return self.status == 2 and len(lines) == 1 and str(limit.most) in lines[0].replace(",", "")


def every_limit():
    """Each `Limit` in the package, by what it counts."""
    package = Path(lightloom.__file__).parent
    modules = [
        import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
        for file in package.rglob("*.py")
        if b"Limit(" in file.read_bytes()
    ]
    values = (value for module in modules for value in vars(module).values())
    return {value.what: value for value in values if isinstance(value, Limit)}


def saved(content, name="input"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def sparse(size, name="input"):
    os.truncate(saved("", name), size)
    return name


def packed(start, size, packer=gzip):
    """Packed members may follow one another, so a large file is one small one many times."""
    whole, rest = divmod(size - len(start), 2**20)
    return saved(packer.compress(start + b" " * rest) + packer.compress(b" " * 2**20) * whole)


def numbered(header, row, count):
    return saved(header + "".join(map(row.format, range(count))))


def square(side):
    return saved(("10," * side + "\n") * side)


def numpy_header(entries):
    with Path("input.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (entries, 1, 1)}
        np.lib.format.write_array_header_1_0(file, header)
    return file.name


def parquet(rows, columns):
    import duckdb

    zeros = ", ".join(f"0 AS c{column}" for column in range(columns))
    duckdb.connect(config={"threads": 1}).execute(
        f"COPY (SELECT {zeros} FROM range({rows})) TO 'input' (FORMAT parquet)"
    )
    return "input"


def workbook(cells):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = "submit"
    book.active.cell(row=-(-cells // 1_000), column=1_000, value=1)
    book.save("input")
    return "input"


def large_workbook(size):
    with (
        zipfile.ZipFile("input", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        for _ in range(size // 2**20 + 1):
            sheet.write(b" " * 2**20)
    return "input"


def libraries(size):
    from lightloom.hardware.cells import CORNERS

    for corner in CORNERS.values():
        sparse(size, f"sg13g2_stdcell_{corner}.lib")
    return "."


def records(cells):
    keys = int(cells**0.5) + 1
    return saved(json.dumps([{f"k{key}": 1} for key in range(keys)]))


def one_job(seconds):
    return saved(f"{JOBS}0,{seconds},4\n", "jobs")


def fleet(size):
    return saved(f"pool,size\na,{size}\nb,{size}\n", "fleet")


def faults(count, spacing_s=1):
    rows = (f"a,{at * spacing_s},{at * spacing_s + 1}\n" for at in range(count))
    return saved("server,start,end\n" + "".join(rows), "faults")


def series(values):
    return ",".join(map(str, range(1, values + 1)))


TRIALS = [
    Trial(what, way, *rest)
    for what, ways in {
        "bytes in a file, once unpacked": [
            ("plain", lambda n: f"simulate --jobs {sparse(n)}"),
            ("gzip", lambda n: f"simulate --jobs {packed(b'', n)}"),
            ("xz", lambda n: f"simulate --jobs {packed(b'', n, lzma)}", 30),
            ("bzip2", lambda n: f"simulate --jobs {packed(b'', n, bz2)}", 30),
            ("workbook", lambda n: f"simulate --jobs {large_workbook(n)}", 30),
        ],
        "bytes in a JSON document, a capture or a cell library": [
            ("JSON", lambda n: f"triage backtest {packed(b'[{', n)} --spares 1 --population 9"),
            ("sacct", lambda n: f"simulate --jobs {packed(b'{', n)}", 30),
            ("capture", lambda n: f"telemetry read {packed(b'# host: a', n)}"),
            ("library", lambda n: f"hardware asic --pdk {libraries(n)}"),
        ],
        "bytes in a scenario file": [("plain", lambda n: f"simulate {sparse(n)}")],
        "bytes in a product's file": [("plain", lambda n: f"designs {sparse(n, 'p.toml')}")],
        "rows in a table": [
            ("text", lambda n: "simulate --jobs " + saved(JOBS + "0,1,1\n" * n)),
            ("Parquet", lambda n: f"simulate --jobs {parquet(n, 1)}"),
        ],
        "columns in a table": [("text", lambda n: f"simulate --jobs {saved(series(n))}")],
        "cells in a sheet or a Parquet file": [
            ("workbook", lambda n: f"simulate --jobs {workbook(n)}"),
            ("Parquet", lambda n: f"simulate --jobs {parquet(n // 100 + 1, 100)}"),
        ],
        "levels of nesting": [
            ("JSON", lambda n: f"telemetry read {saved('[' * n + ']' * n)}"),
            ("JSON, far past", lambda n: f"telemetry read {saved('[' * n**3)}"),
            ("TOML", lambda n: f"simulate {saved('a=' + '[' * (n - 1) + ']' * (n - 1))}"),
            ("TOML, far past", lambda n: f"simulate {saved('a=' + '[' * n**3)}"),
        ],
        "racks in a pod": [("option", lambda n: f"simulate --racks {n}")],
        "racks in a cluster": [("option", lambda n: f"simulate --racks 5 --pods {-(-n // 5)}")],
        "chips within a budget or a limit of power": [
            ("option", lambda n: f"compare --design hgx8 --budget {15_000 * n}")
        ],
        "chips in a rack": [
            (
                "setting",
                lambda n: (
                    f"simulate --set cluster.rack_shape=1x1x{n} --set cluster.server_shape=1x1x1"
                ),
            )
        ],
        "spare servers in a rack": [
            ("setting", lambda n: f"simulate --set cluster.spare_servers={n}")
        ],
        "fibers between two servers": [
            ("setting", lambda n: f"simulate --set cluster.fibers_per_pair={n}")
        ],
        "seeds": [("option", lambda n: f"simulate --seeds {n}")],
        "chips that train one model": [
            ("option", lambda n: f"step plan --model llama3-8b --chips {n}"),
            ("run", lambda n: "step predict " + saved(f"{RUNS}a,H100,{n},1,8,1,8,1\n")),
        ],
        "training runs in a table": [
            ("text", lambda n: "step predict " + saved(RUNS + "a,H100,1,1,8,1,8,1\n" * n))
        ],
        "services in a scenario": [
            ("file", lambda n: "compare " + numbered("", SERVICE, n)),
        ],
        "inference runs in a table": [
            ("text", lambda n: "inference predict " + saved(SERVED + "a,H100,1,1,8,1\n" * n))
        ],
        "layers of a model in a table of inference runs": [
            ("text", lambda n: "inference predict " + saved(f"{SERVED}a,H100,1,{n},8,1\n"))
        ],
        "ways to split one job over its chips": [
            (
                "config",
                lambda _: (
                    "step plan --chips 720720 --seq-len 1441440 --model "
                    + saved(DIVISIBLE, "c.json")
                ),
            )
        ],
        "designs in a scenario": [
            (
                "file",
                lambda n: (
                    "compare "
                    + numbered("", '[[compare.designs]]\nname = "d{}"\nbase = "ocs"\n', n)
                ),
            )
        ],
        "jobs in one measurement of capacity": [
            (
                "option",
                lambda n: (
                    f"compare --chips 64 --set compare.warmup=0 --set compare.period={n} --jobs "
                    + saved(JOBS + "0,64,1")
                ),
            )
        ],
        "points in a sweep": [
            (
                "option",
                lambda n: (
                    "sweep --out out --fabric ocs --control ideal --seeds 11 "
                    f"--vary synthetic.jobs={series(-(-n // 11))}"
                ),
            )
        ],
        "faults in a replay": [
            (
                "a dense trace",
                lambda n: (
                    f"simulate --racks 1 --fabric static --jobs {one_job(n // 16 + 1)} "
                    f"--faults {faults(10)} --population 1"
                ),
            )
        ],
        "lasers times restock windows in a replay": [
            (
                "a long job",
                lambda n: (
                    "simulate --fabric photonic --faults none --racks 1 --control reactive "
                    f"--set lasers.window=1m --jobs {one_job(60 * n // (17 * 36) + 1)}"
                ),
            )
        ],
        "laser failures in a replay": [
            (
                "a long job",
                lambda n: (
                    "simulate --fabric photonic --faults none --racks 1 --control reactive "
                    f"--set lasers.p=0.5 --set lasers.window=1m --jobs {one_job(n // 5)}"
                ),
            )
        ],
        "lasers that light a co-packaged switch": [
            (
                "a fast switch",
                lambda n: (
                    "designs hgx8 --set domains.optics=copackaged --set domains.radix=800 "
                    f"--set domains.scale_out_gbps={n}"
                ),
            )
        ],
        "servers watched": [
            ("option", lambda n: f"triage backtest {faults(9)} --spares 1 --population {n}")
        ],
        "hosts in the host lists of a fault table": [
            (
                "table",
                lambda n: (
                    "triage backtest --spares 1 --population 9 "
                    + numbered("server,start,end\n", "n[1-50000],{0},{0}\n", n // 50_000 + 1)
                ),
            )
        ],
        "servers times refreshes in a backtest": [
            (
                "a long trace",
                lambda n: (
                    f"triage backtest {faults(n // 10**6 + 1, 86_400)} --spares 1 "
                    "--population 1000000 --refresh 1h"
                ),
            )
        ],
        "servers and spares to size": [
            ("option", lambda n: f"servers size --servers {n} --unavailability 0.01 --target 0.9")
        ],
        "lasers in a pool, spares included": [("option", lambda n: f"{SIZE} --channels {n}")],
        "lasers in a two-level pool, spares included": [
            ("option", lambda n: f"{SIZE} --channels {n} --module-size 8 --rho-between 0.01")
        ],
        "lasers in a pool of several enclosures, spares included": [
            ("option", lambda n: f"{SIZE} --channels {n} --enclosures 2")
        ],
        "lasers in a module": [("option", lambda n: f"{SIZE} --channels 8 --module-size {n}")],
        "enclosures": [("option", lambda n: f"{SIZE} --channels 512 --enclosures {n}")],
        "pools in a fleet": [
            ("option", lambda n: f"{FIT} {saved(LOG)} --pool-size 8 --pools {n}"),
            (
                "table",
                lambda n: (
                    f"{FIT} {saved(LOG, 'log')} --fleet " + numbered("pool,size\n", "p{},8\n", n)
                ),
                30,
            ),
        ],
        "units in a pool that is fitted": [
            ("option", lambda n: f"{FIT} {saved(LOG)} --pools 2 --pool-size {n}"),
            ("table", lambda n: f"{FIT} {saved(LOG)} --fleet {fleet(n)}"),
        ],
        "lasers in a pool that is fitted at two levels": [
            (
                "option",
                lambda n: f"{FIT} {saved(LOG)} --pools 2 --pool-size {n + 1} --module-size 2",
            )
        ],
        "restock windows in a log": [
            ("option", lambda n: f"{FIT} {saved(LOG)} --pools 2 --pool-size 8 --end {n}")
        ],
        "ports on a switch": [
            ("matrix", lambda n: f"{PLAN} {square(n)}"),
            ("matrix, far past", lambda n: f"{PLAN} {square(4 * n)}"),
            ("list", lambda n: f"{PLAN} " + numbered("src,dst,bytes\n", "p{},p0,1\n", n)),
            ("option", lambda n: f"schedule generate uniform --out out.csv --ports {n}"),
        ],
        "parallel switches": [("option", lambda n: f"{PLAN} {square(2)} --switches {n}")],
        "steps of effort": [("option", lambda n: f"{PLAN} {square(2)} --effort {n}")],
        "demands for birkhoff, solstice or eclipse": [
            ("matrix", lambda n: f"{PLAN} {square(int(n**0.5) + 1)} --algorithm solstice")
        ],
        "channels": [("option", lambda n: f"schedule fold {square(2)} --rate 1 --channels {n}")],
        "entries in a series of matrices": [
            ("NumPy", lambda n: f"{PLAN} {numpy_header(n)}"),
            (
                "list",
                lambda n: (
                    f"{PLAN} " + numbered("step,src,dst,bytes\n", "{},0,1023,1\n", n // 2**20 + 1)
                ),
            ),
            ("text", lambda n: f"{PLAN} " + saved(("10 " * 4096 + "\n") * (n // 4096 + 1)), 30),
        ],
        "temperature samples in a replay": [
            ("table", lambda n: "ring replay " + numbered("time,temperature\n", "{},50\n", n), 30)
        ],
        "sensors in a trace": [
            (
                "table",
                lambda n: (
                    "ring replay " + numbered("time,sensor,temp\n", "0,s{0},5\n1,s{0},5\n", n)
                ),
            )
        ],
        "lanes in a module": [
            ("table", lambda n: "telemetry read " + saved(f"lane,bias\n{n},7\n")),
            ("Junos", lambda n: "telemetry read " + saved(f"Physical interface: e\nLane {n}\n")),
            (
                "NX-OS",
                lambda n: "telemetry read " + saved(f"transceiver is present\nLane Number:{n}"),
            ),
            ("mlxlink", lambda n: f"telemetry read {saved('Bias Current [mA] : ' + series(n))}"),
        ],
        "records times keys in JSON telemetry": [
            ("JSON", lambda n: f"telemetry read {records(n)}")
        ],
    }.items()
    for way, *rest in ways
]


def attempt(trial, limit):
    """Run a trial in a process of its own. One that passes its cap on time is killed."""
    context = multiprocessing.get_context("forkserver")
    # Imported once, and not again for each trial.
    preloaded = ("simulate", "lasers", "schedule", "telemetry", "triage", "ring")
    context.set_forkserver_preload([f"lightloom.api.{name}" for name in preloaded])
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, context) as child:
            command = child.submit(_prepare, TRIALS.index(trial), limit.most + 1, folder).result()
        with ProcessPoolExecutor(1, context) as child:
            return child.submit(_run_capped, command, folder, trial.cpu_s).result()


def _prepare(index, past, folder):
    os.chdir(folder)
    return TRIALS[index].command(past)


def _run_capped(command, folder, cpu_s):
    os.chdir(folder)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
    with redirect_stderr(io.StringIO()) as errors:
        try:
            main(command.split())
        except SystemExit as stop:
            status = stop.code
    used = resource.getrusage(resource.RUSAGE_SELF)
    return Refusal(status, errors.getvalue(), used.ru_utime + used.ru_stime, 1024 * used.ru_maxrss)
