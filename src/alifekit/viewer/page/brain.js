// One creature's network on a canvas: neurons by activation, synapses by weight and sign.

import { element, format, mix, prepare } from "./dom.js";
import { arrange } from "./layout.js";

const PALETTE = ["#63d3ff", "#ff8fb8", "#ffd166", "#b79bff", "#7fe0a0", "#ffa66b"];
const QUIET = "#3b423e", POSITIVE = "#6fc9b4", NEGATIVE = "#ff7a5c", PAGE = "#121513";

export class Brain {
  network = null;
  neurons = [];
  chosen = null;

  constructor(canvas, caption) {
    Object.assign(this, { canvas, caption });
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(canvas);
    document.addEventListener("click", (event) => {
      // Stepping must keep the neuron, or its value could not be followed tick by tick.
      if (event.target.closest("header")) return;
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
    const { lobes, synapses, note } = this.network;
    lobes.forEach((lobe, index) => {
      lobe.colour ??= PALETTE[index % PALETTE.length];
      lobe.peak = lobe.activations.reduce((peak, value) => Math.max(peak, Math.abs(value)), 1);
    });
    const { neurons, titles, height } = arrange(lobes, this.canvas.clientWidth);
    this.neurons = neurons;
    this.canvas.style.height = `${height}px`;
    const { context } = prepare(this.canvas), chosen = neurons[this.chosen];
    const peak = synapses.reduce((most, [, , weight]) => Math.max(most, Math.abs(weight)), 1e-9);
    this.shown = chosen ? synapses.filter(([from]) => from === this.chosen) : synapses;
    for (const synapse of this.shown) this.drawSynapse(context, synapse, peak, Boolean(chosen));
    context.globalAlpha = 1;
    context.setLineDash([]);
    context.textBaseline = "middle";
    lobes.forEach((lobe, index) => label(context, lobe.name, titles[index], "center", lobe.colour, "600 12px"));
    for (const neuron of neurons) this.drawNeuron(context, neuron, neuron === chosen);
    if (chosen) {
      const value = element("b", { id: "activation" }, String(chosen.lobe.activations[chosen.index]));
      const weights = this.shown.slice(0, 12).map(([, to, weight]) => {
        const { lobe, name } = neurons[to];
        return element("span", {}, `→ ${/^\d/.test(name) ? `${lobe.name}.` : ""}${name} ${format(weight)}`);
      });
      this.caption.replaceChildren(`${chosen.lobe.name}.${chosen.name} = `, value, element("small", {}, ...weights));
    } else {
      this.caption.textContent = note ?? "Green excites, red inhibits, and dashed is delayed.";
    }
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
