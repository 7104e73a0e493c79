"""Each reader at ten times its usual size costs at most 15 times the time.

Run with `python -m benchmarks.readers [READER]...`. It exits with status 1 if a reader misses.
"""

import bz2
import gzip
import json
import lzma
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import openpyxl

from lightloom.formats.demand import read_demand
from lightloom.formats.failure_log import read_failure_log, read_fleet
from lightloom.formats.faults import read_faults
from lightloom.formats.inventory import read_inventory
from lightloom.formats.jobs import read_jobs
from lightloom.formats.measurements import read_measurements
from lightloom.formats.scenario_file import read_scenario
from lightloom.formats.serving_runs import read_requests, read_serving_runs
from lightloom.formats.table import ReadOptions
from lightloom.formats.telemetry import read_telemetry_source
from lightloom.formats.temperatures import read_temperatures
from lightloom.scenario import Scenario

MOST_RATIO = 15
ROUNDS = 3
LANES = range(1, 5)

Writer = Callable[[Path, int], object]


def jobs(count: int) -> list[tuple[datetime, float, int]]:
    start = datetime(2025, 1, 13)
    return [
        (start + timedelta(seconds=row * 7919 % 10**7), row % 5000 + 0.5, 2 ** (row % 7))
        for row in range(count)
    ]


def table(count: int) -> str:
    return "submit,duration,chips\n" + "".join(f"{a},{b},{c}\n" for a, b, c in jobs(count))


def write_csv(path: Path, count: int) -> None:
    path.write_text(table(count))


def packed(compress: Callable[[bytes], bytes]) -> Writer:
    return lambda path, count: path.write_bytes(compress(table(count).encode()))


def write_european(path: Path, count: int) -> None:
    rows = "".join(f"{a:%d/%m/%Y %H:%M};{b};{c}\n" for a, b, c in jobs(count))
    path.write_text("submit;duration;chips\n" + rows.replace(".", ","))


def write_parquet(path: Path, count: int) -> None:
    write_csv(text := path.with_suffix(".csv"), count)
    duckdb.read_csv(str(text)).write_parquet(str(path))


def write_workbook(path: Path, count: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [("submit", "duration", "chips"), *jobs(count)]:
        sheet.append(row)
    book.save(path)


def write_swf(path: Path, count: int) -> None:
    path.write_text("".join(f"{row} {row} 0 60 8{' -1' * 13}\n" for row in range(count)))


def write_sacct(path: Path, count: int) -> None:
    rows = (
        f"{row}|a|b|{submit.isoformat()}|1-02:03:04|cpu=8,gres/gpu={chips}\n"
        for row, (submit, _, chips) in enumerate(jobs(count))
    )
    path.write_text("JobID|JobName|Submit|Elapsed|AllocTRES\n" + "".join(rows))


def sacct_json(numbers: range) -> object:
    tres = {"allocated": [{"type": "gres", "name": "gpu", "count": 8}]}
    times = ({"submission": 10**9 + n, "start": 10**9 + n, "elapsed": 60} for n in numbers)
    return {"jobs": [{"job_id": n, "time": at, "tres": tres} for n, at in enumerate(times, 1)]}


def node_event(number: int) -> str:
    return f"c|n{number}|2025-03-01T00:00:00|2025-03-02T00:00:00|DOWN|Xid 79|root(0)\n"


def write_faults(path: Path, count: int) -> None:
    rows = (f"n{row % 400},{row},{row + 90}\n" for row in range(count))
    path.write_text("server,start,end\n" + "".join(rows))


def write_events(path: Path, count: int) -> None:
    events = [
        {"node_id": f"n{row % 400}", "event_time": row / 8 + later, "event_type": change}
        for row in range(count)
        for later, change in ((0, "fault_start"), (1, "fault_end"))
    ]
    path.write_text(json.dumps(events))


def lines(header: str, line: Callable[[int], str]) -> Writer:
    return lambda path, count: path.write_text(header + "".join(map(line, range(count))))


def document(build: Callable[[range], object]) -> Writer:
    return lambda path, count: path.write_text(json.dumps(build(range(count))))


def write_all_reduces(path: Path, count: int) -> None:
    path.write_text((Path(__file__).parents[1] / "examples/all_reduce.txt").read_text() * count)


def read_measured(path: Path) -> object:
    return read_measurements(path, ReadOptions(), {}, None)


def write_matrix(path: Path, count: int) -> None:
    side = math.isqrt(count)
    np.savetxt(path, np.random.default_rng(0).random((side, side)), "%.4f", ",")


def write_numpy(path: Path, count: int) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, np.random.default_rng(0).integers(99, size=(count, 16, 16)))


def read_log(path: Path) -> object:
    fleet = read_fleet({"pool": [f"p{pool}" for pool in range(100)], "size": [64] * 100})
    return read_failure_log(path, fleet, module_size=8)


def ethtool(module: int) -> str:
    lanes = (f"Laser tx bias current (Channel {lane}) : 7.5 mA\n" for lane in LANES)
    return f"# host: n{module}\nIdentifier : 0x11\nVendor SN : S{module}\n" + "".join(lanes)


def mlxlink_fields(module: int) -> dict[str, str]:
    return {"Vendor Serial Number": f"S{module}", "Bias Current [mA]": "7,7.5,8,7 [2..15]"}


def mlxlink(module: int) -> str:
    return "Module Info\n" + "".join(f"{a} : {b}\n" for a, b in mlxlink_fields(module).items())


def mlxlink_json(module: int) -> str:
    result = {"result": {"output": {"Module Info": mlxlink_fields(module)}}}
    return f"# host: n{module}\n{json.dumps(result)}\n"


def sonic(ports: range) -> object:
    sensors = {f"tx{lane}bias": "7.5" for lane in LANES}
    return {f"TRANSCEIVER_DOM_SENSOR|Ethernet{port}": sensors for port in ports}


def openconfig(ports: range) -> object:
    lanes = [{"index": lane, "state": {"laser-bias-current": {"instant": 7}}} for lane in LANES]
    module = {"transceiver": {"physical-channels": {"channel": lanes}}}
    return {"components": {"component": [{"name": f"e{port}", **module} for port in ports]}}


def gnmic(updates: range) -> object:
    leaf = "transceiver/physical-channels/channel[index=1]/state/laser-bias-current/instant"
    return [
        {
            "source": "leaf1:57400",
            "timestamp": (1_772_366_400 + update) * 10**9,
            "prefix": f"components/component[name=e{update % 32}]",
            "updates": [{"Path": leaf, "values": {leaf: 7.5}}],
        }
        for update in updates
    ]


def ethtool_json(modules: range) -> object:
    return [{"vendor_sn": f"S{n}", "laser_tx_bias_current": [7.5] * len(LANES)} for n in modules]


def junos(port: int) -> str:
    lanes = (f"Lane {lane - 1}\nLaser bias current : 7.5 mA\n" for lane in LANES)
    return f"Physical interface: et-0/0/{port}\n" + "".join(lanes)


def nxos(port: int) -> str:
    lanes = (f"Lane Number:{lane}\nCurrent 7.5 mA 12 mA 3 mA 10 mA 5 mA\n" for lane in LANES)
    return f"Ethernet1/{port}\ntransceiver is present\n" + "".join(lanes)


def sonic_text(port: int) -> str:
    return f"Ethernet{port}: SFP EEPROM detected\n" + "".join(f"TX{n}Bias: 7.5mA\n" for n in LANES)


def gnmic_event(update: int) -> str:
    leaf = "/components/component/transceiver/physical-channels/channel/state/laser-bias-current"
    tags = {"source": "leaf1", "component_name": f"e{update % 32}", "channel_index": "1"}
    stamp = (1_772_366_400 + update) * 10**9
    return json.dumps([{"timestamp": stamp, "tags": tags, "values": {f"{leaf}/instant": 7.5}}])


def tenant(number: int) -> str:
    return f'[[server.tenants]]\nname = "t{number}"\ntoken_sha256 = "{number:064}"\n'


# For each reader: what writes its input, what reads it, and its usual number of records.
READERS: dict[str, tuple[Writer, Callable[[Path], object], int]] = {
    "csv": (write_csv, read_jobs, 100_000),
    "gzip": (packed(gzip.compress), read_jobs, 10_000),
    "xz": (packed(lzma.compress), read_jobs, 10_000),
    "bzip2": (packed(bz2.compress), read_jobs, 10_000),
    "european": (write_european, read_jobs, 5_000),
    "parquet": (write_parquet, read_jobs, 10_000),
    "workbook": (write_workbook, read_jobs, 2_000),
    "swf": (write_swf, read_jobs, 18_000),
    "sacct": (write_sacct, read_jobs, 5_000),
    "sacct-breaks": (
        lines(
            "JobID|JobName|Submit|Elapsed|AllocTRES\n",
            lambda n: f"{n}|a\nb|2025-03-01T00:00:00|01:00:00|gres/gpu=8\n",
        ),
        read_jobs,
        1_000,
    ),
    "sacct-json": (document(sacct_json), read_jobs, 2_000),
    "sacctmgr": (
        lines("Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n", node_event),
        read_faults,
        2_000,
    ),
    "faults": (write_faults, read_faults, 2_000),
    "events": (write_events, read_faults, 2_000),
    "log": (
        lines("time,pool,module,unit\n", lambda n: f"{n},p{n % 100},m{n % 7},{n % 8}\n"),
        read_log,
        5_000,
    ),
    "fleet": (lines("pool,size,start\n", lambda n: f"p{n},64,2025-01-13\n"), read_fleet, 5_000),
    "inventory": (
        lines("server,host,port\n", lambda n: f"r{n // 16}.s{n % 16},leaf{n // 32},e{n % 32}\n"),
        read_inventory,
        2_000,
    ),
    "temperatures": (
        lines("time,sensor,temperature\n", lambda n: f"{n},s{n % 8},{50 + n % 40 / 4}\n"),
        read_temperatures,
        20_000,
    ),
    "lanes": (
        lines("time,host,bias_ma,tx_dbm\n", lambda n: f"{n},n{n % 400},7.5,-1.5\n"),
        read_telemetry_source,
        2_000,
    ),
    "records": (
        document(lambda rows: [{"serial": f"S{row}", "bias_ma": 7.5} for row in rows]),
        read_telemetry_source,
        2_000,
    ),
    "ethtool": (lines("", ethtool), read_telemetry_source, 500),
    "mlxlink": (lines("", mlxlink), read_telemetry_source, 500),
    "mlxlink-json": (lines("", mlxlink_json), read_telemetry_source, 500),
    "sonic": (document(sonic), read_telemetry_source, 500),
    "openconfig": (document(openconfig), read_telemetry_source, 500),
    "gnmic": (document(gnmic), read_telemetry_source, 1_000),
    "gnmic-events": (lines("", gnmic_event), read_telemetry_source, 1_000),
    "ethtool-json": (document(ethtool_json), read_telemetry_source, 500),
    "junos": (lines("", junos), read_telemetry_source, 500),
    "nxos": (lines("", nxos), read_telemetry_source, 500),
    "eos-ios": (
        lines("        Current\nPort    (mA)\n------  -------\n", lambda n: f"Et{n}  7.5\n"),
        read_telemetry_source,
        1_000,
    ),
    "eos-json": (
        document(lambda ports: {"interfaces": {f"Et{n}": {"txBias": 7.5} for n in ports}}),
        read_telemetry_source,
        1_000,
    ),
    "sonic-text": (lines("", sonic_text), read_telemetry_source, 500),
    "matrix": (write_matrix, read_demand, 256**2),
    "series": (lines("", lambda n: f"{n % 97}.5 " * 64 + "\n"), read_demand, 1_000),
    "list": (
        lines("src,dst,bytes\n", lambda n: f"g{n % 256},g{n % 251},{n}\n"),
        read_demand,
        10_000,
    ),
    "npz": (write_numpy, read_demand, 2_000),
    "nccl-tests": (write_all_reduces, read_measured, 20),
    "runs": (
        lines(
            "id,accelerator,chips,layers,hidden,heads,seq_len,global_batch,step_s\n",
            lambda n: f"{n},H100,8,{8 + n % 24},2048,16,2048,64,1.5\n",
        ),
        read_measured,
        1_000,
    ),
    "serving-runs": (
        lines("id,accelerator,chips,model,concurrency\n", lambda n: f"{n},H100,2,llama3-8b,8\n"),
        lambda path: read_serving_runs(path, ReadOptions(), {}, Scenario().training.find_model),
        1_000,
    ),
    "requests": (
        lines("input_tokens,output_tokens\n", lambda n: f"{1 + n % 999},{1 + n % 301}\n"),
        read_requests,
        20_000,
    ),
    "scenario": (lines("", tenant), read_scenario, 200),
}


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main(names: list[str]) -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name in names or READERS:
            write, read, rows = READERS[name]
            small, large = Path(folder, f"small.{name}"), Path(folder, f"large.{name}")
            write(small, rows)
            write(large, 10 * rows)
            read(small)  # The first read pays for imports, which would flatter the ratio.
            rounds = [[cpu_seconds(read, path) for path in (small, large)] for _ in range(ROUNDS)]
            small_s, large_s = map(statistics.median, zip(*rounds, strict=True))
            ratios.append(large_s / small_s)
            print(
                f"{name:12} {rows:7,} records {small_s:6.3f} s; "
                f"ten times as many {large_s:6.3f} s; ratio {ratios[-1]:.1f}",
                flush=True,
            )
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
