// The world on a canvas, with zoom, pan and picking.

import { element, prepare, rgb } from "./dom.js";
import { Scale } from "./scales.js";
import { sprite, TURNS } from "./sprites.js";

const MARGIN = 14, MOST_PIXELS_A_CELL = 160, LEAST_FOR_SPRITES = 4;

export class Stage {
  frame = null;
  selected = null;
  zoom = 1;
  centre = null;
  field = undefined; // The name of the one on show, or null.
  scales = new Map();
  touches = new Map();
  onClick = () => {};
  onHover = () => {};
  onZoom = () => {};

  constructor(canvas) {
    this.canvas = canvas;
    this.buffer = element("canvas");
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => this.release(event));
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.onHover(null));
  }

  show(frame) {
    if (frame.run !== this.frame?.run) this.scales.clear();
    for (const { name, low, high } of frame.fields) this.scales.set(name, (this.scales.get(name) ?? new Scale()).include(low, high));
    if (this.field === undefined) this.field = frame.fields[0]?.name;
    this.frame = frame;
    this.centre ??= frame.size.map((side) => side / 2);
    const followed = this.zoom > 1 && this.find(this.selected);
    if (followed && this.following) {
      const [x, y] = this.toScreen(...followed);
      const { clientWidth: width, clientHeight: height } = this.canvas;
      if (Math.abs(x / width - 0.5) > 0.4 || Math.abs(y / height - 0.5) > 0.4) this.centre = followed;
    }
    this.draw();
  }

  select(id) {
    this.selected = id;
    this.following = true;
    this.draw();
  }

  fit() {
    this.zoom = 1;
    this.centre = this.frame.size.map((side) => side / 2);
    this.onZoom(false);
    this.draw();
  }

  get scale() {
    const [width, height] = this.frame.size, { clientWidth, clientHeight } = this.canvas;
    return this.zoom * Math.max(Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height), 1e-3);
  }

  toScreen(x, y) {
    const { scale, canvas, centre } = this;
    return [(x - centre[0]) * scale + canvas.clientWidth / 2, (y - centre[1]) * scale + canvas.clientHeight / 2];
  }

  toWorld(x, y) {
    const [left, top] = this.toScreen(0, 0);
    return [(x - left) / this.scale, (y - top) / this.scale];
  }

  find(id) {
    if (id === null) return null;
    for (const { ids, x, y } of this.frame.groups) {
      const index = ids ? ids.indexOf(id) : -1;
      if (index >= 0) return [x[index], y[index]];
    }
    return null;
  }

  // The creatures on one spot, from the one that is drawn on top.
  stack([pointX, pointY]) {
    const here = ({ ids, x, y }) => [...(ids ?? [])].filter((_, index) => Math.hypot(x[index] - pointX, y[index] - pointY) < 0.3);
    return this.frame.groups.flatMap(here).reverse();
  }

  beside(id) {
    const point = this.find(id);
    return point ? this.stack(point).filter((other) => other !== id) : [];
  }

  // The nearest creature, within a reach that forgives a click on one that has just moved.
  // Another click on a shared spot gives the next one down.
  creatureAt(pointX, pointY) {
    let best = null, reach = Math.max(1.3, 10 / this.scale);
    for (const { ids, x, y } of this.frame.groups) {
      for (let index = 0; ids && index < ids.length; index++) {
        const gap = Math.hypot(x[index] - pointX, y[index] - pointY);
        if (gap <= reach) [best, reach] = [{ id: ids[index], point: [x[index], y[index]] }, gap];
      }
    }
    const stack = best ? this.stack(best.point) : [];
    return stack.includes(this.selected) ? stack[(stack.indexOf(this.selected) + 1) % stack.length] : best?.id ?? null;
  }

  wheel(event) {
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), [event.offsetX, event.offsetY]);
  }

  // The point of the screen `about` stays where it is.
  zoomBy(factor, about = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2]) {
    if (!this.frame) return;
    const before = this.toWorld(...about), most = Math.max((MOST_PIXELS_A_CELL * this.zoom) / this.scale, 1);
    this.zoom = Math.min(this.zoom * factor, most);
    if (this.zoom <= 1) return this.fit();
    const after = this.toWorld(...about);
    this.moveBy(before[0] - after[0], before[1] - after[1]);
  }

  press({ button, pointerId, offsetX, offsetY }) {
    if (!this.frame || button) return;
    this.canvas.setPointerCapture(pointerId);
    this.touches.set(pointerId, [offsetX, offsetY]);
    this.dragged = this.touches.size > 1;
    this.onHover(this.toWorld(offsetX, offsetY));
  }

  // One pointer pans, and two pinch.
  move({ pointerId, offsetX, offsetY }) {
    const last = this.touches.get(pointerId), now = [offsetX, offsetY];
    if (!last) return this.frame && this.onHover(this.toWorld(...now));
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.dragged ||= apart(last, now) > 4;
    if (!this.dragged) return;
    this.following = false;
    const other = [...this.touches.values()].find((point) => point !== last);
    if (other) this.zoomBy(apart(now, other) / (apart(last, other) || 1), other);
    else this.moveBy((last[0] - now[0]) / this.scale, (last[1] - now[1]) / this.scale);
    this.touches.set(pointerId, now);
  }

  release({ type, pointerId, offsetX, offsetY }) {
    if (this.touches.delete(pointerId) && !this.dragged && type === "pointerup") this.onClick(...this.toWorld(offsetX, offsetY));
  }

  moveBy(...steps) {
    this.centre = this.centre.map((at, axis) => Math.min(Math.max(at + steps[axis], 0), this.frame.size[axis]));
    this.onZoom(true);
    this.draw();
  }

  draw() {
    if (!this.frame) return;
    const { context, width, height } = prepare(this.canvas), { frame, scale } = this;
    const [left, top] = this.toScreen(0, 0), box = [left, top, frame.size[0] * scale, frame.size[1] * scale];
    context.fillStyle = frame.ground;
    context.fillRect(...box);
    for (const field of frame.fields) if (field.name === this.field) this.drawField(context, field, box);
    const isGraph = frame.lines.some(({ name }) => name === "links");
    if (frame.cells && !isGraph && scale >= 12) this.drawGrid(context, box, width, height);
    this.drawPanels(context, box);
    for (const lines of frame.lines) this.drawLines(context, lines, box);
    if (scale * devicePixelRatio < LEAST_FOR_SPRITES) this.drawDots(context, box);
    else for (const group of [...frame.groups, ...this.selection()]) this.drawSprites(context, group, box, width, height);
    this.drawLabels(context);
    const chosen = this.find(this.selected);
    if (chosen) {
      context.beginPath();
      context.arc(...this.toScreen(...chosen), Math.max(scale * 0.8, 9), 0, 2 * Math.PI);
      for (const [lineWidth, strokeStyle] of [[7, "#ffffff28"], [2, "#ffffff"]]) {
        Object.assign(context, { lineWidth, strokeStyle }).stroke();
      }
    }
  }

  // The selected creature as a group of its own, to be drawn over any that share its cell.
  selection() {
    return this.frame.groups.flatMap((group) => {
      const index = group.ids?.indexOf(this.selected) ?? -1, one = (values) => values?.slice(index, index + 1);
      return index < 0 ? [] : [{ ...group, x: one(group.x), y: one(group.y), angles: one(group.angles), colours: one(group.colours) }];
    });
  }

  // A world in pieces, such as layers: clears the gaps, and puts a title above each piece.
  drawPanels(context, [left, top, across, down]) {
    const panels = Object.entries(this.frame.panels), { scale } = this;
    if (!panels.length) return;
    const gaps = new Path2D();
    gaps.rect(left - 1, top - 1, across + 2, down + 2);
    for (const [, [x, y, width, height]] of panels) gaps.rect(...this.toScreen(x, y), width * scale, height * scale);
    context.save();
    context.globalCompositeOperation = "destination-out";
    context.fillStyle = "#000";
    context.fill(gaps, "evenodd");
    context.restore();
    Object.assign(context, { fillStyle: "#8b968e", font: "11px Inter, system-ui, sans-serif", textAlign: "right" });
    for (const [title, [x, y, width]] of panels) {
      const [right, above] = this.toScreen(x + width, y);
      context.fillText(title, right, above - 3);
    }
  }

  // The edges of a graph, with a dot for each node, or the borders of regions.
  drawLines(context, { name, colour, ends }, [left, top]) {
    const { scale } = this, lines = new Path2D(), dots = new Path2D(), radius = scale / 7;
    for (let index = 0; index < ends.length; index += 2) {
      const x = left + ends[index] * scale, y = top + ends[index + 1] * scale;
      lines[index % 4 ? "lineTo" : "moveTo"](x, y);
      if (name === "links" && radius >= 1) {
        dots.moveTo(x, y);
        dots.arc(x, y, radius, 0, 2 * Math.PI);
      }
    }
    Object.assign(context, { lineWidth: 1, strokeStyle: colour, fillStyle: colour }).stroke(lines);
    context.fill(dots);
  }

  // Each region's name, at its first cell.
  drawLabels(context) {
    Object.assign(context, { fillStyle: "#e8eeea", strokeStyle: "#000000b0", lineWidth: 3, lineJoin: "round" });
    Object.assign(context, { font: "12px Inter, system-ui, sans-serif", textAlign: "left" });
    for (const [name, [x, y]] of Object.entries(this.frame.labels)) {
      const [left, top] = this.toScreen(x - 0.5, y - 0.5);
      context.strokeText(name, left + 4, top + 14);
      context.fillText(name, left + 4, top + 14);
    }
  }

  drawGrid(context, [left, top, across, down], width, height) {
    const { scale } = this;
    context.fillStyle = "#ffffff09";
    for (let x = left + scale; x < Math.min(left + across - 1, width); x += scale) context.fillRect(x, top, 1, down);
    for (let y = top + scale; y < Math.min(top + down - 1, height); y += scale) context.fillRect(left, y, across, 1);
  }

  drawSprites(context, { shape, colour, colours, x, y, angles }, [left, top], width, height) {
    const ratio = devicePixelRatio, scale = this.scale * ratio;
    // Without cells to fill, things are drawn large enough to recognise.
    const size = Math.round(this.frame.cells ? scale : Math.max(scale, (angles ? 17 : 11) * ratio));
    const [x0, y0] = [left * ratio - size / 2, top * ratio - size / 2], pictures = [];
    context.save();
    context.resetTransform();
    for (let index = 0; index < x.length; index++) {
      const px = Math.round(x0 + x[index] * scale), py = Math.round(y0 + y[index] * scale);
      if (px < -size || py < -size || px > width * ratio || py > height * ratio) continue;
      const turn = angles ? Math.round((angles[index] * TURNS) / (2 * Math.PI)) & (TURNS - 1) : 0;
      context.drawImage(colours ? sprite(shape, colours[index], size, turn) : (pictures[turn] ??= sprite(shape, colour, size, turn)), px, py);
    }
    context.restore();
  }

  // From afar, each thing is one pixel of a small image.
  drawDots(context, box) {
    const density = Math.min(1, this.scale * devicePixelRatio);
    const [width, height] = this.frame.size.map((side) => Math.ceil(side * density));
    this.paint(context, width, height, box, (pixels) => {
      for (const { colour, colours, x, y } of this.frame.groups) {
        const value = packed(colour, 255);
        for (let index = 0; index < x.length; index++) {
          pixels[((y[index] * density) | 0) * width + ((x[index] * density) | 0)] = colours ? packed(colours[index], 255) : value;
        }
      }
    });
  }

  drawField(context, { name, shape: [height, width], at, colour }, box) {
    const base = packed(colour, 0), scale = this.scales.get(name);
    this.paint(context, width, height, box, (pixels) => {
      for (let index = 0; index < pixels.length; index++) pixels[index] = base | ((scale.share(at(index)) * 170) << 24);
    });
  }

  paint(context, width, height, box, fill) {
    const image = new ImageData(width, height);
    fill(new Uint32Array(image.data.buffer));
    Object.assign(this.buffer, { width, height }).getContext("2d").putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.buffer, ...box);
  }
}

function packed(colour, alpha) {
  const [red, green, blue] = rgb(colour);
  return (alpha << 24) | (blue << 16) | (green << 8) | red;
}
