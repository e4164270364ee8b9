// The shapes of things, each drawn in a square from -1 to 1.

import { element, mix } from "./dom.js";

export const TURNS = 32;
const light = (colour, share) => mix(colour, "#ffffff", share);
const dark = (colour, share) => mix(colour, "#000000", share);

function fill(context, style, path) {
  context.fillStyle = style;
  context.fill(new Path2D(path));
}

function disc(context, style, x, y, radius, squash = 1) {
  context.fillStyle = style;
  context.beginPath();
  context.ellipse(x, y, radius, radius * squash, 0, 0, 2 * Math.PI);
  context.fill();
}

function sphere(context, colour, radius) {
  const shine = context.createRadialGradient(-radius / 3, -radius / 2.5, 0, 0, 0, radius);
  shine.addColorStop(0, light(colour, 0.45));
  shine.addColorStop(0.55, colour);
  shine.addColorStop(1, dark(colour, 0.25));
  disc(context, "#00000055", 0.06, radius * 0.85, radius * 0.9, 0.32);
  disc(context, shine, 0, 0, radius);
}

const SHAPES = {
  disc: (context, colour) => sphere(context, colour, 0.58),
  ball(context, colour) {
    sphere(context, colour, 0.68);
    fill(context, "#fff4ea", "M-.66 .16Q0 .1 .4 -.55L.57 -.37Q.12 .34 -.55 .4Z");
  },
  tuft(context, colour) {
    disc(context, "#00000040", 0, 0.74, 0.6, 0.25);
    fill(context, dark(colour, 0.25), "M-.35 .78Q-.5 .2 -.9 -.1Q-.25 .05 -.05 .78ZM.05 .78Q.3 0 .9 -.15Q.5 .25 .38 .78Z");
    fill(context, colour, "M-.28 .78Q-.28 0 -.55 -.62Q0 -.1 .03 .78ZM0 .78Q.08 -.15 .58 -.6Q.3 0 .3 .78Z");
    fill(context, light(colour, 0.25), "M-.15 .78Q-.2 -.2 .05 -.9Q.16 -.1 .16 .78Z");
  },
  rock(context, colour) {
    disc(context, "#00000055", 0.05, 0.6, 0.88, 0.27);
    fill(context, dark(colour, 0.3), "M-.82 .3L-.55 -.4L-.05 -.68L.55 -.45L.84 .2L.62 .66L-.55 .68Z");
    fill(context, colour, "M-.82 .3L-.55 -.4L-.05 -.68L.55 -.45L.3 .15L-.55 .68Z");
    fill(context, light(colour, 0.25), "M-.55 -.4L-.05 -.68L.55 -.45L.3 .15L-.25 -.05Z");
  },
  square(context, colour) {
    fill(context, dark(colour, 0.3), "M-.78 -.78H.78V.78H-.78Z");
    fill(context, colour, "M-.78 -.78H.78V.5H-.78Z");
  },
  diamond(context, colour) {
    fill(context, colour, "M0 -.85L.7 0L0 .85L-.7 0Z");
    fill(context, light(colour, 0.35), "M0 -.85L0 .85L-.7 0Z");
  },
  creature(context, colour) { // It faces along the x axis.
    fill(context, dark(colour, 0.45), "M.98 0Q.5 .8 -.2 .76A.76 .76 0 0 1 -.2 -.76Q.5 -.8 .98 0Z");
    fill(context, colour, "M.88 0Q.45 .69 -.2 .66A.66 .66 0 0 1 -.2 -.66Q.45 -.69 .88 0Z");
    fill(context, dark(colour, 0.18), "M-.5 -.4Q-.72 0 -.5 .4Q-.5 0 -.5 -.4ZM-.22 -.45Q-.52 0 -.22 .45Q-.28 0 -.22 -.45Z");
    for (const side of [-0.27, 0.27]) {
      disc(context, "#ffffff", 0.28, side, 0.2);
      disc(context, "#1a1612", 0.35, side, 0.12);
    }
  },
};

const cache = new Map();

// A canvas of `size` pixels with the shape on it, turned by `turn` of TURNS.
export function sprite(shape, colour, size, turn = 0) {
  const key = `${shape} ${colour} ${size} ${turn}`;
  if (!cache.has(key)) {
    if (cache.size > 2000) cache.clear();
    const canvas = element("canvas", { width: size, height: size });
    const context = canvas.getContext("2d");
    context.setTransform(size / 2, 0, 0, size / 2, size / 2, size / 2);
    context.rotate((turn * 2 * Math.PI) / TURNS);
    (SHAPES[shape] ?? SHAPES.disc)(context, colour);
    cache.set(key, canvas);
  }
  return cache.get(key);
}
