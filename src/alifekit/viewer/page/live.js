// The live page. It asks for a frame only when it has drawn the last, so it cannot fall behind.

import { showCharts } from "./charts.js";
import { $, element, format, setText } from "./dom.js";
import { decode } from "./frames.js";
import { Inspector } from "./inspector.js";
import { ERASER, Scenery } from "./scenery.js";

const SPEEDS = [1, 2, 5, 10, 20, 50, 100, 300, 1000, null];
// Every frame costs the simulation some time, so a large world is shown less often.
const LEAST_GAP = 22, BYTES_A_MILLISECOND = 8000;

export const scenery = new Scenery(true);
export const inspector = new Inspector(select);
const { stage } = scenery;
let frame = null, replica = 0, have = "", bytes = 0, pace = { time: 0, tick: 0, note: "" };

const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

async function ask(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw Object.assign(new Error(await response.text()), { answered: true });
  return response;
}

function send(order) {
  return ask("command", { method: "POST", body: JSON.stringify(order) }).catch((error) => scenery.toast(error.message));
}

async function download(what, name) {
  try {
    const query = what === "world" ? "" : `?id=${stage.selected}`;
    const href = URL.createObjectURL(await (await ask(`file/${what}${query}`)).blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10_000);
  } catch (error) {
    scenery.toast(error.message);
  }
}

function select(id) {
  stage.select(id);
  have = "";
  if (id === null) inspector.clear();
}

function show(next) {
  if (frame && next.run !== frame.run) {
    select(null);
    next.creature = null;
  }
  frame = next;
  const now = performance.now();
  if (frame.paused || frame.tick < pace.tick) pace = { time: now, tick: frame.tick, note: "" };
  else if (now - pace.time > 1000) {
    const rate = Math.round((1000 * (frame.tick - pace.tick)) / (now - pace.time));
    pace = { time: now, tick: frame.tick, note: pace.time ? `\n${format(rate)} ticks/s` : "" };
  }
  scenery.show(frame, pace.note);
  if (frame.creature && frame.creature.id === stage.selected) inspector.show(frame.creature, frame.tick);
  setText($("pause"), frame.paused ? "Play" : "Pause");
  setText($("speed-text"), frame.speed ? `${format(frame.speed)} ticks/s` : "flat out");
  if (!$("speed").matches(":active")) $("speed").value = SPEEDS.findIndex((speed) => !speed || speed >= (frame.speed ?? Infinity));
  $("replica-group").hidden = frame.replicas < 2;
  $("replica").max = frame.replicas - 1;
  $("restart").disabled = $("seed").disabled = !frame.restartable;
  $("restart").title = frame.restartable ? "" : "Only a world built by a scenario can be restarted";
}

async function pullFrame() {
  const id = stage.selected, from = replica, query = new URLSearchParams({ replica, have });
  if (id !== null) query.set("id", id);
  if (id !== inspector.id) query.set("genome", "");
  const response = await ask(`frame?${query}`);
  if (response.status === 204) return;
  const buffer = await response.arrayBuffer(), next = decode(buffer);
  bytes = next.paused ? 0 : buffer.byteLength;
  if (id !== stage.selected || from !== replica) return;
  have = next.version;
  show(next);
}

async function pullCharts() {
  showCharts(await (await ask(`charts?replica=${replica}`)).json());
}

// Animation frames stop in a hidden tab, and so does the asking.
async function repeat(pull, gap) {
  for (;;) {
    const start = performance.now();
    try {
      await pull();
    } catch (error) {
      scenery.announce(error.answered ? error.message : "The viewer has been closed.");
      have = "";
      await sleep(2000);
    }
    await sleep(gap() - (performance.now() - start));
    if (document.hidden) await new Promise(requestAnimationFrame);
  }
}

stage.onClick = (x, y) => {
  if (scenery.tool === null) return select(stage.creatureAt(x, y));
  if (x < 0 || y < 0 || x > frame.size[0] || y > frame.size[1]) return;
  send(scenery.tool === ERASER ? { do: "remove", x, y, replica } : { do: "place", kind: scenery.tool, x, y, replica });
};
$("pause").onclick = () => send({ do: "pause", paused: !frame.paused });
$("step").onclick = () => send({ do: "step" });
$("speed").oninput = () => send({ do: "speed", speed: SPEEDS[$("speed").value] });
$("restart").onclick = () => send({ do: "restart", seed: $("seed").value });
$("seed").onkeydown = (event) => { if (event.key === "Enter") $("restart").click(); };
$("replica").onchange = () => {
  replica = Math.min(Math.max(Math.trunc($("replica").valueAsNumber) || 0, 0), frame.replicas - 1);
  $("replica").value = replica;
  select(null);
};
$("save-world").onclick = () => download("world", `${frame.title}-tick-${frame.tick}.alife`);
$("save-brain").onclick = () => download("brain", `brain-${stage.selected}.json`);
$("save-genome").onclick = () => download("genome", `genome-${stage.selected}.json`);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") return scenery.tool === null ? select(null) : scenery.pick(null);
  const button = { " ": "pause", ArrowRight: "step" }[event.key];
  if (!button || event.target.matches(event.key === " " ? "input, button" : "input")) return;
  event.preventDefault();
  $(button).click();
});

repeat(pullFrame, () => Math.max(LEAST_GAP, bytes / BYTES_A_MILLISECOND));
repeat(pullCharts, () => 400);
