// The HTTP client and the polling loop that every module uses.

import { createElement } from "./dom.js";

export const URL_PREFIX = document.documentElement.dataset.prefix;
const OBJECT_URL_LIFETIME_MS = 60_000;

/** A failed request. Its message is written for the user. */
export class RequestError extends Error {}

/** Send `body` (a Blob, FormData or JSON value) to `path`. Throws RequestError unless the status is 2xx. */
export async function sendRequest(method, path, body, signal) {
  const isJson = !(body === undefined || body instanceof Blob || body instanceof FormData);
  const content = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(URL_PREFIX + path, { method, signal, ...content }).catch((error) => {
    if (error.name === "AbortError") throw error;
    const cause = body instanceof Blob ? ", or a file could not be read" : "";
    throw new RequestError(`The server does not answer${cause}. Is fcdash still running?`);
  });
  if (response.ok) return response;
  const hasMessage = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new RequestError(hasMessage ? await response.text() : `The server answered with status ${response.status}.`);
}

export async function requestJson(method, path, body, signal) {
  return (await sendRequest(method, path, body, signal)).json();
}

export async function downloadFile(method, path, body) {
  await saveAttachment(await sendRequest(method, path, body));
}

export function isAttachment(response) {
  return response.headers.has("Content-Disposition");
}

/** Save `response` under the file name in its Content-Disposition header. */
export async function saveAttachment(response) {
  const disposition = response.headers.get("Content-Disposition");
  const [, encodedName, asciiName] = /filename\*=UTF-8''(.+)|filename="?([^";]+)"?$/.exec(disposition);
  const href = URL.createObjectURL(await response.blob());
  createElement("a", { href, download: encodedName ? decodeURIComponent(encodedName) : asciiName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

/** Call `fetchState` every `intervalMs` while `shouldContinue(state)` holds; return the last state. */
export async function poll(fetchState, shouldContinue, intervalMs) {
  let state;
  do {
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    state = await fetchState();
  } while (shouldContinue(state));
  return state;
}
