// The slice, server, fault or rack that is selected, with what the token may do to it.

import * as actions from "./actions.js";
import { conditionOf, dependants, lookUp, racksOf, serversUnder, slicesNear } from "./cluster.js";
import { html } from "./html.js";
import { SliceRow } from "./lists.js";
import { DeviceTrouble, FaultStory, RiskStory, SliceTrouble } from "./problems.js";
import { Rack, Torus } from "./racks.js";
import { selected, session } from "./session.js";
import { Badge, Card, Dependants, DrainState, Hosts, Link, SliceLink } from "./widgets.js";
import { count, duration, faultTitle, named, number } from "./words.js";

const button = (text, act, name) =>
  html`<button type="button" aria-label=${name} onClick=${act}>${text}</button>`;
const READING = html`<p class="quiet">Reading…</p>`;

const faultsOf = ({ faults }) =>
  faults.map(
    (fault) => html`<div key=${fault.id}>
    <p><${Link} kind="fault" name=${fault.id}>${faultTitle(fault)}<//> is down.</p>
    <${FaultStory} fault=${fault} />
  </div>`,
  );

function ofSlice(summary) {
  const slice = session.documents.get(summary.key);
  const head = { title: `Slice ${summary.key}`, word: summary.state };
  if (!slice) return { ...head, body: html`<div class="room">${READING}</div>` };
  const facts = [
    slice.shape,
    count(slice.chips.length, "chip"),
    slice.best_effort && "best effort",
    slice.dead_links.length && `${count(slice.dead_links.length, "dead link")} to route round`,
    slice.bandwidth_share < 1 && `${Math.floor(100 * slice.bandwidth_share)}% of full bandwidth`,
    `generation ${slice.generation}`,
    slice.notice_s && `${duration(slice.notice_s)} of notice before a planned move`,
  ];
  const body = html`
    <p>${facts.filter(Boolean).join(", ")}.</p>
    <${SliceTrouble} slice=${slice} />
    <div class="buttons">
      ${slice.move && button("Move now", () => actions.moveSlice(slice))}
      ${button("Delete", () => actions.deleteSlice(slice))}
    </div>
    <${Torus} slice=${slice} racks=${summary.racks ?? racksOf(slice)} only=${summary.key}
      marked=${serversUnder("slice", summary)} />
    <p class="quiet">Hosts: <${Hosts} hosts=${[...new Set(slice.chips.map(({ host }) => host))]} /></p>`;
  return { ...head, body };
}

function usersOf(server) {
  if (server.drained) return html`<${DrainState} server=${server} />`;
  if (server.empty) return html`<p>No slice depends on it now. Drain it to keep it so.</p>`;
  if (slicesNear(server).some(({ key }) => !session.documents.has(key))) return READING;
  const slices = dependants(server, session.documents);
  return slices.length
    ? html`<${Dependants} slices=${slices} />`
    : html`<p>A slice is still leaving it.</p>`;
}

function ofServer(server) {
  const own = server.faults.find(({ kind }) => kind === "server");
  const chips = server.chips.map((chip) => {
    const slice = session.cluster.slices.get(chip.holder);
    return html`<li key=${chip.id} class="heading">
      <span>${chip.id}: ${slice ? html`<${SliceLink} slice=${slice} />` : "in no slice"}</span>
      ${chip.down ? html`<${Badge} word="down" />` : button("Mark down", () => actions.failChip(server, chip), `Mark down chip ${chip.id}`)}
    </li>`;
  });
  const body = html`
    ${server.trouble && html`<${DeviceTrouble} problem=${server.trouble} isServer />`}
    ${faultsOf(server)}
    <${RiskStory} server=${server} />
    ${usersOf(server)}
    <div class="buttons">
      ${server.drained_by.includes("operator") ? button("End drain", () => actions.endDrain(server)) : button("Drain", () => actions.drain(server))}
      ${own ? button("Clear fault", () => actions.clearFault(own)) : button("Mark down", () => actions.failServer(server))}
    </div>
    <${Rack} rack=${server.rack} marked=${[server]} />
    <ul class="rows">${chips}</ul>`;
  return {
    title: `${server.spare ? "Spare server" : "Server"} ${named(server)}`,
    word: conditionOf(server),
    body,
  };
}

const ofFault = (fault) => ({
  title: `Fault on ${faultTitle(fault)}`,
  word: "down",
  body: html`
    <${FaultStory} fault=${fault} />
    <div class="buttons">${button("Clear fault", () => actions.clearFault(fault))}</div>
    <${Rack} rack=${fault.rack} marked=${fault.servers} />`,
});

function ofRack(rack) {
  const usage = (what) => `${number(rack[what].used)} of ${number(rack[what].total)} ${what}`;
  const body = html`
    <p>Slices hold ${usage("chips")} and ${usage("fibers")}.</p>
    <${Rack} rack=${rack} />
    ${faultsOf(rack)}
    <ul class="rows">${rack.slices.map((slice) => html`<${SliceRow} key=${slice.key} slice=${slice} />`)}</ul>
    <div class="buttons">${button("Mark a fiber or port down", () => actions.failLink(rack))}</div>`;
  return { title: `Rack ${rack.name}, pod ${rack.pod}`, body };
}

const VIEWS = { slice: ofSlice, server: ofServer, fault: ofFault, rack: ofRack };

function describe() {
  const { kind, name } = selected();
  const thing = lookUp(session.cluster, { kind, name });
  if (thing) return VIEWS[kind](thing);
  const choices = session.me.operator ? "a rack, a server, a slice or a fault" : "a slice";
  const text = name
    ? `There is no ${kind} ${name} now.`
    : `Choose ${choices} to see it here, and act on it.`;
  return { title: "Details", body: html`<p class="quiet">${text}</p>` };
}

export function Details() {
  const { title, word, body } = describe();
  return html`
    <${Card} id="details" title=${title} note=${word && html`<${Badge} word=${word} />`}>
      <div key=${location.hash} class="stack">${body}</div>
    <//>`;
}
