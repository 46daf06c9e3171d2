// The server's JSON API. The token travels in a cookie.

const EXPIRED = "Your token is no longer valid. Open the link that the server printed at its start.";

/** A GET, or with `body` (JSON text) a POST. Throws an error whose message is fit to show. */
export async function api(path, body) {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body };
  const response = await fetch(`api/${path}`, post).catch(() => {
    throw new Error("The server cannot be reached. Is threadfold serve still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error(EXPIRED);
  const message = (await response.json().catch(() => null))?.error?.message?.replace(/^threadfold: /, "");
  throw new Error(message ?? `The server answered with status ${response.status}.`);
}

/** Asks who is signed in and how many folds wait, and shows both in the header. */
export async function refreshSession() {
  const session = await api("session");
  const pending = document.getElementById("pending");
  pending.textContent = session.pending;
  pending.hidden = !session.pending;
  document.getElementById("reviewer").textContent = `Signed in as ${session.reviewer}`;
  return session;
}

const PAGE_SIZE = 50;

/** Returns a function that fetches the next older folds. */
export function foldPages(filters) {
  const seen = new Map();
  let oldest;
  return async () => {
    // The server's bound is exclusive and folds can share a millisecond, so the last one is asked for again.
    const repeats = [...seen.values()].filter((time) => time === oldest).length;
    const query = new URLSearchParams({ ...filters, limit: PAGE_SIZE + repeats + 1 });
    if (oldest) query.set("until", new Date(Date.parse(oldest) + 1).toISOString());
    const fresh = (await api(`folds?${query}`)).filter((fold) => !seen.has(fold.compression_id));
    const folds = fresh.slice(0, PAGE_SIZE);
    for (const fold of folds) seen.set(fold.compression_id, (oldest = fold.time));
    return { folds, hasMore: fresh.length > PAGE_SIZE };
  };
}
