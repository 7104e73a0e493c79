"""Made-up output of nccl-tests, in the forms that its source has printed."""

SIZES = [2**power for power in range(3, 34, 2)]
FORMS = {
    "2017": ("bytes N type op", "time algbw busbw res", "", "sum", "2e-07"),
    "2019": ("size count type redop", "time algbw busbw error", "us", "sum", "2e-07"),
    "2022": ("size count type redop root", "time algbw busbw #wrong", "us", "sum -1", "0"),
    "unchecked": ("size count type redop root", "time algbw busbw #wrong", "us", "sum -1", "N/A"),
    "per iteration": (
        *("size count type redop root", "time algbw busbw #wrong i_min i_max i_p99 i_cv%"),
        *("us", "sum -1", "0 12.50 13.75 13.75 2.25"),
    ),
}


def printed(
    ranks,
    bus_gb_per_s,
    latency_s=30e-6,
    *,
    hosts=None,
    sizes=SIZES,
    form="2022",
    device="NVIDIA H100 80GB HBM3",
    listed=True,
    factor=None,
    operation=None,
):
    """A message takes a latency, and then its bytes. In place it takes a tenth longer."""
    first, each, unit, usual, check = FORMS[form]
    factor, per_host = factor or 2 - 2 / ranks, ranks // hosts if hosts else 8
    lines = ["# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 4(factor)", "#"]
    for rank in range(ranks * listed):
        where = {"2017": "", "2019": "Pid 77 "}.get(form, "Group  0 Pid 77 ")
        lines.append(f"#  Rank {rank:2} {where}on n{rank // per_host} device  0 [0x10] {device}")
    lines.append(f"#  {first}  {each}  {each}")
    lines += [f"#  (B)  (elements)  ({unit})  (GB/s)  (GB/s)  ({unit})"] * bool(unit)
    for size in sizes:
        row = f"{size:12} {size // 4:12}  float  {usual if operation is None else operation}"
        for times in (1, 1.1):
            seconds = times * (latency_s + size * factor / bus_gb_per_s / 1e9)
            time = f"{1e6 * seconds:.{2 * (seconds < 0.01)}f}" if unit else f"{1e3 * seconds:.5f}"
            rate = size / seconds / 1e9
            row += f"  {time:>7}  {rate:6.2f}  {rate * factor:6.2f}  {check}"
        lines.append(row)
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth : 99", ""])
