// What a token may do. Each action is first a question, which names those whom it affects.

import { ask, readSlices, slicePath } from "./api.js";
import { dependants, keyOf, slicesNear } from "./cluster.js";
import { session, tell, update } from "./session.js";
import { open } from "./widgets.js";
import { count, dependence, duration, faultTitle, named } from "./words.js";

const NAME = {
  pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,62}",
  title: "Up to 63 letters, digits, dots, - and _",
};
const TICKET = { name: "id", label: "Name for the fault, such as a ticket (optional)", ...NAME };

const pose = (question) => update({ question, outcome: null });
const rewiring = ({ status }) => (status === 202 ? " The devices are still being rewired." : "");

// Circuits that only pass through a server are in no summary, so its rack's slices are read afresh.
async function poseAbout(server, question) {
  const mine = session;
  try {
    const documents = await readSlices(mine, slicesNear(server));
    const affected = dependants(server, documents).map((slice) => {
      const notice = slice.notice_s ? `, and asked for ${duration(slice.notice_s)} of notice` : "";
      return `${slice.key} ${dependence(slice)}${notice}`;
    });
    if (!affected.length && !server.empty) affected.push("A slice that is still leaving it");
    update({ question: { ...question, affected }, outcome: null }, mine);
  } catch {
    tell("Nothing was done: the server did not say who would be affected.", mine);
  }
}

export const drain = (server) =>
  poseAbout(server, {
    title: `Drain ${named(server)}?`,
    verb: "Drain",
    effect:
      "It gets no new work. Each slice on it moves once there is room, and its job must then restart.",
    async run(mine) {
      const { empty } = await ask(mine, "PUT", `drains/${server.name}`);
      return `${server.host} is ${empty ? "empty." : "draining. Do not switch it off yet."}`;
    },
  });

export const endDrain = (server) =>
  pose({
    title: `End the drain of ${named(server)}?`,
    verb: "End the drain",
    effect: "Slices may be put on it at once, so it must be switched on. Those still on it stay.",
    affected: server.residents.map((slice) => `${keyOf(slice)} ${dependence(slice)}`),
    async run(mine) {
      return `The drain of ${server.host} is over.${rewiring(await ask(mine, "DELETE", `drains/${server.name}`))}`;
    },
  });

async function openFault(mine, part, id) {
  const answer = await ask(mine, "PUT", `faults/${encodeURIComponent(id || part)}`, {
    body: { part },
  });
  const broken = answer.slices.filter(({ state }) => state === "broken").map(keyOf);
  return `Fault ${answer.id} is open.${broken.length ? ` Broken: ${broken.join(", ")}.` : ""}${rewiring(answer)}`;
}

const faultOn = (part, title) => ({
  title: `Mark ${title} down?`,
  verb: "Mark it down",
  effect:
    "Each slice on it is rewired onto other hardware, or breaks if none is free. Its job must restart.",
  fields: [TICKET],
  run: (mine, { id }) => openFault(mine, part, id),
});

export const failServer = (server) => poseAbout(server, faultOn(server.name, named(server)));

export const failChip = (server, { id, holder }) =>
  pose({
    ...faultOn(id, `chip ${id} of ${server.host}`),
    affected: holder ? [`${holder} holds it`] : [],
  });

export const failLink = (rack) =>
  pose({
    ...faultOn(null, `a fiber or switch port of rack ${rack.name}`),
    affected: rack.slices.map(({ key }) => `${key}, if it uses that part`),
    fields: [
      {
        name: "part",
        label: `Part, such as ${rack.name}.s0-s1.f0 or ${rack.name}.w12.p0`,
        pattern: `${rack.name}\\.(s\\d+-s\\d+\\.f|w\\d+\\.p)\\d+`,
        required: true,
      },
      TICKET,
    ],
    run: (mine, { part, id }) => openFault(mine, part, id),
  });

export const clearFault = (fault) =>
  pose({
    title: `Clear the fault on ${faultTitle(fault)}?`,
    verb: "Clear the fault",
    effect:
      "Slices may be put on it at once, unless another fault names it. Those that left it stay where they are.",
    affected: session.cluster.ailing
      .filter(({ state }) => state === "broken")
      .map(({ key }) => `${key} is broken, and comes back if this gives it room`),
    async run(mine) {
      return `Fault ${fault.id} is cleared.${rewiring(await ask(mine, "DELETE", `faults/${fault.id}`))}`;
    },
  });

// With If-Match, what is deleted or moved is the slice that the question described.
const change = (mine, method, slice, verb) =>
  ask(mine, method, slicePath(slice, verb), { headers: { "If-Match": slice.tag } });

const owner = (slice) => [
  `${slice.tenant}, whose job has ${count(slice.chips.length, "chip")} in ${slice.name}`,
];

export const deleteSlice = (slice) =>
  pose({
    title: `Delete slice ${keyOf(slice)}?`,
    verb: "Delete the slice",
    effect: "Its circuits go dark, and its job stops. This cannot be undone.",
    affected: owner(slice),
    run: async (mine) =>
      `${keyOf(slice)} is deleted.${rewiring(await change(mine, "DELETE", slice))}`,
  });

export const moveSlice = (slice) =>
  pose({
    title: `Move slice ${keyOf(slice)} now?`,
    verb: "Move it now",
    effect: "Its job must restart, and loses whatever it has not saved.",
    affected: owner(slice),
    async run(mine) {
      const answer = await change(mine, "POST", slice, "/move");
      const moved = answer.generation > slice.generation;
      return `${keyOf(slice)} ${moved ? "has moved" : "stays, as its room was taken"}.${rewiring(answer)}`;
    },
  });

export const createSlice = () =>
  pose({
    title: "New slice",
    verb: "Create the slice",
    effect: "It takes only free chips.",
    fields: [
      { name: "name", label: "Name", required: true, ...NAME },
      { name: "size", label: "Shape, such as 2x4x4, or a number of chips", required: true },
      { name: "notice", label: "Notice before a planned move, such as 5m (optional)" },
      ...(session.me.operator ? [{ name: "tenant", label: "Tenant (optional)", ...NAME }] : []),
    ],
    async run(mine, { name, size, notice, tenant }) {
      const body = {
        ...(/^\d+$/.test(size) ? { chips: Number(size) } : { shape: size }),
        notice: notice || null,
      };
      const slice = await ask(mine, "PUT", slicePath({ name, tenant: tenant || mine.me.name }), {
        body,
      });
      if (mine === session) open("slice", keyOf(slice));
      return `${keyOf(slice)} ${slice.status === 200 ? "exists already" : "is created"}.${rewiring(slice)}`;
    },
  });
