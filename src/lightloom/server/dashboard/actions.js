// What a token may do. Each action is first a question, with the request that it would send.

import { Refusal, read, slicePath } from "./api.js";
import { keyOf } from "./cluster.js";
import { session, update } from "./session.js";
import { duration, faultTitle, named } from "./words.js";

const NAME = {
  pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,62}",
  title: "Up to 63 letters, digits, dots, - and _",
};
const TICKET = { name: "id", label: "Name for the fault, such as a ticket (optional)", ...NAME };
const MOST_CHIPS = 1e9;

const pose = (question) => update({ question, outcome: null });

// What is not there has been ended already, perhaps by a try whose answer was lost.
const ifGone = (outcome) => (error) => error.status === 404 && outcome;

export const drain = (server) =>
  pose({
    title: `Drain ${named(server)}?`,
    verb: "Drain",
    effect: "It gets no new work, and each slice on it moves once there is room.",
    request: () => ["PUT", `drains/${server.name}`],
    outcome: ({ empty }) =>
      `${server.host} is ${empty ? "empty." : "draining. Do not switch it off yet."}`,
  });

export function endDrain(server) {
  const others = server.drained_by.filter((owner) => owner !== "operator").join(" and ");
  const over = `Your drain of ${server.host} is over.`;
  pose({
    title: `End the drain of ${named(server)}?`,
    verb: "End the drain",
    effect: others
      ? `It stays drained for ${others}.`
      : "Slices may be put on it at once, so it must be switched on.",
    request: () => ["DELETE", `drains/${server.name}`],
    outcome: (answer) => over + rewiring(answer),
    excuse: ifGone(over),
  });
}

const rewiring = ({ status }) => (status === 202 ? " The devices are still being rewired." : "");

const faultOn = (given, title) => ({
  title: `Mark ${title} down?`,
  verb: "Mark it down",
  effect: "Each slice on it is rewired onto other hardware, or breaks if none will do.",
  fields: [TICKET],
  request: ({ part = given, id }) =>
    part && ["PUT", `faults/${encodeURIComponent(id || part)}`, { body: { part } }],
  outcome(answer) {
    const broken = answer.slices.filter(({ state }) => state === "broken").map(keyOf);
    return `Fault ${answer.id} is open.${broken.length ? ` Broken: ${broken.join(", ")}.` : ""}${rewiring(answer)}`;
  },
});

export const failServer = (server) => pose(faultOn(server.name, named(server)));

export const failChip = (server, { id }) => pose(faultOn(id, `chip ${id} of ${server.host}`));

export function failLink(rack) {
  const examples = `${rack.name}.s0-s1.f0 or ${rack.name}.w12.p0`;
  const part = {
    name: "part",
    label: `Part, such as ${examples}`,
    pattern: `${rack.name}\\.(s\\d+-s\\d+\\.f|w\\d+\\.p)\\d+`,
    title: `A fiber or a switch port, such as ${examples}`,
    required: true,
  };
  pose({ ...faultOn(null, `a fiber or switch port of rack ${rack.name}`), fields: [part, TICKET] });
}

export const clearFault = (fault) =>
  pose({
    title: `Clear the fault on ${faultTitle(fault)}?`,
    verb: "Clear the fault",
    effect: "Slices may be put on it at once, unless another fault names it.",
    request: () => ["DELETE", `faults/${fault.id}`],
    outcome: (answer) => `Fault ${fault.id} is cleared.${rewiring(answer)}`,
    excuse: ifGone(`Fault ${fault.id} is cleared.`),
  });

// With If-Match, what is deleted or moved is the slice that the question described.
const change = (method, slice, verb) => () => [
  method,
  slicePath(slice, verb),
  { headers: { "If-Match": slice.tag } },
];

const CHANGED = "nothing was done, as the slice has changed. Cancel, and look at it again";

export function deleteSlice(slice) {
  const deleted = `${keyOf(slice)} is deleted.`;
  pose({
    title: `Delete slice ${keyOf(slice)}?`,
    verb: "Delete the slice",
    effect: "Its circuits go dark, and its job stops. This cannot be undone.",
    request: change("DELETE", slice),
    outcome: (answer) => deleted + rewiring(answer),
    conflict: CHANGED,
    async excuse(error, mine) {
      if (error.status !== 412) return ifGone(deleted)(error);
      const isLeaving = ({ state }) => state === "unwiring" && deleted + rewiring({ status: 202 });
      return read(mine, slicePath(slice)).then(isLeaving, ifGone(deleted));
    },
  });
}

export const moveSlice = (slice) =>
  pose({
    title: `Move slice ${keyOf(slice)} now?`,
    verb: "Move it now",
    effect: "Its job loses whatever it has not saved.",
    request: change("POST", slice, "/move"),
    conflict: CHANGED,
    outcome(answer) {
      const moved = answer.generation > slice.generation;
      return `${keyOf(slice)} ${moved ? "has moved" : "stays, as its room was taken"}.${rewiring(answer)}`;
    },
  });

function sizeOf(text) {
  if (!/^\d+$/.test(text)) return { shape: text };
  if (text >= 1 && text <= MOST_CHIPS) return { chips: Number(text) };
  throw new Refusal(422, `no slice can have ${text} chips`);
}

export const createSlice = () =>
  pose({
    title: "New slice",
    verb: "Create the slice",
    effect: "It takes only free chips.",
    isHarmless: true,
    fields: [
      { name: "name", label: "Name", required: true, ...NAME },
      { name: "size", label: "Shape, such as 2x4x4, or a number of chips", required: true },
      { name: "notice", label: "Notice before a planned move, such as 5m (optional)" },
      ...(session.me.operator ? [{ name: "tenant", label: "Tenant (optional)", ...NAME }] : []),
    ],
    request: ({ name, size, notice, tenant }) => [
      "PUT",
      slicePath({ name, tenant: tenant || session.me.name }),
      { body: { ...sizeOf(size), notice: notice || null }, headers: { "If-None-Match": "*" } },
    ],
    conflict: "a slice of that name exists, and is left as it is: choose another name",
    outcome: (slice) => `${keyOf(slice)} is created.${rewiring(slice)}`,
    next: (slice) => ["slice", keyOf(slice)],
  });

export function overrule({ host }, seconds) {
  const over = `${host} is no longer held.`;
  pose({
    title: `Overrule the hold on ${host}?`,
    verb: "Overrule the hold",
    effect: `New jobs may use it at once, and it is not held again for ${duration(seconds)}.`,
    isHarmless: true,
    request: () => ["DELETE", `holds/${encodeURIComponent(host)}`],
    outcome: () => over,
    excuse: ifGone(over),
  });
}
