// Requests. Paths are relative, so a proxy may serve the page under any prefix.

const PATIENCE_MS = 60000;
const MOST_PER_PAGE = 1000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function ask(mine, method, path, { body, headers } = {}) {
  const answer = await fetch(`v1/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: {
      Authorization: `Bearer ${mine.token}`,
      "Content-Type": "application/json",
      ...headers,
    },
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const { status } = answer;
  if (status >= 400) {
    const problem = await answer.json().catch(() => null);
    throw new Refusal(status, problem?.detail ?? `the answer was HTTP ${status}`);
  }
  const text = await answer.text();
  return { ...(text && JSON.parse(text)), status, tag: answer.headers.get("ETag") };
}

// It gives `known` itself back while that is current, and the server then builds nothing.
export async function read(mine, path, known) {
  const headers = known?.tag ? { "If-None-Match": known.tag } : {};
  const answer = await ask(mine, "GET", path, { headers });
  return answer.status === 304 ? known : answer;
}

// The last page of a list, holding the rows of all pages.
export async function readList(mine, list) {
  let page = { [list]: [], next: "" };
  while (page.next !== null) {
    const rows = page[list];
    page = await read(mine, `${list}?${new URLSearchParams({ limit: MOST_PER_PAGE, cursor: page.next })}`);
    page[list] = rows.concat(page[list]);
  }
  return page;
}

export const slicePath = ({ tenant, name }, verb = "") =>
  `slices/${encodeURIComponent(name)}${verb}?${new URLSearchParams({ tenant })}`;

// By tenant/name, the documents of those of these slices that still exist.
export async function readSlices(mine, slices) {
  const found = new Map();
  for (const slice of slices) {
    try {
      found.set(slice.key, await read(mine, slicePath(slice), mine.documents.get(slice.key)));
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  return found;
}
