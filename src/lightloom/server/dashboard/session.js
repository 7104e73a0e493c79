// All that the page knows. Signing out replaces it whole, so a late answer lands in a session
// that nobody draws, and nothing passes from one token to the next.

const OUTCOME_MS = 20000;

const fresh = (token, refusal) => ({
  token,
  refusal,
  me: null,
  cluster: null,
  // By tenant/name, the whole documents of the slices that are on show.
  documents: new Map(),
  events: null,
  risks: null,
  watch: null,
  // Why the server's health check fails, and why the last reading of its state did.
  outage: null,
  failure: null,
  heardAt: null,
  query: "",
  riskQuery: "",
  axis: null,
  // By list, how many rows the user has asked for.
  lengths: {},
  question: null,
  outcome: null,
  wake: () => {},
});

export let session = fresh(null, "");
let draw = () => {};

export function onChange(listener) {
  draw = listener;
}

export function update(changes, mine = session) {
  Object.assign(mine, changes);
  if (mine === session) draw();
}

// What an action led to may soon be untrue, so it does not stay.
export function tell(outcome, mine) {
  update({ outcome }, mine);
  setTimeout(() => mine.outcome === outcome && update({ outcome: null }, mine), OUTCOME_MS);
}

export function begin(token, refusal = "") {
  session = fresh(token, refusal);
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  draw();
}

// What is open in the details stands in the address, as #server/r0.s1, so that it can be sent on.
export function selected() {
  const [address = ""] = new URLSearchParams(`=${location.hash.slice(1).replace(/[&+]/g, encodeURIComponent)}`).values();
  const [kind, ...name] = address.split("/");
  return { kind: kind === "host" ? "server" : kind, name: name.join("/") };
}

const FIRST_ROWS = { problems: 6, matches: 6, racks: 4, slices: 50, risks: 20, holds: 6, links: 6 };

export const lengthOf = (list, mine = session) => mine.lengths[list] ?? FIRST_ROWS[list];

export function lengthen(list) {
  update({ lengths: { ...session.lengths, [list]: 4 * lengthOf(list) } });
  session.wake();
}
