// What is wrong, the worst first, each with its cause and its remedy.

import { isRisky, riskOf } from "./cluster.js";
import { html } from "./html.js";
import { lengthOf, session } from "./session.js";
import { Badge, Card, DrainState, Hits, Link, More, ServerLink, SliceLink } from "./widgets.js";
import { count, duration, faultTitle, moment, percent, withHosts } from "./words.js";

const row = (key, word, title, body) => html`
  <li key=${key}><div class="heading"><b>${title}</b><${Badge} word=${word} /></div>${body}</li>`;

export const SliceTrouble = ({ slice: { reason, move } }) => html`
  ${reason && html`<p>${withHosts(reason, session.cluster.servers)}.</p>`}
  ${move && html`<p>It moves by ${moment(move.deadline)}, as ${move.reason}. Its job should save its work.</p>`}`;

export const DeviceTrouble = ({ problem, isServer }) => html`
  <p class="said">${problem}</p>
  <p class="quiet">Mend the device, or mark ${isServer ? "its server" : "its ports"} down to free the slices that wait for it.</p>`;

export const FaultStory = ({ fault, mostHosts }) => html`
  <p class="quiet">Since ${moment(fault.since)}${fault.id !== fault.part && `, as ${fault.id}`}. Clear it once the part is mended.</p>
  ${fault.reason && html`<p class="said">${withHosts(fault.reason, session.cluster.servers)}</p>`}
  <${Hits} hits=${fault.hits} most=${mostHosts} />`;

export function RiskStory({ server }) {
  const { risk = null, reason } = riskOf(server) ?? {};
  if (risk === null) return null;
  const advice = isRisky(server) && !server.drained && " Drain it, and see to the cause.";
  return html`<p class=${isRisky(server) ? "" : "quiet"}>
    Its chance of a fault within ${duration(session.risks.horizon_s)} is ${percent(risk)}: ${reason}.${advice}
  </p>`;
}

function riskRow(server) {
  const title = html`<${ServerLink} server=${server} />`;
  return row(`risk ${server.name}`, "risky", title, html`<${RiskStory} server=${server} />`);
}

function sliceRow(slice) {
  const body = html`<${SliceTrouble} slice=${session.documents.get(slice.key) ?? slice} />`;
  const word = slice.state === "ready" ? "announced" : slice.state;
  return row(`slice ${slice.key}`, word, html`<${SliceLink} slice=${slice} />`, body);
}

function deviceRow({ device, problem }) {
  const server = session.cluster.servers.get(device);
  const title = server ? html`<${ServerLink} server=${server} />` : `Switch ${device}`;
  return row(
    `device ${device}`,
    "trouble",
    title,
    html`<${DeviceTrouble} problem=${problem} isServer=${server} />`,
  );
}

function faultRow(fault) {
  const title = html`<${Link} kind="fault" name=${fault.id}>${faultTitle(fault)}<//>`;
  return row(
    `fault ${fault.id}`,
    "down",
    title,
    html`<${FaultStory} fault=${fault} mostHosts=${3} />`,
  );
}

function drainRow(server) {
  const word = server.empty ? "empty" : "draining";
  return row(
    `drain ${server.name}`,
    word,
    html`<${ServerLink} server=${server} />`,
    html`<${DrainState} server=${server} />`,
  );
}

export function Problems() {
  const { ailing, troubles, faults, servers } = session.cluster;
  const drains = [...servers.values()].filter((server) => server.drained);
  const risky = [...servers.values()]
    .filter((server) => !server.drained && isRisky(server))
    .sort((a, b) => riskOf(b).risk - riskOf(a).risk);
  const breaks = (fault) => fault.hits.some(({ action }) => action === "broken");
  const kinds = [
    [ailing, sliceRow, "slice"],
    [troubles, deviceRow, "device"],
    [drains.filter((server) => !server.empty), drainRow, "unfinished drain"],
    [
      [...faults.values()].sort((a, b) => breaks(b) - breaks(a) || b.since - a.since),
      faultRow,
      "fault",
    ],
    [risky, riskRow, "risky host"],
    [drains.filter((server) => server.empty), drainRow, "finished drain"],
  ].filter(([things]) => things.length);
  const rows = kinds.flatMap(([things, draw]) => things.map((thing) => () => draw(thing)));
  const summary = kinds.map(([things, , noun]) => count(things.length, noun)).join(", ");
  return html`
    <${Card} id="problems" title="Problems" note=${html`<span class="quiet">${summary}</span>`}>
      <ul class="rows">${rows.slice(0, lengthOf("problems")).map((draw) => draw())}</ul>
      ${!rows.length && html`<p class="quiet">Nothing is wrong.</p>`}
      <${More} list="problems" total=${rows.length} />
    <//>`;
}
