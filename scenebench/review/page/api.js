// Talking to the server. The token is in this file's own address.

const root = new URL("../", import.meta.url);

export const mediaAddress = (name) => new URL(`media/${name}`, root).href;

export function apiAddress(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return new URL(`api/${path}?${new URLSearchParams(given)}`, root).href;
}

export const get = (path, query) => request(apiAddress(path, query));

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(apiAddress(path), { method: "POST", headers, body: JSON.stringify(body) });
}

async function request(address, options) {
  const unsaved = options ? "Not saved. " : "";
  const response = await fetch(address, options).catch(() => {
    throw new Error(`${unsaved}The server does not answer. Is scenebench review still running?`);
  });
  if (response.ok) return response.json();
  const restarted = "The server has been restarted. Open the new address that it printed.";
  const fallback = response.status === 403 ? restarted : `The server failed (${response.status}).`;
  const { error } = await response.json().catch(() => ({ error: unsaved + fallback }));
  throw Object.assign(new Error(error), { isConflict: response.status === 409 });
}
