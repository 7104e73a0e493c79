// The page: its header, the sign-in form, and where each card goes.

import { Details } from "./details.js";
import { html, render } from "./html.js";
import { Events, Risks, Slices } from "./lists.js";
import { ClusterMap } from "./map.js";
import { Optics } from "./optics.js";
import { Problems } from "./problems.js";
import { Question } from "./question.js";
import { begin, onChange, session, update } from "./session.js";
import { signIn } from "./sync.js";
import { Totals } from "./totals.js";
import { Mode, Watch } from "./watch.js";
import { goTo, showSelected } from "./widgets.js";
import { count, moment } from "./words.js";

function warning({ outage, failure, heardAt }) {
  if (outage === "server") {
    const since = heardAt ? ` since ${moment(heardAt)}` : "";
    return `Not live: no answer from the server${since}. What you see may be out of date.`;
  }
  if (outage === "store")
    return "The store is unavailable, so nothing can be changed or repaired. Circuits stay lit.";
  return failure && `Not live: ${failure}.`;
}

const hasNothingToWire = () => session.me?.operator && session.cluster.racks.size === 0;

function signOut() {
  history.replaceState(null, "", location.pathname);
  begin(null);
}

function Header() {
  const { token, me, cluster, outcome } = session;
  const alarm = warning(session);
  const totals = cluster?.totals;
  const about = [
    totals && !hasNothingToWire() && `${totals.fabric} fabric`,
    totals?.simulated_devices && count(totals.simulated_devices, "simulated device"),
  ];
  const ofRacks = hasNothingToWire() ? [] : ["Problems", "Map", "Slices"];
  const cards = me?.operator ? [...ofRacks, "Events", "Risks", "Holds"] : [];
  return html`
    <header>
      <h1>Lightloom</h1>
      <span id="about" class="quiet">${about.filter(Boolean).join(", ")}</span>
      <${Mode} />
      ${totals?.dry_run && html`<span class="badge is-draining">dry run: nothing is written</span>`}
      ${
        cards.length > 0 &&
        html`<nav aria-label="Cards">
        ${cards.map((card) => html`<button type="button" onClick=${() => goTo(card.toLowerCase())}>${card}</button>`)}
      </nav>`
      }
      <b id="caller">${me && (me.operator ? "Operator" : `Tenant ${me.name}`)}</b>
      ${token && html`<button type="button" onClick=${signOut}>Sign out</button>`}
      <p id="link" role="status" class=${alarm ? "alarm" : ""}>${token && (alarm || (me ? "Live" : "Connecting…"))}</p>
      <div id="outcome" aria-live="polite">
        ${outcome && html`<span>${outcome}</span><button type="button" onClick=${() => update({ outcome: null })}>Dismiss</button>`}
      </div>
    </header>`;
}

const focus = (element) => element && queueMicrotask(() => element.focus());

function SignIn() {
  const submit = (event) => {
    event.preventDefault();
    const token = event.target.elements.token.value.trim();
    event.target.reset();
    signIn(token);
  };
  return html`
    <form id="sign-in" class="card" onSubmit=${submit}>
      <label>Token<input name="token" type="password" autocomplete="off" required ref=${focus} /></label>
      <button class="primary">Sign in</button>
      <p class="quiet">The operator's token shows the whole cluster, and a tenant's its own slices. It is kept in this tab only.</p>
      <p class="bad" role="alert">${session.refusal}</p>
    </form>`;
}

const Cards = () => html`
  <${Totals} />
  <div class="work">
    <${Problems} />
    <div class="stack"><${ClusterMap} /><${Details} /></div>
  </div>
  <div class="lists"><${Slices} /><${Events} />${session.me.operator && html`<${Risks} />`}</div>
  <${Watch} />
  <${Optics} />`;

const CardsOfTheWatch = () => html`<${Watch} /><div class="lists"><${Events} /><${Risks} /></div>`;

const Page = () => html`
  <${Header} />
  <main class=${session.outage === "server" ? "stale" : ""}>
    ${session.token ? session.me && html`<${hasNothingToWire() ? CardsOfTheWatch : Cards} />` : html`<${SignIn} />`}
  </main>
  ${session.question && html`<${Question} key=${session.question.title} question=${session.question} />`}`;

function draw() {
  const focused = document.activeElement;
  render(html`<${Page} />`, document.getElementById("page"));
  // A row loses the focus if it changes places, and a button may go with what it acted on.
  if (document.activeElement !== document.body || focused === document.body) return;
  (focused.isConnected ? focused : document.getElementById("details-title"))?.focus({
    preventScroll: true,
  });
}

onChange(draw);
addEventListener("popstate", showSelected);
const kept = sessionStorage.getItem("token");
if (kept) signIn(kept);
else begin(null);
