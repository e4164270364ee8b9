// What the clock says under the tick: the speed, or why the world stands still.

import { format } from "./dom.js";

const SILENCE = 3000;

export class Pace {
  closed = false;
  heard = performance.now();
  since = { time: 0, tick: 0 };
  rate = null;

  hear() {
    Object.assign(this, { closed: false, heard: performance.now() });
  }

  see(frame) {
    const now = performance.now(), { time, tick } = this.since;
    if (frame.tick !== this.frame?.tick || this.frame.paused) this.moved = now;
    if (frame.paused || !time || frame.tick < tick || this.frame.paused) {
      Object.assign(this, { since: { time: now, tick: frame.tick }, rate: null });
    } else if (now - time > 1000) {
      Object.assign(this, { since: { time: now, tick: frame.tick }, rate: (1000 * (frame.tick - tick)) / (now - time) });
    }
    this.frame = frame;
  }

  get note() {
    const { frame } = this, now = performance.now();
    if (this.closed) return "closed";
    if (!frame) return "";
    if (now - this.heard > SILENCE) return `no answer for ${Math.round((now - this.heard) / 1000)} s`;
    if (frame.error) return "failed";
    if (frame.stopped) return frame.stopped;
    if (frame.paused) return "paused";
    const still = now - this.moved;
    if (still > SILENCE + 1000 / (frame.speed ?? Infinity)) return `no tick for ${Math.round(still / 1000)} s`;
    return this.rate === null ? "" : `${format(this.rate < 10 ? this.rate : Math.round(this.rate))} ticks/s`;
  }
}
