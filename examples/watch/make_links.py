"""Write links.csv: a week of invented readings from 12 hosts with one link each, every two hours.

gpu01  its error rate climbs, it flaps, and its module is replaced
gpu03  its error rate rises for a while, and it never fails
gpu04  its received light fades, and then it flaps
gpu06  its link goes down once, with no warning
gpu08  a high error rate that is steady, and harmless
and on the last day a switch restarts under half of the links.
"""

import random
from datetime import datetime, timedelta
from pathlib import Path

DOWNS = {1: (40, 42, 46), 4: (92, 98, 100), 6: (60,)}
REPLACED, STORM = 50, 160

noise = random.Random(0)
rows = ["time,host,port,serial,rx_dbm,pre_fec_ber,link_downs"]
for hour in range(0, 168, 2):
    for host in range(12):
        serial, rx_dbm, decades = f"SN{host:02}A", -1.5, -10.0
        if host == 1 and hour < REPLACED:
            decades += min(max(hour - 16, 0) / 4, 6)
        elif host == 1:
            serial = "SN01B"
        elif host == 4:
            rx_dbm -= min(max(hour - 66, 0) / 4, 7)
        elif host == 8 or (host == 3 and 148 <= hour < 156):
            decades = -5.5
        downs = sum(at <= hour for at in DOWNS.get(host, ())) + (host >= 6 and hour >= STORM)
        rx_dbm, ber = noise.gauss(rx_dbm, 0.1), 10 ** noise.gauss(decades, 0.1)
        time = datetime(2026, 3, 2) + timedelta(hours=hour)
        rows.append(
            f"{time:%Y-%m-%d %H:%M},gpu{host:02},ib0,{serial},{rx_dbm:.1f},{ber:.0e},{downs}"
        )
Path(__file__).with_name("links.csv").write_text("\n".join(rows) + "\n")
