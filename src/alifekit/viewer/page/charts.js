// A small chart for each measure.

import { $, element, format, prepare, setText } from "./dom.js";

const boxes = new Map();

// Draws each measure over time, and gives its value at the tick `now`.
export function showCharts({ ticks, measures, meanings = {} }, now = Infinity, box = $("charts")) {
  const figures = boxes.get(box) ?? boxes.set(box, new Map()).get(box);
  const names = Object.keys(measures).filter((name) => measures[name].some((value) => value !== null));
  if (JSON.stringify(names) !== JSON.stringify([...figures.keys()])) {
    figures.clear();
    for (const name of names) {
      const caption = element("figcaption", { title: meanings[name] ? `${name}: ${meanings[name]}` : name }, name.replaceAll("_", " "));
      figures.set(name, element("figure", {}, caption, element("b"), element("canvas")));
    }
    box.replaceChildren(...figures.values());
    countHidden();
  }
  const last = Math.max(ticks.findLastIndex((tick) => tick <= now), 0);
  for (const [name, figure] of figures) {
    setText(figure.children[1], format(measures[name][last]));
    draw(figure.children[2], ticks, measures[name], last);
  }
}

// The box shows two rows of charts, and a button says how many more there are.
new ResizeObserver(() => countHidden()).observe($("charts"));
$("more").onclick = () => $("charts").classList.toggle("all");

function countHidden() {
  const box = $("charts"), all = box.classList.contains("all");
  const hidden = [...box.children].filter((figure) => figure.offsetTop - box.offsetTop > box.clientHeight - 20).length;
  $("more").hidden = !all && !hidden;
  setText($("more"), all ? "Fewer charts" : `${hidden} more chart${hidden > 1 ? "s" : ""}`);
}

function draw(canvas, ticks, values, last) {
  const { context, width, height } = prepare(canvas), known = values.filter((value) => value !== null);
  const low = Math.min(0, ...known), high = Math.max(0, ...known), span = ticks.at(-1) - ticks[0] || 1;
  const x = (index) => 1 + ((ticks[index] - ticks[0]) / span) * (width - 5);
  const y = (value) => height - 3 - ((value - low) / (high - low || 1)) * (height - 7);
  canvas.title = `${format(low)} to ${format(high)}, over ticks ${format(ticks[0])} to ${format(ticks.at(-1))}`;
  const line = new Path2D(), area = new Path2D();
  values.forEach((value, index) => {
    if (value === null) return;
    const starts = index === 0 || values[index - 1] === null;
    if (starts) area.moveTo(x(index), y(0));
    line[starts ? "moveTo" : "lineTo"](x(index), y(value));
    area.lineTo(x(index), y(value));
    if ((values[index + 1] ?? null) === null) area.lineTo(x(index), y(0));
  });
  Object.assign(context, { fillStyle: "#8fd68a1e", strokeStyle: "#8fd68a", lineWidth: 1.4, lineJoin: "round" });
  context.fill(area);
  context.stroke(line);
  if (values[last] === null) return;
  context.fillStyle = "#e6ebe4";
  context.beginPath();
  context.arc(x(last), y(values[last]), 2.2, 0, 2 * Math.PI);
  context.fill();
}
