// Numbers, times and states in an operator's words.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const named = ({ host, name }) => `${host} (${name})`;

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const listed = (words, most = 4) =>
  words.slice(0, most).join(", ") + (words.length > most ? ` and ${number(words.length - most)} more` : "");

export function moment(seconds) {
  const date = new Date(1000 * seconds);
  const clock = date.toLocaleTimeString([], { hourCycle: "h23" });
  return date.toDateString() === new Date().toDateString()
    ? clock
    : `${date.toLocaleDateString()} ${clock}`;
}

export function duration(seconds) {
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [size, unit] = units.find(([each]) => seconds >= each) ?? [1, "second"];
  return count(Number((seconds / size).toPrecision(3)), unit);
}

// Where the API's word would mislead. Above all, a drain that has begun is not yet "drained".
const LABELS = {
  drained: "drain started",
  undrained: "drain ended",
  spares: "standby module",
  drift: "device drift",
  announced: "move announced",
  withdrawn: "move withdrawn",
  released: "deleted",
  degraded: "part down",
  trouble: "device trouble",
  risky: "at risk",
};

export const label = (word) => LABELS[word] ?? word;

export function faultTitle({ kind, part, servers }) {
  if (kind === "server") return named(servers[0]);
  return `${kind} ${part} of ${servers.map(({ host }) => host).join(" and ")}`;
}

// Devices go by their server's name, so the server's text may lack the host.
export const withHosts = (text, servers) =>
  text.replace(/(?<![(\w])r\d+\.s\d+(?![.-]?\w|\))/g, (name) =>
    servers.has(name) ? named(servers.get(name)) : name,
  );

export const dependence = ({ holds }) =>
  holds === "chips" ? "has chips on it" : "has circuits through it";
