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
    $("fit").onclick = () => this.stage.fit();
  }

  show(frame, note = "") {
    this.stage.show(frame);
    setText($("title"), frame.title);
    setText($("tick"), format(frame.tick));
    setText($("clock-note"), `seed ${frame.seed}${note}`);
    this.showLegend(frame);
    const creatures = frame.groups.filter((group) => group.ids);
    let message = "";
    if (frame.error) message = `The run has failed. ${frame.error}`;
    else if (frame.stopped) message = `Extinct at tick ${format(frame.tick)}.`;
    else if (creatures.length && creatures.every((group) => !group.count)) message = "This replica is extinct.";
    this.announce(message);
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
    for (const button of $("legend").children) button.setAttribute("aria-pressed", button.tool === tool);
  }

  showLegend({ groups, fields }) {
    const key = JSON.stringify([...groups, ...fields].map(({ name }) => name));
    if (key !== this.legendKey) {
      this.legendKey = key;
      this.counts = groups.map(() => element("small"));
      const chips = [
        ...groups.map((group, index) => this.chip(group, group.ids ? null : group.name, this.counts[index])),
        ...fields.map((field) => this.chip({ ...field, shape: "square" }, null)),
      ];
      if (this.editable) chips.push(this.chip({ name: "Remove" }, ERASER));
      $("legend").replaceChildren(...chips);
    }
    groups.forEach((group, index) => setText(this.counts[index], format(group.count)));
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
