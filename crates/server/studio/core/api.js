// Talks to the server.

/** What the server, or the page on its behalf, has refused. */
export class Refusal extends Error {
  /** @param {Problem} problem */
  constructor({ message, setting }) {
    super(message);
    this.setting = setting;
  }
}

/**
 * A seed can be too large for a JavaScript number. Such a one stays text.
 * @param {string} json
 * @returns {any}
 */
export function parse(json) {
  /** @type {(key: string, value: any, context?: { source?: string }) => any} */
  const keepDigits = (_key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
  return JSON.parse(json, keepDigits);
}

/**
 * @param {string} method
 * @param {string} url
 * @param {object} [body]
 */
export async function send(method, url, body) {
  const content = body && {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  // The origin leaves out a name and password in the page's address, which `fetch` refuses.
  const reply = await fetch(new URL(url, location.origin), { method, ...content }).catch(() => {
    throw new Refusal({ message: "The server does not answer. Is inkwash serve still running?" });
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  throw new Refusal(error ?? { message: `The server answered ${reply.status}.` });
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
export async function call(method, path, body) {
  return parse(await (await send(method, `/api/${path}`, body)).text());
}

/**
 * @param {string} name
 * @returns {Promise<Details>}
 */
export function detailsOf(name) {
  return call("GET", `gallery/${encodeURIComponent(name)}`);
}

/**
 * A picture as a request carries it.
 * @param {Source} source
 * @returns {Promise<string>}
 */
export async function encode(source) {
  if (typeof source === "string") return source;
  // The server goes by a file's content, but wants to be told that it is a picture.
  const typed = source.type.startsWith("image/") ? source : source.slice(0, undefined, "image/png");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(typed);
  });
}
