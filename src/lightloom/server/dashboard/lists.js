// The long lists: slices, events and risks. Each reaches all its rows, a part at a time.

import { createSlice } from "./actions.js";
import { html } from "./html.js";
import { lengthOf, session, update } from "./session.js";
import { readOlderEvents } from "./sync.js";
import { Badge, Card, More, MoreButton, ServerLink, SliceLink } from "./widgets.js";
import { duration, moment, percent, withHosts } from "./words.js";

// Why the standby modules do not follow the risks, by the guard's word for it.
const DOUBTS = {
  stale: "there is no fresh forecast",
  unsure: "the forecast is too unsure",
  error: "the forecast has lately been wrong",
  balance: "following the forecast has not yet proved better",
};

const Scroller = ({ name, children }) => html`
  <div class="scroller" tabindex="0" role="group" aria-label=${name}>${children}</div>`;

export const SliceRow = ({ slice }) => html`
  <li class="heading">
    <span><i class="chip held" style=${{ "--hue": slice.hue }}></i> <${SliceLink} slice=${slice} /></span>
    <span class="quiet">${slice.shape} <${Badge} word=${slice.state} /></span>
  </li>`;

export function Slices() {
  const slices = [...session.cluster.slices.values()];
  return html`
    <${Card} id="slices" title="Slices" note=${html`<button type="button" onClick=${createSlice}>New slice</button>`}>
      <${Scroller} name="List of slices">
        <ul class="rows">
          ${slices.slice(0, lengthOf("slices")).map((slice) => html`<${SliceRow} key=${slice.key} slice=${slice} />`)}
        </ul>
        ${!slices.length && html`<p class="quiet">There are none.</p>`}
        <${More} list="slices" total=${slices.length} />
      <//>
    <//>`;
}

function EventRow({ event: { time, kind, tenant, subject, host, reason, by } }) {
  const { servers, hosts } = session.cluster;
  const server = hosts.get(host) ?? servers.get(subject);
  const about = tenant
    ? html`<${SliceLink} slice=${{ tenant, name: subject }} />`
    : server
      ? html`<${ServerLink} server=${server} />`
      : subject;
  const asides = [
    ["fault", "cleared"].includes(kind) && !reason.includes(subject) && subject,
    by && !reason.includes(`${by} `) && `by ${by}`,
  ].filter(Boolean);
  return html`<li>
    <div class="heading"><span><time>${moment(time)}</time> ${about}</span><${Badge} word=${kind} /></div>
    <p class="quiet">${withHosts(reason, servers)}${asides.length > 0 && ` (${asides.join(", ")})`}</p>
  </li>`;
}

export function Events() {
  const { events = [], next, missed } = session.events ?? {};
  return html`
    <${Card} id="events" title="Events">
      <${Scroller} name="List of events, the newest first">
        <ul class="rows">${events.map((event) => html`<${EventRow} key=${event.id} event=${event} />`)}</ul>
        ${
          events.length > 0
            ? html`<${MoreButton} more=${next} onClick=${readOlderEvents}>Show older events<//>`
            : html`<p class="quiet">${session.events ? "Nothing has happened yet." : "Reading…"}</p>`
        }
        ${missed && html`<p class="quiet">The store no longer keeps some older events.</p>`}
      <//>
    <//>`;
}

function RiskRow({ risk: { server, host, risk, reason, hot_spare: covered } }) {
  return html`<li>
    <div class="heading">
      ${session.cluster.racks.size ? html`<${ServerLink} server=${{ name: server, host }} />` : html`<span>${host}</span>`}
      <b>${risk === null ? "unknown" : percent(risk)}</b>
    </div>
    <p class="quiet">${reason}${covered && "; a standby module belongs here"}</p>
  </li>`;
}

export function Risks() {
  if (!session.risks)
    return html`<${Card} id="risks" title="Risks"><p class="quiet">Reading…</p><//>`;
  const {
    risks: all,
    horizon_s: horizon,
    guard: { handover },
  } = session.risks;
  const wanted = session.riskQuery.trim().toLowerCase();
  const risks = all.filter(({ host, server, reason }) =>
    `${host} ${server} ${reason}`.toLowerCase().includes(wanted),
  );
  const hint = "Filter by host or reason";
  const placing = handover
    ? `are spread evenly, as ${DOUBTS[handover] ?? handover}`
    : "go to the riskiest";
  return html`
    <${Card} id="risks" title="Risks">
      <p class="quiet">Each server's chance of a fault within ${duration(horizon)}. ${session.cluster.racks.size > 0 && `Standby modules ${placing}.`}</p>
      <input aria-label=${hint} placeholder=${hint} autocapitalize="off" value=${session.riskQuery}
        onInput=${(event) => update({ riskQuery: event.target.value })} />
      <${Scroller} name="List of risks, the highest first">
        <ul class="rows">${risks.slice(0, lengthOf("risks")).map((risk) => html`<${RiskRow} key=${risk.server} risk=${risk} />`)}</ul>
        ${!risks.length && html`<p class="quiet">None matches.</p>`}
        <${More} list="risks" total=${risks.length} />
      <//>
    <//>`;
}
