"""The watch's risks and suspect links as the API's documents."""

import math

from lightloom import wire
from lightloom.control.watch.advice import replacement
from lightloom.formats.cabling import LinkTable
from lightloom.server.names import Names
from lightloom.server.state import StoredHold
from lightloom.server.watch.stored import StoredWatch
from lightloom.units import format_duration

_REPLACE = {"near": "this module", "far": "the far module", "between": "the fiber"}


def hold(names: Names, stored: StoredHold) -> wire.HoldView:
    held = stored.hold
    return wire.HoldView(
        host=names.host(held.host),
        port=held.port,
        reason=held.reason,
        since=held.since_s,
        expires=held.expires_s,
        acted=bool(stored.acted),
    )


def risks(watch: StoredWatch, names: Names, now_s: float, start: int, stop: int) -> wire.Risks:
    """A host's past faults and its links are taken to be independent."""
    triage, horizon_s = watch.triage, watch.settings.horizon
    now_s = watch.other_faults.advance(triage.advance(now_s))
    causes: list[list[tuple[float, str]]] = [[] for _ in triage.servers]
    links: dict[tuple[str, str | None, str | None], tuple[float, str]] = {}
    for module in triage.module_risks(now_s):
        for host in module.servers if module.risk is not None else ():
            what = f"{module.module or module.port or module.serial} {module.reason}"
            links.setdefault((host, module.host, module.port), (module.risk or 0.0, what))
    for link in watch.link_risks():
        for host in watch.kept[link.host, link.port].hosts:
            key, found = (host, link.host, link.port), (link.risk, f"{link.port}: {link.reason}")
            links[key] = max(links.get(key, found), found)
    for (host, _, _), (risk, reason) in links.items():
        if host in triage.numbers:
            causes[triage.numbers[host]].append((risk, reason))
    chances = [math.prod(1 - risk for risk, _ in each) if each else None for each in causes]
    causes = [sorted(each)[-1:] for each in causes]
    for history, kind in ((triage.history, "link fault"), (watch.other_faults, "fault")):
        hazards = history.hazards(now_s, horizon_s).tolist() if history.totals.faults else []
        for number, hazard in enumerate(hazards):
            spared = chances[number]
            chances[number] = math.exp(-hazard) * (1.0 if spared is None else spared)
            if count := history.counts[number]:
                age = format_duration(now_s - history.last_s[number])
                faults = f"1 {kind}," if count == 1 else f"{count} {kind}s, the last"
                causes[number].append((-math.expm1(-hazard), f"{faults} {age} ago"))
    order = sorted(range(len(chances)), key=lambda at: 2 if (c := chances[at]) is None else c)
    standby = set(triage.hot_spares(now_s))
    found_risks = [
        wire.Risk(
            server=triage.servers[at],
            host=names.host(triage.servers[at]),
            risk=None if (spared := chances[at]) is None else 1 - spared,
            hot_spare=triage.servers[at] in standby,
            reason="; ".join(text for _, text in sorted(causes[at], reverse=True))
            or ("no sign of wear, and no fault history", "no fault of its own")[spared is not None],
        )
        for at in order[start:stop]
    ]
    guard = triage.guard
    return wire.Risks(
        risks=found_risks,
        next=str(stop) if stop < len(order) else None,
        horizon_s=horizon_s,
        guard=wire.GuardState(balance=guard.balance, credit=guard.credit, handover=triage.handover),
    )


def suspects(
    watch: StoredWatch, names: Names, cables: LinkTable, most: int
) -> list[wire.SuspectLink]:
    """The links of held hosts, and then the riskiest of the rest."""
    risky, found = watch.link_risks(), []
    verdicts = {
        end: f"{x.switch} {'can' if x.can_spare else 'cannot'} spare it: "
        f"{x.left:,} of its {x.uplinks:,} uplinks would be left"
        for x in cables.advice(risky)
        for end in ((x.switch, x.port), (x.peer, x.peer_port))
    }
    peers = {near: far for ends in cables.cables for near, far in (ends, ends[::-1])}
    for link in sorted(risky, key=lambda link: link.state == "suspect")[:most]:
        kept = watch.kept[end := (link.host, link.port)]
        peer = watch.links.get(peers.get(end, ("", "")))
        advice = replacement(kept.link, peer, watch.now_s - watch.settings.probation)
        assert advice
        found.append(
            wire.SuspectLink(
                host=link.host,
                port=link.port,
                serial=kept.link.serial,
                serves=list(map(names.host, kept.hosts)),
                state=link.state,
                risk=link.risk,
                reason=link.reason,
                replace=_REPLACE[advice.end],
                advice=advice.reason,
                uplinks=verdicts.get(end),
                readings=list(kept.readings),
            )
        )
    return found
