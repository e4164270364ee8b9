// What the live page and the replay share around the stage: clock, legend and messages.

import { $, element, format, setText } from "./dom.js";
import { sprite } from "./sprites.js";
import { Stage } from "./stage.js";

export const ERASER = Symbol("eraser");

export class Scenery {
  tool = null;
  stage = new Stage($("stage"));

  constructor(editable) {
    this.editable = editable;
    this.stage.onZoom = (moved) => { $("fit").hidden = !moved; };
    this.stage.onHover = (point) => this.read(point);
    $("fit").onclick = () => this.stage.fit();
    $("zoom-in").onclick = () => this.stage.zoomBy(1.6);
    $("zoom-out").onclick = () => this.stage.zoomBy(1 / 1.6);
  }

  show(frame) {
    this.stage.show(frame);
    this.read(this.point);
    setText($("title"), frame.title);
    setText($("tick"), format(frame.tick));
    setText($("clock-note"), `seed ${frame.seed}`);
    this.showLegend(frame);
    const creatures = frame.groups.filter((group) => group.ids);
    let message = "";
    if (frame.error) message = `The run has failed. ${frame.error}`;
    else if (frame.stopped) message = `Extinct at tick ${format(frame.tick)}.`;
    else if (creatures.length && creatures.every((group) => !group.count)) message = "This replica is extinct.";
    this.announce(message);
  }

  // The fields' values in the cell under the pointer.
  read(point) {
    this.point = point;
    const { fields, size } = this.stage.frame ?? { fields: [] };
    $("readout").hidden = !fields.length || !point?.every((at, axis) => at >= 0 && at < size[axis]);
    if ($("readout").hidden) return;
    const value = ({ at, shape: [height, width] }) => at(Math.floor((point[1] * height) / size[1]) * width + Math.floor((point[0] * width) / size[0]));
    setText($("readout"), fields.map((field) => `${field.name} ${format(value(field))}`).join(", "));
  }

  announce(message) {
    setText($("banner"), message);
    $("banner").hidden = !message;
  }

  toast(message) {
    Object.assign($("toast"), { textContent: message, hidden: false });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => { $("toast").hidden = true; }, 4000);
  }

  pick(tool) {
    this.tool = tool;
    $("stage").classList.toggle("placing", tool !== null);
    for (const button of $("legend").children) if (button.tool) button.setAttribute("aria-pressed", button.tool === tool);
  }

  showLegend({ groups, fields }) {
    const key = JSON.stringify([...groups, ...fields].map(({ name }) => name));
    if (key !== this.legendKey) {
      this.legendKey = key;
      this.counts = groups.map(() => element("small"));
      this.fieldChips = fields.map((field) => this.fieldChip(field));
      const chips = [
        ...groups.map((group, index) => this.chip(group, group.ids ? null : group.name, this.counts[index])),
        ...this.fieldChips,
      ];
      if (this.editable) chips.push(this.chip({ name: "Remove" }, ERASER));
      $("legend").replaceChildren(...chips);
    }
    groups.forEach((group, index) => setText(this.counts[index], format(group.count)));
    fields.forEach(({ name }, index) => {
      const { low, high } = this.stage.scales.get(name), chip = this.fieldChips[index];
      chip.setAttribute("aria-pressed", name === this.stage.field);
      setText(chip.lastChild, `${format(low)} to ${format(high)}`);
    });
  }

  // One field is shown at a time, so that a shade means one thing.
  fieldChip({ name, colour }) {
    const ramp = element("i", { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${colour}00, ${colour})`;
    const onclick = () => {
      this.stage.field = this.stage.field === name ? null : name;
      this.show(this.stage.frame);
    };
    return element("button", { onclick, title: `Show or hide ${name}` }, ramp, name, element("small"));
  }

  chip({ name, shape, colour }, tool, count = "") {
    const button = element("button", { disabled: !this.editable || tool === null }, name, count);
    if (shape) {
      const icon = element("canvas", { width: 40, height: 40 });
      icon.getContext("2d").drawImage(sprite(shape, colour, 40), 0, 0);
      button.prepend(icon);
    }
    if (!button.disabled) {
      button.tool = tool;
      button.title = tool === ERASER ? "Click objects to remove them" : `Click the world to place ${name}`;
      button.onclick = () => this.pick(this.tool === tool ? null : tool);
    }
    return button;
  }
}
