// A creature's forebears and descendants, living and dead, each a button that leads to it.

import { $, element, format } from "./dom.js";

const NAMES = { "-3": "Great-grandparents", "-2": "Grandparents", "-1": "Parents", 1: "Children", 2: "Grandchildren", 3: "Great-grandchildren" };

export function fateOf({ cause, age }) {
  return cause ? `died at age ${format(age)} (${cause})` : "died before the viewer's memory begins";
}

export function showFamily(generations, onSelect) {
  const key = JSON.stringify(generations.map(({ members }) => members.map(({ id, alive }) => [id, alive])));
  if (key === $("family").dataset.key) return; // New buttons would lose a click that has begun.
  $("family").dataset.key = key;
  const rows = generations.filter(({ step }) => step).flatMap(({ step, count, members }) => {
    const buttons = members.map((one) => element("button", {
      className: one.alive ? "" : "gone", title: one.alive ? "alive" : fateOf(one), onclick: () => onSelect(one.id),
    }, String(one.id)));
    const more = count > members.length ? ` and ${format(count - members.length)} more` : "";
    return [element("dt", {}, NAMES[step]), element("dd", { id: step === -1 ? "parents" : "" }, ...buttons, more)];
  });
  const note = rows.length ? "The dead are struck through." : "It has no known parents or children.";
  $("family").replaceChildren(element("dl", {}, ...rows), element("p", { className: "note" }, note));
}
