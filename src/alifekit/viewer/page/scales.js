// From values to colours, on scales that hold still while the world runs.

import { rgb } from "./dom.js";

const RAMP = ["#4c5bd4", "#3fa7d6", "#5fd0a0", "#c9e05a", "#ffd23f", "#ff7043"], STEPS = 20;
const CLASSES = ["#ffd166", "#63d3ff", "#ff7a90", "#7fe0a0", "#b79bff", "#ffa04d", "#f2f2f2", "#3d8bff", "#d4e157", "#e26fe0", "#2bb3a3", "#b5835a"];
const NONE = "#59615c";

const hex = (parts) => `#${parts.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;

function ramp(share) {
  const at = share * (RAMP.length - 1), index = Math.min(Math.floor(at), RAMP.length - 2), next = rgb(RAMP[index + 1]);
  return hex(rgb(RAMP[index]).map((part, channel) => part + (next[channel] - part) * (at - index)));
}

const SHADES = Array.from({ length: STEPS + 1 }, (_, step) => ramp(step / STEPS));
export const GRADIENT = `linear-gradient(to right, ${RAMP})`;

// After the first dozen, the same hues come round darker.
export function classColour(number) {
  const lap = Math.floor(number / CLASSES.length) % 3;
  return hex(rgb(CLASSES[number % CLASSES.length]).map((part) => part * (1 - 0.22 * lap)));
}

// A range with round ends, which only ever widens.
export class Scale {
  low = Infinity;
  high = -Infinity;

  include(low, high) {
    if (!(low < this.low || high > this.high)) return this;
    [low, high] = [Math.min(low, this.low), Math.max(high, this.high)];
    const unit = 10 ** Math.floor(Math.log10(high - low || Math.abs(high) || 1)) / 2;
    [this.low, this.high] = [Math.floor(low / unit + 1e-4) * unit, Math.ceil(high / unit - 1e-4) * unit];
    return this;
  }

  share(value) {
    return this.high > this.low ? Math.min(Math.max((value - this.low) / (this.high - this.low), 0), 1) : 0;
  }
}

// Gives the creatures of a frame their `colours`, by the values that it carries.
export function tint(frame, scale) {
  for (const group of frame.groups.filter(({ values }) => values)) {
    if (!frame.tint.classes) for (const value of group.values) if (!Number.isNaN(value)) scale.include(value, value);
  }
  const colour = frame.tint?.classes ? classColour : (value) => SHADES[Math.round(STEPS * scale.share(value))];
  for (const group of frame.groups.filter(({ values }) => values)) {
    group.colours = Array.from(group.values, (value) => (Number.isNaN(value) ? NONE : colour(value)));
  }
}
