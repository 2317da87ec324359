// Calls to the gateway, and what the whole console knows.

/** Kept for this tab only, and sent only as a header, which no other site can make a browser add. */
export const key = {
  get: () => sessionStorage.getItem("key"),
  set: (value) => (value ? sessionStorage.setItem("key", value) : sessionStorage.removeItem("key")),
};

export const known = { caller: null, targets: [], store: null };

/** Says `changed` when this console has changed the store or the queue. */
export const news = new EventTarget();
const announce = (what) => news.dispatchEvent(new Event(what));

function refusal(status, diagnostics) {
  return Object.assign(new Error(diagnostics[0].message), { status, diagnostics, code: diagnostics[0].code });
}

async function call(path, query, options) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const headers = { "Content-Type": "application/json", ...(key.get() && { Authorization: `Bearer ${key.get()}` }) };
  const response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, { ...options, headers }).catch(() => {
    throw refusal(0, [{ message: "The gateway can't be reached." }]);
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw refusal(response.status, body?.diagnostics ?? [{ message: `The gateway answered HTTP ${response.status}.` }]);
}

export const get = (path, query = {}) => call(path, query, {});
export const post = (path, body, query = {}) => call(path, query, { method: "POST", body: JSON.stringify(body) });

export async function change(path, body, query) {
  try {
    return await post(path, body, query);
  } finally {
    announce("changed");
  }
}

export const lookUp = ({ source, id, generation }, wait) =>
  get(`intents/${encodeURIComponent(id)}`, { source, generation, wait });

export async function finished(record) {
  while (!record.result) record = await lookUp(record, 20);
  announce("changed");
  return record;
}
