// Answering a writer's queue by keyboard, and in bulk. Nothing is sent until it is saved.

import { all, one } from "./common.js";

const form = one("#queue");
const cards = all(".asked");
const save = one("#queue .primary");

function count() {
  const [yes, no] = ["yes", "no"].map((said) => all(`[value=${said}]:checked`, form).length);
  one("output", form).value = `${yes} yes, ${no} no, ${cards.length - yes - no} open`;
  save.disabled = yes + no === 0;
}

function press(event) {
  const at = cards.indexOf(event.target.closest(".asked"));
  const key = event.key.toLowerCase();
  const said = { y: "yes", n: "no" }[key];
  const step = said ? 1 : { arrowright: 1, arrowleft: -1 }[key];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (at < 0) {
    if (!step) return;
    cards[0].focus(); // The first key only shows which page is meant.
  } else if (step) {
    if (said && event.repeat) return; // A key that is held down would answer pages unseen.
    if (said) one(`[value=${said}]`, cards[at]).click();
    cards[at + step]?.focus();
  } else if (key === "backspace") {
    for (const answer of all("input", cards[at])) answer.checked = false;
    count();
  } else if (key === "enter" && event.target.tagName !== "A") {
    save.click();
  } else return;
  event.preventDefault();
}

if (form) {
  form.addEventListener("change", count);
  form.addEventListener("reset", () => setTimeout(count));
  addEventListener("keydown", press);
  for (const button of all("[data-rest]")) {
    button.addEventListener("click", () => {
      for (const card of cards) if (!one(":checked", card)) one(`[value=${button.dataset.rest}]`, card).checked = true;
      count();
    });
  }
  count();
  cards[0].focus({ preventScroll: true });
}
