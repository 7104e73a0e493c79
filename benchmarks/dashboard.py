"""What an open dashboard that sees no change costs the server: 64 racks against 2.

The target is at most twice, with 1,000 slices on the 64 racks and 30 on the 2. Each server has a
page of its own in Chromium, with a slice selected, and both are measured over the same seconds.
Sweeps of the devices are put off, since they grow with the cluster whether or not a page is open,
and the server's cost with no page is taken away.
"""

import asyncio
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from benchmarks.server import TOKEN, Client, cpu_s, started

CLUSTERS = ((64, 1_000), (2, 30))
ROUNDS = 5
ROUND_S = 8
TARGET = 2


async def fill(port: int, slices: int) -> None:
    client = await Client().connect(port)
    for number in range(slices):
        await client.ask("PUT", f"/v1/slices/job{number}", 201, '{"shape": "2x2x1"}')
    client.writer.close()


def open_page(browser: Browser, port: int) -> None:
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{port}/#slice/operator/job0")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    for part in ("#risks li", ".lines path"):
        page.wait_for_selector(part, state="attached")


def costs_ms(pids: list[int]) -> list[float]:
    """Each server's CPU time a second, over one round."""
    before_s = list(map(cpu_s, pids))
    time.sleep(ROUND_S)
    return [1e3 * (cpu_s(pid) - was) / ROUND_S for pid, was in zip(pids, before_s, strict=True)]


def main() -> int:
    with ExitStack() as stack:
        scenario = Path(stack.enter_context(tempfile.TemporaryDirectory()), "quiet.toml")
        scenario.write_text('version = 1\n[devices]\nsweep = "30d"\n')
        ports, pids = [], []
        for racks, slices in CLUSTERS:
            command = ("-m", "lightloom", "serve", str(scenario), "--racks", str(racks), "--port")
            port, pid = stack.enter_context(started(*command))
            asyncio.run(fill(port, slices))
            ports.append(port)
            pids.append(pid)
        alone_ms = costs_ms(pids)
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for port in ports:
            open_page(browser, port)
        rounds = [
            [cost - alone for cost, alone in zip(costs_ms(pids), alone_ms, strict=True)]
            for _ in range(ROUNDS)
        ]
    for at, (racks, slices) in enumerate(CLUSTERS):
        print(
            f"{racks} racks, {slices:,} slices: a page adds {median(r[at] for r in rounds):.1f} ms "
            f"of CPU a second to {alone_ms[at]:.1f}"
        )
    ratios = sorted(large / small for large, small in rounds)
    print(f"ratio {median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}; target {TARGET})")
    return int(median(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
