// Racks as servers and chips, and a slice's circuits drawn over them.

import { conditionOf } from "./cluster.js";
import { Component, html, render } from "./html.js";
import { lengthOf, session, update } from "./session.js";
import { Link, More } from "./widgets.js";
import { count, label } from "./words.js";

const AXES = ["x", "y", "z"];

function Chip({ id, holder, down, only }) {
  const use = down ? "down" : !holder ? "" : only && holder !== only ? "other" : "held";
  const hue = session.cluster.slices.get(holder)?.hue;
  return html`<i class=${`chip ${use}`} data-part=${id} style=${{ "--hue": hue }}></i>`;
}

function Server({ server, marked, only }) {
  const condition = conditionOf(server);
  const notes = [
    server.name.split(".")[1],
    server.spare && "spare",
    condition !== "up" && label(condition),
  ];
  const traits = {
    class: ["server", condition, server.spare && "spare", marked && "marked"]
      .filter(Boolean)
      .join(" "),
    "data-part": server.name,
  };
  const body = html`
    <b>${server.host ?? "passed through"}</b>
    <span class="chips" style=${{ "--across": Math.max(2, Math.ceil(Math.sqrt(server.chips.length))) }}>
      ${server.chips.map((chip) => html`<${Chip} ...${chip} only=${only} />`)}
    </span>
    <small>${notes.filter(Boolean).join(", ")}</small>`;
  if (!session.me.operator) return html`<div ...${traits}>${body}</div>`;
  return html`<${Link} kind="server" name=${server.name} ...${traits}>${body}<//>`;
}

export const Rack = ({ rack, marked = [], only }) => html`
  <div class="rack">
    <h3>${session.me.operator ? html`<${Link} kind="rack" name=${rack.name}>Rack ${rack.name}<//>` : `Rack ${rack.name}`}</h3>
    <div class="servers">
      ${rack.servers.map(
        (server) => html`
        <${Server} key=${server.name} server=${server} marked=${marked.includes(server)} only=${only} />`,
      )}
    </div>
  </div>`;

// Each circuit with its axis. One that closes a twisted ring also jumps along the longer sides.
function onAxes({ chips, circuits }) {
  const at = new Map(chips.map((chip) => [chip.id, chip.at]));
  const sides = AXES.map((_, axis) =>
    chips.reduce((side, chip) => Math.max(side, chip.at[axis]), 0),
  );
  const shortestFirst = [0, 1, 2].sort((a, b) => sides[a] - sides[b]);
  return circuits.map((circuit) => {
    const [from, to] = circuit.ends.map((end) => at.get(end));
    return { ...circuit, axis: AXES[shortestFirst.find((axis) => from[axis] !== to[axis])] };
  });
}

// Each leg bows, so that it does not seem to join the chips that lie in line with its ends.
function curve([start, ...stops]) {
  const legs = stops.map(([x, y], index) => {
    const [fromX, fromY] = index ? stops[index - 1] : start;
    const length = Math.hypot(x - fromX, y - fromY) || 1;
    const bow = Math.min(0.25, 2 / Math.sqrt(length));
    return `Q${(fromX + x) / 2 + bow * (y - fromY)} ${(fromY + y) / 2 - bow * (x - fromX)} ${x} ${y}`;
  });
  return `M${start.join(" ")}${legs.join("")}`;
}

// The browser lays the servers out, so the lines follow from where it has put them.
class Overlay extends Component {
  componentDidMount() {
    this.watcher = new ResizeObserver(() => this.componentDidUpdate());
    this.watcher.observe(this.base);
  }

  componentWillUnmount() {
    this.watcher.disconnect();
  }

  componentDidUpdate() {
    const frame = this.base.getBoundingClientRect();
    const centres = new Map();
    for (const part of this.base.querySelectorAll("[data-part]")) {
      const { x, y, width, height } = part.getBoundingClientRect();
      centres.set(part.dataset.part, [x + width / 2 - frame.x, y + height / 2 - frame.y]);
    }
    const lines = this.props.circuits.map(({ ends, via, axis }) => {
      const stops = [ends[0], ...via.slice(1, -1), ends[1]].map((part) => centres.get(part));
      return stops.every(Boolean) && html`<path class=${axis} d=${curve(stops)} />`;
    });
    render(html`<svg aria-hidden="true">${lines}</svg>`, this.base.lastChild);
  }

  render({ children }) {
    return html`<div class="torus"><div class="racks">${children}</div><div class="lines"></div></div>`;
  }
}

export function Torus({ slice, racks, marked, only }) {
  const circuits = onAxes(slice);
  const choices = [null, ...AXES.filter((axis) => circuits.some((each) => each.axis === axis))];
  const shown = circuits.filter(({ axis }) => !session.axis || axis === session.axis);
  return html`
    ${
      circuits.length > 0 &&
      html`<div class="buttons axes" role="group" aria-label="Circuits to draw">
      ${choices.map(
        (axis) => html`
        <button type="button" class=${axis} aria-pressed=${session.axis === axis} onClick=${() => update({ axis })}>
          ${axis ? `${axis} rings` : "All rings"}
        </button>`,
      )}
      <span class="quiet">${count(shown.length, "circuit")}</span>
    </div>`
    }
    <${Overlay} circuits=${shown}>
      ${racks.slice(0, lengthOf("racks")).map(
        (rack) => html`
        <${Rack} key=${rack.name} rack=${rack} marked=${marked} only=${only} />`,
      )}
    <//>
    <${More} list="racks" total=${racks.length} />`;
}
