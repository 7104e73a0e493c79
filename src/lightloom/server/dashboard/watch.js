// The link watch: holds and suspect links, with their readings and what to replace.

import { overrule } from "./actions.js";
import { html } from "./html.js";
import { lengthOf, session } from "./session.js";
import { Badge, Card, More } from "./widgets.js";
import { count, duration, moment, number, percent, sentence } from "./words.js";

const fixed = (unit) => (value) => `${value.toFixed(1)} ${unit}`;
// Each chart's key, title, text for a value, and the least range that fills its height.
const CHARTS = [
  ["pre_fec_ber", "Error rate", (value) => value.toExponential(1), 2],
  ["rx_dbm", "Received light", fixed("dBm"), 3],
  ["tx_dbm", "Transmitted light", fixed("dBm"), 3],
  ["bias_ma", "Laser bias", fixed("mA"), 4],
  ["link_downs", "Link-downs", number, 2],
];

function Chart({ readings, chart: [key, title, text, least] }) {
  const known = readings.filter((reading) => reading[key] !== null);
  if (!known.length) return null;
  const levels = known.map(({ [key]: value }) =>
    key === "pre_fec_ber" ? Math.log10(Math.max(value, 1e-15)) : value,
  );
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const [start, end] = [readings[0].time, readings.at(-1).time];
  const points = known.map(({ time }, at) => {
    const x = end > start ? (time - start) / (end - start) : 1;
    const y = (levels[at] - (low + high) / 2) / Math.max(high - low, least);
    return `${(3 + 114 * x).toFixed(1)},${(20 - 34 * y).toFixed(1)}`;
  });
  const [first, last] = [text(known[0][key]), text(known.at(-1)[key])];
  const [cx, cy] = points.at(-1).split(",");
  return html`<figure>
    <svg viewBox="0 0 120 40" role="img" aria-label=${`${title}, from ${first} to ${last}`}>
      <polyline points=${points.join(" ")} /><circle cx=${cx} cy=${cy} r="2" />
    </svg>
    <figcaption class="quiet">${title}<br />${first === last ? last : `${first} to ${last}`}</figcaption>
  </figure>`;
}

function Evidence({ link: { host, port, serial, replace, advice, uplinks, serves, readings } }) {
  return html`
    <p><b>Replace ${replace}</b> at ${host} ${port}${serial && ` (serial ${serial})`}. ${sentence(advice)}</p>
    ${!serves.length && html`<p>It leads to no known host, so this is only advice. ${uplinks && `${uplinks}.`}</p>`}
    <div class="charts">${CHARTS.map((chart) => html`<${Chart} readings=${readings} chart=${chart} />`)}</div>
    ${readings.length > 1 && html`<p class="quiet">Readings over ${duration(readings.at(-1).time - readings[0].time)}, to ${moment(readings.at(-1).time)}.</p>`}`;
}

function HoldRow({ hold }) {
  const { acts_on: actsOn, suspects } = session.watch;
  const links = suspects.filter(({ serves }) => serves.includes(hold.host));
  const isClean = links.length > 0 && links.every(({ state }) => state === "probation");
  const force = hold.acted ? "In force" : actsOn ? `Not in force in ${actsOn}` : "Advice only";
  return html`<li>
    <div class="heading"><b>${hold.host} ${hold.port}</b><${Badge} word=${isClean ? "probation" : "held"} /></div>
    <p>${sentence(hold.reason)} ${force}. Held since ${moment(hold.since)}, until ${moment(hold.expires)} if it stays clean.</p>
    ${links.map((link) => html`<${Evidence} key=${`${link.host} ${link.port}`} link=${link} />`)}
    <div class="buttons"><button type="button" aria-label=${`Overrule the hold on ${hold.host}`} onClick=${() => overrule(hold, session.watch.overrule_s)}>Overrule</button></div>
  </li>`;
}

const SuspectRow = ({ link }) => html`<li>
  <div class="heading"><b>${link.host} ${link.port}</b><span>${percent(link.risk)} risk</span></div>
  <${Evidence} link=${link} />
</li>`;

export const Mode = () =>
  session.watch &&
  html`<span id="mode" class=${`badge ${session.watch.acts_on ? "is-held" : ""}`}>
    ${session.watch.acts_on ? `Acting on ${session.watch.acts_on}` : "Advising only"}
  </span>`;

export function Watch() {
  if (!session.watch) return null;
  const { holds, faults, suspects, problems, overruled, budget, hosts, links } = session.watch;
  const { failures, failures_on_held_hosts: onHeld, suspect_links: total } = session.watch;
  const others = suspects.filter(({ state }) => state === "suspect");
  const note = (text) => html`<span class="quiet">${text}</span>`;
  return html`<div class="lists">
    <${Card} id="holds" title="Holds" note=${note(`${number(holds.length)} of at most ${number(budget)}`)}>
      ${problems.map((problem) => html`<p class="bad" role="alert">${problem}.</p>`)}
      <p class="quiet">Watching ${count(links, "link")} of ${count(hosts, "host")}. ${count(failures, "failure")} so far, ${number(onHeld)} on held hosts.</p>
      <ul class="rows">${holds.slice(0, lengthOf("holds")).map((hold) => html`<${HoldRow} key=${hold.host} hold=${hold} />`)}</ul>
      ${!holds.length && html`<p class="quiet">No host is held.</p>`}
      <${More} list="holds" total=${holds.length} />
      ${Object.entries(overruled).map(([host, until]) => html`<p class="quiet">${host} is overruled until ${moment(until)}.</p>`)}
      ${faults.map(({ id, host, reason }) => html`<p><${Badge} word="fault" /> <b>${host}</b>: ${reason ?? id}</p>`)}
    <//>
    <${Card} id="suspects" title="Suspect links" note=${total > suspects.length && note(`the worst of ${number(total)}`)}>
      <ul class="rows">${others.slice(0, lengthOf("links")).map((link) => html`<${SuspectRow} key=${`${link.host} ${link.port}`} link=${link} />`)}</ul>
      ${!others.length && html`<p class="quiet">No link is in trouble${holds.length ? ", but those of held hosts" : ""}.</p>`}
      <${More} list="links" total=${others.length} />
    <//>
  </div>`;
}
