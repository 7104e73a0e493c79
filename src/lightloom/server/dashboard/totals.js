// The figures at the top: the operator's for the whole cluster, and a tenant's against its quota.

import { html } from "./html.js";
import { session } from "./session.js";
import { count, number } from "./words.js";

// The server counts each chip under exactly one of these.
const CHIPS = [
  ["down", "down"],
  ["working", "in slices"],
  ["free", "free"],
  ["spare", "standing by in spare servers"],
  ["drained", "idle on drained servers"],
];

const figure = (name, value, note, isAlarming) => html`
  <div class="card"><dt>${name}</dt><dd><b class=${isAlarming ? "bad" : ""}>${number(value)}</b> ${note}</dd></div>`;

function ofCluster({ totals, slices, faults, troubles }) {
  const broken = [...slices.values()].filter(({ state }) => state === "broken").length;
  const shares = CHIPS.map(([kind, text]) => [kind, text, totals[`${kind}_chips`]]);
  return html`
    ${figure("Broken slices", broken, `of ${number(slices.size)}`, broken)}
    ${figure("Open faults", faults.size, "", faults.size)}
    ${figure("Devices in trouble", troubles.length, `of ${number(totals.devices)}`, troubles.length)}
    <div id="chips" class="card">
      <dt>${count(totals.chips.total, "chip")}</dt>
      <dd>
        <div class="bar">${shares.map(([kind, , chips]) => chips > 0 && html`<i class=${kind} style=${{ flexGrow: chips }}></i>`)}</div>
        <ul class="legend">
          ${shares.map(([kind, text, chips]) => html`<li><i class=${`share ${kind}`}></i>${`${number(chips)} ${text}`}</li>`)}
        </ul>
      </dd>
    </div>`;
}

function ofTenant(me) {
  const quota = (most) => (most === null ? "with no quota" : `of a quota of ${number(most)}`);
  return [
    figure("Slices", me.slices, quota(me.max_slices)),
    figure("Chips", me.chips, quota(me.max_chips)),
  ];
}

export const Totals = () => html`
  <dl id="totals">${session.me.operator ? ofCluster(session.cluster) : ofTenant(session.me)}</dl>`;
