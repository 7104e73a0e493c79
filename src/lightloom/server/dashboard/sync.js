// Keeping a session current. While nothing changes, that takes three small requests a second,
// none of which grows with the cluster.

import { Refusal, read, readList, readSlices } from "./api.js";
import { lookUp, operatorsView, slicesNear, tenantsView } from "./cluster.js";
import { begin, lengthOf, selected, session, tell, update } from "./session.js";
import { goTo } from "./widgets.js";

const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5000;
const SILENCE_MS = 3000;
// Ranking costs the server far more than the other reads, and telemetry may never stop.
const RISK_PAUSE_MS = 5000;
// Risks and the ages in their reasons also change with time alone.
const RISK_AGE_MS = 30000;
const EVENTS = "events?order=newest&limit=50";
const MOST_EVENTS = 500;

export function signIn(token) {
  if (!/^[ -~]+$/.test(token)) return begin(null, "A token is written in printable ASCII.");
  begin(token);
  listen(session);
  follow(session);
}

const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

// Apart from the reads, which may rightly take long, so that silence shows within seconds.
async function listen(mine) {
  for (; mine === session; await sleep(PAUSE_MS)) {
    if (document.hidden) continue;
    const outage = await fetch("healthz", { signal: AbortSignal.timeout(SILENCE_MS) })
      .then((answer) => answer.json())
      .then(({ status }) => (status === "ok" ? null : status === 503 ? "store" : "server"))
      .catch(() => "server");
    if (outage !== "server") mine.heardAt = Date.now() / 1000;
    if (outage !== mine.outage) update({ outage }, mine);
  }
}

async function follow(mine) {
  while (mine === session) {
    const started = Date.now();
    const woken = new Promise((resume) => (mine.wake = resume));
    let failure = null;
    try {
      if (!document.hidden) await refresh(mine);
    } catch (error) {
      if (error.status === 401 && mine === session) {
        return begin(null, "The server does not know this token.");
      }
      if (error.status === 503) failure = "the store is unavailable";
      else failure = error instanceof Refusal ? error.message : "the server does not answer";
    }
    if (failure !== mine.failure) update({ failure }, mine);
    // A large cluster or a busy server is asked less often.
    const pause = Math.min(Math.max(PAUSE_MS, 3 * (Date.now() - started)), LONGEST_PAUSE_MS);
    await Promise.race([sleep(pause), woken]);
  }
}

async function refresh(mine) {
  // Its tag changes with any slice, fault, drain or device, so it stands for them all.
  const me = await read(mine, "me", mine.me);
  const cluster = me === mine.me ? mine.cluster : await readCluster(mine, me);
  const wanted = slicesOnShow(mine, cluster);
  if (me !== mine.me || wanted.some(({ key }) => !mine.documents.has(key))) {
    const isFirst = !mine.me;
    update({ me, cluster, documents: await readSlices(mine, wanted) }, mine);
    if (isFirst && selected().name) goTo("details");
  }
  // These come last, as they alone need the store.
  await refreshEvents(mine);
  if (me.operator) await refreshWatch(mine);
  if (me.operator) await refreshRisks(mine);
  if (me.operator) await refreshOptics(mine);
}

async function readCluster(mine, me) {
  if (!me.operator) return tenantsView((await readList(mine, "slices")).slices);
  const [cluster, { drains }] = await Promise.all([
    read(mine, "cluster"),
    readList(mine, "drains"),
  ]);
  return operatorsView(cluster, drains, mine.cluster);
}

function slicesOnShow(mine, cluster) {
  const { kind } = selected();
  const chosen = lookUp(cluster, selected());
  const wanted = [
    ...cluster.ailing.slice(0, lengthOf("problems", mine)),
    kind === "slice" && chosen,
    ...(kind === "server" ? slicesNear(chosen) : []),
  ];
  return [...new Set(wanted.filter(Boolean))];
}

async function refreshEvents(mine) {
  const page = await read(mine, EVENTS, mine.events);
  if (page === mine.events) return;
  const { events: known = [], room = MOST_EVENTS, next, missed } = mine.events ?? {};
  const joint = known.findIndex(({ id }) => id === page.events.at(-1)?.id);
  if (joint < 0 || page.next === null) return update({ events: { ...page, room } }, mine);
  const all = [...page.events, ...known.slice(joint + 1)];
  const events = all.slice(0, room);
  const rest = all.length > room ? `${events.at(-1).id}` : next;
  update({ events: { events, room, missed, next: rest, tag: page.tag } }, mine);
}

export async function readOlderEvents() {
  const mine = session;
  const cursor = mine.events.next;
  try {
    const { events, next, missed } = await read(
      mine,
      `events?order=newest&limit=200&cursor=${cursor}`,
    );
    if (mine.events.next !== cursor) return;
    const all = [...mine.events.events, ...events];
    const room = all.length + MOST_EVENTS;
    update({ events: { ...mine.events, events: all, next, missed, room } }, mine);
  } catch {
    tell("Older events cannot be read now. Try again.", mine);
  }
}

// Prometheus or the scheduler may fail with no commit, so time alone calls for a new reading too.
async function refreshWatch(mine) {
  const { watch: known, events, cluster } = mine;
  const isBare = cluster.racks.size === 0;
  const age = Date.now() - known?.readAt;
  if (known?.asOf === events.tag && age < (isBare ? RISK_PAUSE_MS : RISK_AGE_MS)) return;
  const [watch, { holds }, { faults }] = await Promise.all([
    read(mine, "watch?limit=200"),
    readList(mine, "holds"),
    isBare ? readList(mine, "faults") : { faults: [] },
  ]);
  update({ watch: { ...watch, holds, faults, asOf: events.tag, readAt: Date.now() } }, mine);
}

// A schedule's trouble makes no commit, so one that runs is read again every few seconds.
async function refreshOptics(mine) {
  const { optics: known, events } = mine;
  const isIdle = known?.asOf === events.tag && !known.schedules.length;
  if (Date.now() - known?.readAt < (isIdle ? RISK_AGE_MS : RISK_PAUSE_MS)) return;
  const [{ pools, fit, next }, { schedules }] = await Promise.all([
    read(mine, "pools?limit=10"),
    readList(mine, "schedules"),
  ]);
  const optics = { pools, fit, hasMore: next !== null, schedules };
  update({ optics: { ...optics, asOf: events.tag, readAt: Date.now() } }, mine);
}

// The events' tag changes with every commit, and so with whatever moves a risk.
async function refreshRisks(mine) {
  const { risks: known, events } = mine;
  const age = Date.now() - known?.readAt;
  if (age < (known?.asOf === events.tag ? RISK_AGE_MS : RISK_PAUSE_MS)) return;
  const ranking = await readList(mine, "risks");
  const byServer = new Map(ranking.risks.map((risk) => [risk.server, risk]));
  update({ risks: { ...ranking, byServer, asOf: events.tag, readAt: Date.now() } }, mine);
}
