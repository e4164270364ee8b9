// Space pauses and the right arrow steps, whichever control was clicked last.

import { $ } from "./dom.js";

const BUTTONS = { " ": "pause", ArrowRight: "step" };

export function listenForKeys(onEscape = () => {}) {
  // A control keeps the keys only if the keyboard led to it, or if it is for typing.
  addEventListener("click", ({ target, detail }) => {
    if (detail) target.closest("button, summary, input[type=range]")?.blur();
  });
  addEventListener("change", ({ target }) => {
    if (target.matches("select:not(:focus-visible)")) target.blur();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") return onEscape();
    const button = BUTTONS[event.key];
    const own = event.key === " " ? "input:not([type=range]), select, button, summary" : "input, select";
    if (!button || event.target.matches(own)) return;
    event.preventDefault();
    $(button).click();
  });
}
