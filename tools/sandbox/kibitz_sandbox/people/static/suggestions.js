// The list that opens above the message box, chosen from by mouse or keyboard.

import { byId, el } from "./dom.js";

const list = byId("suggestions");
let offers = [];
let selected = 0;

// Each offer has a label, perhaps a detail, and a function `pick`.
export function suggest(newOffers) {
  offers = newOffers;
  list.hidden = !offers.length;
  list.replaceChildren(
    ...offers.map((offer) =>
      el("li", { role: "option", onclick: () => pick(offer) }, offer.label, el("span", {}, offer.detail)),
    ),
  );
  select(0);
}

// Returns whether the key was meant for the list.
export function steer(event) {
  const action = {
    ArrowDown: () => select((selected + 1) % offers.length),
    ArrowUp: () => select((selected + offers.length - 1) % offers.length),
    Enter: () => pick(offers[selected]),
    Tab: () => pick(offers[selected]),
    Escape: () => suggest([]),
  }[event.key];
  if (!offers.length || !action || event.isComposing) return false;
  event.preventDefault();
  action();
  return true;
}

function select(index) {
  selected = index;
  [...list.children].forEach((item, at) => (item.ariaSelected = at === index));
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

function pick(offer) {
  suggest([]);
  offer.pick();
}

list.onmousedown = (event) => event.preventDefault(); // keeps the focus in the field
document.addEventListener("focusout", () => suggest([]));
