// The panel for the selected creature.

import { Brain } from "./brain.js";
import { showCharts } from "./charts.js";
import { $, element, format, setText } from "./dom.js";

const REMEMBERED = 400; // The frames of one creature that are charted.

export class Inspector {
  brain = new Brain($("brain"), $("neuron"));
  id = null;

  constructor(onSelect) {
    this.onSelect = onSelect;
  }

  clear() {
    this.id = null;
    this.brain.chosen = null;
    $("inspector").hidden = true;
    $("nobody").hidden = false;
  }

  show(creature, tick) {
    const fresh = creature.id !== this.id;
    this.id = creature.id;
    $("nobody").hidden = true;
    $("inspector").hidden = false;
    $("inspector").classList.toggle("dead", !creature.alive);
    $("fate").hidden = creature.alive;
    $("save-brain").disabled = $("save-genome").disabled = !creature.alive;
    if (!creature.alive) {
      const how = creature.cause ? `died at age ${format(creature.age)} (${creature.cause})` : "is dead";
      setText($("fate"), `Creature ${creature.id} ${how}.`);
      if (fresh) this.showNothing(creature.id);
      return;
    }
    if (fresh) this.introduce(creature);
    const { brain } = creature;
    $("network").hidden = !brain.lobes;
    if (brain.lobes) this.brain.show(brain);
    $("mind").replaceChildren(...description(brain));
    $("drives").replaceChildren(...creature.drives.map(drive));
    this.showBody(creature.body, tick);
    const facts = Object.entries(creature.facts);
    $("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, format(value))]));
  }

  showBody(body, tick) {
    $("body").hidden = !body;
    if (!body) return;
    setText($("body-title"), body.title ?? "Body");
    const { ticks, measures } = this.levels, again = ticks.at(-1) === tick;
    const keep = (values, value) => {
      values.splice(values.length - again, 1, value);
      if (values.length > REMEMBERED) values.shift();
    };
    keep(ticks, tick);
    for (const [name, level] of Object.entries(body.levels ?? {})) keep((measures[name] ??= []), level);
    showCharts(this.levels, Infinity, $("levels"));
    $("body-parts").replaceChildren(...description(body));
  }

  showNothing(id) {
    $("body").hidden = true;
    setText($("who"), `creature ${id}`);
    $("network").hidden = true;
    for (const part of ["mind", "drives", "facts", "parents", "genome"]) $(part).replaceChildren();
  }

  introduce({ id, kind, parents, genome }) {
    this.brain.chosen = null;
    this.levels = { ticks: [], measures: {} };
    setText($("who"), `${kind} ${id}`);
    const links = parents.map((parent) => element("button", { onclick: () => this.onSelect(parent) }, String(parent)));
    $("parents").replaceChildren(parents.length ? "Parents" : "A founder, with no parents.", ...links);
    $("genome").replaceChildren(...description(genome ?? { note: "It has no genome." }));
  }
}

function drive({ name, level, share, good }) {
  const fill = element("div");
  fill.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
  const bar = element("div", { className: good ? "bar" : "bar bad" }, fill);
  return element("div", { className: "drive" }, element("span", {}, name), element("span", {}, format(level)), bar);
}

// Text and a table, as the `describe` hooks of brains and genomes give them.
function description({ lobes, text, note, columns, rows, marks = [] }) {
  const parts = [];
  if (note && !lobes) parts.push(element("p", { className: "note" }, note));
  if (text) parts.push(element("pre", {}, text));
  if (rows) {
    const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, format(cell))));
    const lines = rows.map((cells) => line("td", cells));
    for (const [row, column] of marks) lines[row]?.children[column]?.classList.add("marked");
    parts.push(element("table", {}, line("th", columns ?? []), ...lines));
  }
  return parts;
}
