// The API's documents, indexed and joined for drawing.

import { session } from "./session.js";

export const keyOf = ({ tenant, name }) => `${tenant}/${name}`;
export const serverOf = (chip) => chip.slice(0, chip.lastIndexOf("."));

const HUES = [212, 148, 272, 44, 184, 320, 84, 240];
const URGENCY = ["broken", "repairing", "wiring", "unwiring", "ready"];
// A fault within the horizon is then more likely than not.
const HIGH_RISK = 0.5;
const { compare } = new Intl.Collator("en", { numeric: true });
const by = (field) => (a, b) => compare(a[field], b[field]);
const indexed = (rows, field) => new Map(rows.map((row) => [row[field], row]));

// The slices that are not ready or are told to move, the worst first.
const ailing = (slices) =>
  [...slices.values()]
    .filter((slice) => slice.state !== "ready" || slice.move)
    .sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));

// A slice keeps its colour while it lives, and takes the one that its racks use least.
function chooseHues(slices, before) {
  for (const slice of slices.values()) slice.hue = before?.get(slice.key)?.hue;
  for (const slice of slices.values()) {
    if (slice.hue) continue;
    const near = slice.racks.flatMap((rack) => rack.slices);
    const uses = HUES.map((hue) => near.filter((each) => each.hue === hue).length);
    slice.hue = HUES[uses.indexOf(Math.min(...uses))];
  }
}

export function operatorsView(cluster, drains, before) {
  const slices = new Map();
  const troubles = indexed(cluster.device_trouble, "device");
  const drainOf = indexed(drains, "server");
  const racks = cluster.racks.map((given) => {
    const rack = { ...given };
    rack.slices = given.slices.map((summary) => {
      const key = keyOf(summary);
      if (!slices.has(key)) slices.set(key, { ...summary, key, racks: [] });
      slices.get(key).racks.push(rack);
      return slices.get(key);
    });
    rack.slices.sort(by("key"));
    const down = new Set(given.faults.map((fault) => fault.part));
    rack.servers = given.servers.map((server) => ({
      ...server,
      rack,
      faults: [],
      trouble: troubles.get(server.name)?.problem,
      drained: server.drained_by.length > 0,
      residents: drainOf.get(server.name)?.slices ?? [],
      chips: server.chips.map((holder, index) => {
        const id = `${server.name}.c${index}`;
        return { id, holder, down: server.state === "down" || down.has(id) };
      }),
    }));
    rack.faults = given.faults.map((fault) => ({
      ...fault,
      rack,
      servers: serversOf(fault, rack),
    }));
    for (const fault of rack.faults) for (const server of fault.servers) server.faults.push(fault);
    return rack;
  });
  chooseHues(slices, before?.slices);
  const inOrder = indexed([...slices.values()].sort(by("key")), "key");
  const servers = racks.flatMap((rack) => rack.servers);
  return {
    totals: cluster,
    racks: indexed(racks, "name"),
    servers: indexed(servers, "name"),
    hosts: indexed(servers, "host"),
    faults: indexed(
      racks.flatMap((rack) => rack.faults),
      "id",
    ),
    troubles: cluster.device_trouble,
    slices: inOrder,
    ailing: ailing(inOrder),
  };
}

// A fiber between two hosts has no host of its own, and is named as r3.s5-s7.f2.
function serversOf(fault, rack) {
  const ends = fault.part
    .split(".")[1]
    .split("-")
    .map((end) => `${rack.name}.${end}`);
  return rack.servers.filter(({ name, host }) =>
    fault.host ? host === fault.host : ends.includes(name),
  );
}

// A tenant knows its slices, and of the hardware only what they list.
export function tenantsView(listed) {
  const slices = indexed(
    listed.map((slice) => ({ ...slice, key: keyOf(slice) })).sort(by("key")),
    "key",
  );
  const none = new Map();
  return {
    racks: none,
    servers: none,
    hosts: none,
    faults: none,
    troubles: [],
    slices,
    ailing: ailing(slices),
  };
}

// Racks that hold only the servers which a slice's document names.
export function racksOf(slice) {
  const names = new Set([
    ...slice.chips.map(({ id }) => serverOf(id)),
    ...slice.circuits.flatMap(({ via }) => via),
  ]);
  const servers = indexed(
    [...names].map((name) => ({ name, chips: [], faults: [] })).sort(by("name")),
    "name",
  );
  for (const { id, host } of slice.chips) {
    Object.assign(servers.get(serverOf(id)), { host }).chips.push({ id, holder: keyOf(slice) });
  }
  const racks = new Map();
  for (const server of servers.values()) {
    const [name] = server.name.split(".");
    if (!racks.has(name)) racks.set(name, { name, servers: [] });
    racks.get(name).servers.push(server);
    server.chips.sort(by("id"));
  }
  return [...racks.values()];
}

// The slices whose documents must be read to tell who depends on a server.
export const slicesNear = (server) => (!server || server.empty ? [] : server.rack.slices);

// Each slice that has chips on a server, or else circuits through it.
export function dependants(server, documents) {
  return slicesNear(server).flatMap((slice) => {
    const whole = documents.get(slice.key);
    if (server.chips.some(({ holder }) => holder === slice.key))
      return [{ ...slice, ...whole, holds: "chips" }];
    const passes = whole?.circuits.some(({ via }) => via.includes(server.name));
    return passes ? [{ ...slice, ...whole, holds: "circuits" }] : [];
  });
}

export const riskOf = (server) => session.risks?.byServer.get(server.name);
export const isRisky = (server) => server.state !== "down" && riskOf(server)?.risk >= HIGH_RISK;

// The one word for a server. It is "empty" only once it can be switched off.
export function conditionOf(server) {
  if (server.state === "down") return "down";
  if (server.trouble) return "trouble";
  if (server.drained) return server.empty ? "empty" : "draining";
  return server.faults.length ? "degraded" : isRisky(server) ? "risky" : "up";
}

// What a search finds, exact names first.
export function search(cluster, query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return [];
  const all = (kind, things, words) =>
    [...things].map(([name, thing]) => ({
      kind,
      name,
      thing,
      words: words(thing).map((word) => word.toLowerCase()),
    }));
  // Chips' names begin with their server's, so they are found only by what follows that.
  const chips = ({ chips = [] }) => (wanted.includes(".c") ? chips.map(({ id }) => id) : []);
  const risk = (server) => (isRisky(server) ? ["at risk", riskOf(server).reason] : []);
  return [
    ...all("slice", cluster.slices, (slice) => [slice.key, slice.name, ...chips(slice)]),
    ...all("server", cluster.servers, (server) => [
      server.host,
      server.name,
      ...chips(server),
      ...risk(server),
    ]),
    ...all("fault", cluster.faults, (fault) => [fault.id, fault.part]),
    ...all("rack", cluster.racks, (rack) => [rack.name]),
  ]
    .filter(({ words }) => words.some((word) => word.includes(wanted)))
    .sort((a, b) => b.words.includes(wanted) - a.words.includes(wanted));
}

// The servers that a slice, a server, a fault or a rack stands on.
export function serversUnder(kind, thing) {
  if (kind === "server") return [thing];
  if (kind !== "slice") return thing.servers;
  const near = (thing.racks ?? []).flatMap((rack) => rack.servers);
  return near.filter(({ chips }) => chips.some(({ holder }) => holder === thing.key));
}

// A server may go by its host's name too, in any case, and a slice by its name alone.
export function lookUp(cluster, { kind, name }) {
  if (!["slice", "server", "fault", "rack"].includes(kind)) return undefined;
  const things = cluster[`${kind}s`];
  if (things.has(name)) return things.get(name);
  const wanted = name.toLowerCase();
  const found = [...things.values()].filter((thing) =>
    kind === "server" ? thing.host.toLowerCase() === wanted : thing.name === name,
  );
  return found.length === 1 ? found[0] : undefined;
}
