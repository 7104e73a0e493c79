// The whole cluster at a glance, and the search that marks things on it.

import { conditionOf, isRisky, lookUp, riskOf, search, serversUnder } from "./cluster.js";
import { html } from "./html.js";
import { lengthOf, selected, session, update } from "./session.js";
import { Card, Link, More, open } from "./widgets.js";
import { faultTitle, label, named, number, percent } from "./words.js";

const LEGEND = [
  ["up", "free"],
  ["up busy", "in use"],
  ["up spare", "spare server"],
  ["down", "down"],
  ["degraded", "part down"],
  ["trouble", "device trouble"],
  ["risky", "at risk"],
  ["draining", "draining"],
  ["empty", "empty"],
];

function Match({ kind, name, thing }) {
  const text = kind === "server" ? named(thing) : name;
  const hosts = () => (thing.racks ? serversUnder(kind, thing).map(({ host }) => host) : []);
  const note = {
    slice: () =>
      [thing.shape, thing.state, ...hosts().slice(0, 4)].join(", ") +
      (hosts().length > 4 ? ", …" : ""),
    server: () => label(conditionOf(thing)) + (isRisky(thing) ? `, ${percent(riskOf(thing).risk)}` : ""),
    fault: () => faultTitle(thing),
    rack: () => `pod ${thing.pod}`,
  }[kind]();
  return html`<li><${Link} kind=${kind} name=${name}><mark>${text}</mark><//> <span class="quiet">${kind}: ${note}</span></li>`;
}

function Find({ matches }) {
  const { query, me } = session;
  const openFirst = (event) => {
    event.preventDefault();
    if (matches.length) open(matches[0].kind, matches[0].name);
  };
  const hint = me.operator ? "Find a host, chip, slice, tenant, fault or rack" : "Find a slice or chip";
  const found = matches.length ? `Matches: ${number(matches.length)}` : "Matches: none";
  return html`
    <form role="search" onSubmit=${openFirst}>
      <input type="search" aria-label=${hint} placeholder=${hint} autocapitalize="off" value=${query}
        onInput=${(event) => update({ query: event.target.value })} />
      <p class="quiet" aria-live="polite">${query.trim() && found}</p>
      <ul id="matches">
        ${matches.slice(0, lengthOf("matches")).map((match) => html`<${Match} key=${`${match.kind} ${match.name}`} ...${match} />`)}
      </ul>
      ${matches.length > 0 && html`<${More} list="matches" total=${matches.length} />`}
    </form>`;
}

function SmallRack({ rack, marked }) {
  const conditions = rack.servers.map(conditionOf);
  const worries = new Set(conditions.filter((each) => each !== "up").map(label));
  if (rack.slices.some(({ state }) => state === "broken")) worries.add("broken slice");
  const isBad =
    rack.faults.length > 0 || worries.has(label("trouble")) || worries.has("broken slice");
  const isMarked = rack.servers.some((server) => marked.has(server));
  const cells = rack.servers.map((server, index) => {
    const traits = [
      conditions[index],
      server.chips.some(({ holder }) => holder) && "busy",
      server.spare && "spare",
    ];
    return html`<i class=${["cell", ...traits, marked.has(server) && "marked"].filter(Boolean).join(" ")}></i>`;
  });
  return html`
    <${Link} kind="rack" name=${rack.name} aria-label=${[`Rack ${rack.name}`, ...worries].join(", ")}
      class=${["small-rack", isBad && "faulty", isMarked && "marked"].filter(Boolean).join(" ")}>
      ${rack.name}
      <span style=${{ "--across": Math.ceil(Math.sqrt(cells.length)) }}>${cells}</span>
    <//>`;
}

export function ClusterMap() {
  const { cluster, query, me } = session;
  const matches = search(cluster, query);
  if (!me.operator) return html`<${Card} id="map" title="Find"><${Find} matches=${matches} /><//>`;
  const chosen = { ...selected(), thing: lookUp(cluster, selected()) };
  const shown = query.trim() ? matches : chosen.thing ? [chosen] : [];
  const marked = new Set(shown.flatMap(({ kind, thing }) => serversUnder(kind, thing)));
  return html`
    <${Card} id="map" title="Map">
      <${Find} matches=${matches} />
      <div class="floor">
        ${[...cluster.racks.values()].map((rack) => html`<${SmallRack} key=${rack.name} rack=${rack} marked=${marked} />`)}
      </div>
      <ul class="legend">${LEGEND.map(([traits, text]) => html`<li><i class=${`cell ${traits}`}></i>${text}</li>`)}</ul>
    <//>`;
}
