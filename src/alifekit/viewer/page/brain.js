// One creature's network on a canvas: neurons by activation, synapses by weight and sign.

import { element, format, mix, prepare } from "./dom.js";
import { arrange } from "./layout.js";

const PALETTE = ["#63d3ff", "#ff8fb8", "#ffd166", "#b79bff", "#7fe0a0", "#ffa66b"];
const QUIET = "#3b423e", POSITIVE = "#6fc9b4", NEGATIVE = "#ff7a5c", PAGE = "#121513";
const MOST_AT_ONCE = 120; // More links than this are a solid mass.

export class Brain {
  network = null;
  neurons = [];
  chosen = null;

  constructor(canvas, caption, footnote) {
    Object.assign(this, { canvas, caption, footnote });
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(canvas);
    document.addEventListener("click", (event) => {
      // Stepping must keep the neuron, or its value could not be followed tick by tick.
      if (event.target.closest("header, #neuron")) return;
      const near = ({ x, y, radius }) => Math.hypot(x - event.offsetX, y - event.offsetY) <= radius + 3;
      const index = event.target === canvas ? this.neurons.findIndex(near) : -1;
      this.chosen = index < 0 ? null : index;
      this.draw();
    });
  }

  show(network) {
    this.network = network;
    this.draw();
  }

  draw() {
    if (!this.network || !this.canvas.clientWidth) return;
    const { lobes, synapses } = this.network;
    lobes.forEach((lobe, index) => {
      lobe.colour ??= PALETTE[index % PALETTE.length];
      lobe.peak = lobe.activations.reduce((peak, value) => Math.max(peak, Math.abs(value)), 1);
    });
    const { neurons, titles, height } = arrange(lobes, this.canvas.clientWidth);
    this.neurons = neurons;
    this.canvas.style.height = `${height}px`;
    const { context } = prepare(this.canvas), chosen = neurons[this.chosen];
    const peak = synapses.reduce((most, [, , weight]) => Math.max(most, Math.abs(weight)), 1e-9);
    this.shown = chosen ? synapses.filter(([from, to]) => from === this.chosen || to === this.chosen) : this.busiest();
    for (const synapse of this.shown) this.drawSynapse(context, synapse, peak, Boolean(chosen));
    context.globalAlpha = 1;
    context.setLineDash([]);
    context.textBaseline = "middle";
    lobes.forEach((lobe, index) => label(context, lobe.name, titles[index], "center", lobe.colour, "600 12px"));
    for (const neuron of neurons) this.drawNeuron(context, neuron, neuron === chosen);
    this.explain(chosen);
  }

  // All links or, of many, those that carried the most in this tick.
  busiest() {
    const { synapses } = this.network, size = ([, , weight, , gave]) => Math.abs(gave ?? 0) + Math.abs(weight) / 1000;
    return synapses.length > MOST_AT_ONCE ? synapses.toSorted((a, b) => size(b) - size(a)).slice(0, MOST_AT_ONCE) : synapses;
  }

  // A chosen neuron's value, what each input gave it, and its weights onward.
  explain(chosen) {
    const { synapses, note, exact } = this.network, fewer = !chosen && this.shown.length < synapses.length;
    const key = "Green excites, red inhibits, and dashed is delayed. Click a neuron for its links.";
    const share = fewer ? `Of ${format(synapses.length)} links, the ${MOST_AT_ONCE} that carried most are drawn.` : "";
    this.footnote.textContent = [note, share, key].filter(Boolean).join(" ");
    this.caption.hidden = !chosen;
    if (!chosen) return;
    const named = (index) => `${this.neurons[index].lobe.name}.${this.neurons[index].name}`;
    const inputs = this.shown.filter(([, to]) => to === this.chosen), outputs = this.shown.filter(([from]) => from === this.chosen);
    const active = inputs.filter(([, , , , gave]) => gave !== 0).toSorted((a, b) => Math.abs(b[4] ?? 0) - Math.abs(a[4] ?? 0));
    const idle = inputs.length - active.length, top = this.caption.scrollTop;
    const list = (id, title, entries, last = "") => element("small", { id }, element("em", {}, title), ...entries.map(([index, value]) => (
      element("span", { className: value < 0 ? "less" : "" }, `${named(index)} ${value > 0 ? "+" : ""}${format(value)}`)
    )), last);
    const gave = active.map(([from, , , , given]) => [from, given]);
    this.caption.replaceChildren(
      `${named(this.chosen)} = `,
      element("b", { id: "activation" }, String(chosen.lobe.activations[chosen.index])),
      inputs.length ? list("inputs", exact ? "Its inputs gave" : "By its present weights, its inputs gave", gave, idle ? `${idle} gave 0` : "") : "",
      outputs.length ? list("outputs", "Weights onward", outputs.map(([, to, weight]) => [to, weight])) : "",
    );
    this.caption.scrollTop = top;
  }

  // The four points of a synapse's curve. One that runs sideways or backwards bows outwards.
  curve([from, to]) {
    const a = this.neurons[from], b = this.neurons[to], run = b.x - a.x;
    if (a === b) return [a, { x: a.x - 30, y: a.y - 26 }, { x: a.x + 30, y: a.y - 26 }, a];
    if (run > 40) return [a, { x: a.x + run * 0.45, y: a.y }, { x: b.x - run * 0.45, y: b.y }, b];
    if (run < -40) return [a, { x: a.x + run / 3, y: a.y + 46 }, { x: b.x - run / 3, y: b.y + 46 }, b];
    const bow = (b.y > a.y ? 1 : -1) * (16 + Math.abs(b.y - a.y) * 0.25);
    return [a, { x: a.x + bow, y: a.y }, { x: b.x + bow, y: b.y }, b];
  }

  drawSynapse(context, synapse, peak, singledOut) {
    const [a, c1, c2, b] = this.curve(synapse), [, , weight, delayed] = synapse;
    const strength = Math.abs(weight) / peak;
    // A synapse lights up with what it carries.
    const carried = singledOut ? 1 : Math.min(Math.abs(a.lobe.activations[a.index]), 1);
    context.globalAlpha = (0.16 + 0.2 * strength) * (1 + 1.6 * carried);
    context.strokeStyle = weight < 0 ? NEGATIVE : POSITIVE;
    context.lineWidth = 0.6 + 2.6 * strength ** 1.5;
    context.setLineDash(delayed ? [4, 4] : []);
    context.beginPath();
    context.moveTo(a.x, a.y);
    context.bezierCurveTo(c1.x, c1.y, c2.x, c2.y, b.x, b.y);
    context.stroke();
  }

  drawNeuron(context, { lobe, name, index, x, y, radius, side }, chosen) {
    const value = lobe.activations[index], level = Math.sqrt(Math.abs(value) / lobe.peak);
    const acted = lobe.taken === index;
    context.beginPath();
    context.arc(x, y, radius * (0.8 + 0.25 * level), 0, 2 * Math.PI);
    context.fillStyle = value < 0 ? PAGE : mix(QUIET, lobe.colour, level);
    Object.assign(context, { shadowColor: lobe.colour, shadowBlur: side && value > 0 ? 14 * level * level : 0 });
    context.fill();
    context.shadowBlur = 0;
    if (chosen || acted || value < 0) { // A negative activation is a ring.
      context.strokeStyle = chosen || acted ? "#ffffff" : mix(QUIET, lobe.colour, level);
      context.lineWidth = chosen ? 3 : 2;
      context.stroke();
    }
    if (!side) return;
    const place = { x: x + side * (radius + 7), y }, colour = mix("#8b968e", "#ffffff", acted ? 1 : level * level);
    label(context, name, place, side < 0 ? "right" : "left", colour, acted ? "700 12px" : "12px");
  }
}

function label(context, text, { x, y }, textAlign, fillStyle, font = "11px") {
  Object.assign(context, { textAlign, fillStyle, strokeStyle: PAGE, lineWidth: 4, lineJoin: "round" });
  context.font = `${font} Inter, system-ui, sans-serif`;
  context.strokeText(text, x, y, 112);
  context.fillText(text, x, y, 112);
}
