// Laser pools and schedules. Each card shows only if there is one.

import { html } from "./html.js";
import { session } from "./session.js";
import { Card, Hosts } from "./widgets.js";
import { count, duration, listed, moment, sentence } from "./words.js";

const FALLBACKS = { stale: "its demand is stale", late: "the planner is late" };

// Rounded down, since these chances are close to 1 and none is certain.
const chance = (share) => `${(Math.min(Math.floor(1e4 * share), 9999) / 100).toFixed(2)}%`;

function PoolRow({ pool }) {
  const { host, feeding, switching, failed, worn, restock_by: by, next_restock: next } = pool;
  const dark = feeding.flatMap((laser, channel) => (laser === null ? [channel] : []));
  const outlook = pool.watched_since
    ? `${chance(pool.chance_to_last)} to last until ${moment(next)}`
    : "never read";
  const lists = [
    ["Failed lasers", failed],
    ["Worn lasers", worn],
    ["Channels being switched", switching],
    ["Dark channels", dark],
  ].filter(([, numbers]) => numbers.length);
  return html`<li>
    <div class="heading"><b><${Hosts} hosts=${[host]} /></b><span>${outlook}</span></div>
    <p class="quiet">${count(pool.spare_lasers, "spare laser")} left. ${lists.map(([what, numbers]) => `${what}: ${listed(numbers, 8)}. `)}</p>
    ${by !== null && html`<p class="bad">Restock ${1000 * by > Date.now() ? `by ${moment(by)}` : "now"}.</p>`}
  </li>`;
}

function ScheduleRow({ schedule }) {
  const { made_by: maker, fallback, makespan_s: pass, lower_bound_s: bound, problem } = schedule;
  const what = fallback ? `Rotation, as ${FALLBACKS[fallback]}` : maker ? "Planned" : "Planning";
  return html`<li>
    <div class="heading"><b>${schedule.switch}</b><span>${what}</span></div>
    ${maker && html`<p class="quiet">Since ${moment(schedule.since)}. A pass takes ${duration(pass)}${bound > 0 && `, and no plan could take under ${duration(bound)}`}.</p>`}
    ${problem && html`<p class="bad">${sentence(problem)}</p>`}
  </li>`;
}

export function Optics() {
  const { pools = [], schedules = [], fit, hasMore } = session.optics ?? {};
  if (!pools.length && !schedules.length) return null;
  const note = hasMore && html`<span class="quiet">the ${pools.length} least likely to last</span>`;
  return html`<div class="lists">
    ${
      pools.length > 0 &&
      html`<${Card} id="pools" title="Laser pools" note=${note}>
      <p class="quiet">After ${count(fit.failures, "failure")}, p is taken as ${fit.p.toPrecision(2)} and rho as ${fit.rho.toPrecision(2)}.</p>
      <ul class="rows">${pools.map((pool) => html`<${PoolRow} key=${pool.server} pool=${pool} />`)}</ul>
    <//>`
    }
    ${
      schedules.length > 0 &&
      html`<${Card} id="schedules" title="Schedules">
      <ul class="rows">${schedules.map((each) => html`<${ScheduleRow} key=${each.switch} schedule=${each} />`)}</ul>
    <//>`
    }
  </div>`;
}
