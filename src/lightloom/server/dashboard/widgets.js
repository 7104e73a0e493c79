// Small pieces that several cards share.

import { keyOf } from "./cluster.js";
import { html } from "./html.js";
import { lengthen, lengthOf, session, update } from "./session.js";
import { dependence, label, moment, named, number, sentence } from "./words.js";

export function goTo(id) {
  const card = document.getElementById(id);
  card?.querySelector("h2").focus({ preventScroll: true });
  card?.scrollIntoView({ block: card.offsetHeight < 0.6 * innerHeight ? "nearest" : "start" });
}

export function showSelected() {
  update({ axis: null });
  session.wake();
  goTo("details");
}

export function open(kind, name) {
  if (location.hash !== `#${kind}/${name}`) history.pushState(null, "", `#${kind}/${name}`);
  showSelected();
}

export function Link({ kind, name, children, ...rest }) {
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(kind, name);
  };
  return html`<a href=${`#${kind}/${name}`} onClick=${follow} ...${rest}>${children ?? name}</a>`;
}

export const ServerLink = ({ server }) =>
  html`<${Link} kind="server" name=${server.name}>${named(server)}<//>`;

export function SliceLink({ slice }) {
  const key = keyOf(slice);
  const text = session.me.operator ? key : slice.name;
  return session.cluster.slices.has(key)
    ? html`<${Link} kind="slice" name=${key}>${text}<//>`
    : text;
}

export function Hosts({ hosts, most = Infinity }) {
  const links = hosts.slice(0, most).map((host, index) => {
    const server = session.cluster.hosts.get(host);
    return [
      index ? ", " : "",
      server ? html`<${Link} kind="server" name=${server.name}>${host}<//>` : host,
    ];
  });
  return [links, hosts.length > most && ` and ${number(hosts.length - most)} more`];
}

export const Badge = ({ word }) => html`<span class=${`badge is-${word}`}>${label(word)}</span>`;

export const Card = ({ id, title, note, children }) => html`
  <section id=${id} class="card" aria-labelledby=${`${id}-title`}>
    <div class="heading"><h2 id=${`${id}-title`} tabindex="-1">${title}</h2>${note}</div>
    ${children}
  </section>`;

// The button stays when its work is done, so that the keyboard does not lose its place.
export const MoreButton = ({ more, onClick, children }) => html`
  <button type="button" class="more" aria-disabled=${!more} onClick=${more ? onClick : undefined}>
    ${more ? children : "That is all"}
  </button>`;

export function More({ list, total }) {
  const hidden = total - lengthOf(list);
  if (hidden <= 0 && !session.lengths[list]) return null;
  return html`<${MoreButton} more=${hidden > 0} onClick=${() => lengthen(list)}>
    Show more ${list} (${number(hidden)} left)
  <//>`;
}

// What became of the slices that were on a part when it failed.
export function Hits({ hits, most }) {
  if (!hits.length) return html`<p class="quiet">No slice was on it.</p>`;
  const fate = ({ action, left, joined }) => {
    if (action === "broken") return "is broken";
    if (action === "released") return "has been deleted";
    if (action === "announced") return "is to move";
    if (!joined.length) return "was rewired on the same chips";
    return html`now uses <${Hosts} hosts=${joined} most=${most} /> in place of <${Hosts} hosts=${left} most=${most} />`;
  };
  return html`<ul>
    ${hits.map((hit) => html`<li key=${keyOf(hit)}><${SliceLink} slice=${hit} /> ${fate(hit)}.</li>`)}
  </ul>`;
}

export const Dependants = ({ slices }) => html`<ul>
  ${slices.map(
    (slice) => html`<li key=${keyOf(slice)}>
    <${SliceLink} slice=${slice} /> ${dependence(slice)}${slice.move && `, and moves by ${moment(slice.move.deadline)}`}.
    ${slice.hindrance && ` ${sentence(slice.hindrance)}`}
  </li>`,
  )}
</ul>`;

export function DrainState({ server }) {
  const owners = server.drained_by.join(" and ");
  const whose = owners !== "operator" && ` It is drained by ${owners}.`;
  if (server.empty) return html`<p>No slice depends on it, so it can be switched off.${whose}</p>`;
  return html`
    <p><b>Do not switch it off yet.</b> ${whose}</p>
    <${Dependants} slices=${server.residents} />`;
}
