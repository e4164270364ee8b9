// The menu that colours creatures, and the chart of how that value has spread over time.

import { $, element, format, prepare, setText } from "./dom.js";
import { classColour, GRADIENT, Scale, tint } from "./scales.js";

const label = (key) => key.replace(/^(trait|allele):/, "").replaceAll("_", " ");

export class Spread {
  key = "";
  scale = new Scale();

  constructor(send) {
    $("colour").onchange = () => send({ do: "colour", key: $("colour").value });
  }

  offer(groups) {
    const options = Object.entries(groups).filter(([, keys]) => keys.length).map(([name, keys]) => (
      element("optgroup", { label: name }, ...keys.map((value) => element("option", { value }, label(value))))
    ));
    $("colour").replaceChildren(element("option", { value: "" }, "kind"), ...options);
    $("colour").value = this.key;
  }

  // Colours a frame's creatures, before it is drawn.
  paint(frame) {
    const key = frame.tint?.key ?? "";
    if (key !== this.key || frame.run !== this.run) {
      Object.assign(this, { key, run: frame.run, scale: new Scale() });
      $("colour").value = key;
      $("spread").hidden = true;
    }
    tint(frame, this.scale);
    $("ramp").hidden = !key || frame.tint.classes || this.scale.low > this.scale.high;
    $("ramp").children[1].style.background = GRADIENT;
    setText($("ramp").children[0], format(this.scale.low));
    setText($("ramp").children[2], format(this.scale.high));
  }

  show(spread) {
    $("spread").hidden = spread?.key !== this.key || !spread.ticks.length;
    if ($("spread").hidden) return;
    const { context, width, height } = prepare($("spread-chart")), { ticks, bands, quantiles } = spread;
    const xs = ticks.length > 1 ? ticks.map((tick) => (width * (tick - ticks[0])) / (ticks.at(-1) - ticks[0])) : [0, width];
    const band = (lows, highs, fillStyle) => {
      const y = (shares, index) => height - 1 - (height - 2) * shares[Math.min(index, shares.length - 1)];
      context.beginPath();
      xs.forEach((x, index) => context.lineTo(x, y(highs, index) - 0.5));
      xs.toReversed().forEach((x, back) => context.lineTo(x, y(lows, xs.length - 1 - back) + 0.5));
      Object.assign(context, { fillStyle }).fill();
    };
    const over = `${label(spread.key)}, ticks ${format(ticks[0])} to ${format(ticks.at(-1))}`;
    if (bands) {
      let floor = ticks.map(() => 0);
      for (const [, number, shares] of bands) {
        const top = floor.map((share, index) => share + shares[index]);
        band(floor, top, classColour(number));
        floor = top;
      }
      const keys = bands.filter(([, , shares]) => shares.at(-1)).toSorted((a, b) => b[2].at(-1) - a[2].at(-1)).map(swatch);
      $("spread-key").replaceChildren(element("span", {}, `Shares by ${over}`), ...keys);
      return;
    }
    const range = new Scale();
    for (const row of quantiles) range.include(row[0], row[6]);
    const at = (place) => quantiles.map((row) => range.share(row[place]));
    for (const [low, fill] of [[0, "#8fd68a1e"], [1, "#8fd68a30"], [2, "#8fd68a48"], [3, "#e6ebe4"]]) band(at(low), at(6 - low), fill);
    const now = `Median now ${format(quantiles.at(-1)[3])}. The bands hold 50%, 80% and all.`;
    $("spread-key").replaceChildren(`${over}, from ${format(range.low)} to ${format(range.high)}. ${now}`);
  }
}

function swatch([name, number, shares]) {
  const dot = element("i");
  dot.style.background = classColour(number);
  return element("span", {}, dot, `${name} ${Math.round(100 * shares.at(-1))}%`);
}
