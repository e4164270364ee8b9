// The panel for the selected creature.

import { Brain } from "./brain.js";
import { showCharts } from "./charts.js";
import { $, element, format, setText } from "./dom.js";
import { fateOf } from "./family.js";

const REMEMBERED = 400; // The frames of one creature that are charted.

export class Inspector {
  brain = new Brain($("brain"), $("neuron"), $("brain-note"));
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

  // `others` are the ids of those who are drawn on the same spot.
  show(creature, tick, others) {
    const fresh = creature.id !== this.id;
    this.id = creature.id;
    $("nobody").hidden = true;
    $("inspector").hidden = false;
    $("inspector").classList.toggle("dead", !creature.alive);
    $("fate").hidden = creature.alive;
    $("save-brain").disabled = $("save-genome").disabled = !creature.alive;
    if (fresh) this.introduce(creature);
    this.showOthers(others);
    if (!creature.alive) return setText($("fate"), `Creature ${creature.id} ${fateOf(creature)}.`);
    const { brain } = creature;
    $("network").hidden = !brain.lobes;
    if (brain.lobes) this.brain.show(brain);
    this.showMind(brain);
    $("drives").replaceChildren(...creature.drives.map(drive));
    this.showBody(creature.body, tick);
    this.showFacts(creature.facts);
  }

  introduce(creature) {
    const { id, kind = "creature", alive, genome, meanings = {} } = creature;
    Object.assign(this, { meanings, levels: { ticks: [], measures: {} }, marked: null });
    this.brain.chosen = null;
    $("neuron").hidden = true;
    setText($("who"), `${kind} ${id}`);
    document.querySelector("aside").scrollTop = 0;
    $("family").replaceChildren();
    delete $("family").dataset.key;
    for (const part of ["living", "drives-part", "genome-part"]) $(part).hidden = !alive;
    $("genome").replaceChildren(...description(genome ?? { note: "It has no genome." }));
    $("body").hidden = true;
    const kept = ["birth", "age", "generation", "offspring", "total_reward"].filter((name) => name in creature);
    this.showFacts(Object.fromEntries(kept.map((name) => [name, creature[name]])));
  }

  showOthers(others) {
    if (String(others) === this.others) return;
    this.others = String(others);
    const buttons = others.map((id) => element("button", { onclick: () => this.onSelect(id) }, String(id)));
    $("others").replaceChildren("Also here", ...buttons);
    $("others").hidden = !others.length;
  }

  showFacts(facts) {
    $("facts").replaceChildren(...Object.entries(facts).flatMap(([name, value]) => [
      element("dt", {}, name.replace("trait:", "").replaceAll("_", " "), element("small", {}, this.meanings[name] ?? "")),
      element("dd", {}, format(value)),
    ]));
  }

  // A long table scrolls in its own box, to the row that is marked.
  showMind(brain) {
    const box = $("mind"), top = box.querySelector(".scroller")?.scrollTop;
    box.replaceChildren(...description(brain));
    const scroller = box.querySelector(".scroller"), cell = box.querySelector(".marked"), marked = String(brain.marks);
    if (scroller) scroller.scrollTop = top ?? 0;
    if (cell && marked !== this.marked) {
      const offset = cell.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
      if (offset < 0 || offset > scroller.clientHeight - 24) scroller.scrollTop += offset - scroller.clientHeight / 2;
    }
    this.marked = marked;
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
    const rows = JSON.stringify([body.rows, body.text, body.note]);
    if (rows !== this.bodyRows) $("body-parts").replaceChildren(...description(body));
    this.bodyRows = rows;
  }
}

function drive({ name, level, share, good }) {
  const fill = element("div");
  fill.style.width = `${100 * Math.min(Math.max(share, 0), 1)}%`;
  const bar = element("div", { className: good ? "bar" : "bar bad" }, fill);
  return element("div", { className: "drive" }, element("span", {}, name), element("span", {}, format(level)), bar);
}

// A cell may break after an arrow, but not within a word.
const breakable = (text) => text.split(/(?<=->)/).flatMap((part) => [part, element("wbr")]);

// Text and a table, as the `describe` hooks of brains, bodies and genomes give them.
function description({ lobes, text, note, columns, rows, marks = [], fold = [Infinity], heading, then }) {
  const parts = heading ? [element("h4", {}, heading)] : [];
  if (note && !lobes) parts.push(element("p", { className: "note" }, note));
  if (text) parts.push(element("pre", {}, text));
  if (rows) {
    const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...breakable(format(cell)))));
    const table = (lines) => element("div", { className: "scroller" }, element("table", {}, line("th", columns ?? []), ...lines));
    const lines = rows.map((cells) => line("td", cells)), folded = lines.slice(fold[0]);
    for (const [row, column] of marks) lines[row]?.children[column]?.classList.add("marked");
    if (fold[0]) parts.push(table(lines.slice(0, fold[0])));
    if (folded.length) parts.push(element("details", {}, element("summary", {}, `${format(folded.length)} ${fold[1]}`), table(folded)));
  }
  return then ? [...parts, ...description(then)] : parts;
}
