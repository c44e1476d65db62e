// What the workbench's scripts share.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const one = (selector, within = document) => within.querySelector(selector);
export const counted = (n, noun) => `${n.toLocaleString("en-GB")} ${noun}${n === 1 ? "" : "s"}`;

export function notice(text) {
  const element = Object.assign(document.createElement("p"), { textContent: text });
  element.className = "notice";
  element.role = "alert";
  return element;
}

// Ask the server for a part of a screen, or for JSON. A failure throws the notices to show.
export async function ask(address, options = {}) {
  const response = await fetch(address, { ...options, headers: { "X-Part": "1" } }).catch(() => {
    throw [notice("That did not reach the workbench. Check that it is still running.")];
  });
  if (response.headers.get("Content-Type") === "application/json") return response.json();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw all(".error", page);
  return [...page.body.childNodes];
}
