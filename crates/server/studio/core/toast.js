// Short messages that go away by themselves.

import { byId, element, iconButton } from "./dom.js";

const SECONDS = 6;
const SECONDS_TO_ACT = 20;
const MOST = 3;

/**
 * @param {string} message
 * @param {{ label: string, run: () => unknown }} [action]
 */
export function toast(message, action) {
  const box = element("div", { className: "toast" }, element("span", {}, message));
  const close = () => box.remove();
  if (action) {
    const onclick = () => {
      close();
      return action.run();
    };
    box.append(element("button", { onclick }, action.label));
  }
  box.append(iconButton("close", "Dismiss", close));
  const expire = () => (box.matches(":hover, :focus-within") ? setTimeout(expire, 2000) : close());
  setTimeout(expire, 1000 * (action ? SECONDS_TO_ACT : SECONDS));
  const toasts = byId("toasts");
  toasts.append(box);
  if (toasts.children.length > MOST) toasts.firstElementChild?.remove();
  return box;
}

/**
 * The server's messages start in lower case, as a command's do.
 * @param {string} message
 */
export function sentence(message) {
  const startsWithWord = /^[a-z']+ /.test(message);
  const text = startsWithWord ? message[0].toUpperCase() + message.slice(1) : message;
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/** @param {unknown} error */
export function report(error) {
  const message = sentence(error instanceof Error ? error.message : String(error));
  const isShown = [...byId("toasts").children].some((it) => it.textContent === message);
  if (!isShown) toast(message).classList.add("bad");
}
