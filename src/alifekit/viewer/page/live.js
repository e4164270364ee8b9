// The live page. It asks for a frame only when it has drawn the last, so it cannot fall behind.

import { ask, askJson, embedded } from "./asking.js";
import { showCharts } from "./charts.js";
import { $, element, format, setText } from "./dom.js";
import { showFamily } from "./family.js";
import { decode } from "./frames.js";
import { Inspector } from "./inspector.js";
import { listenForKeys } from "./keys.js";
import { Pace } from "./pace.js";
import { Parameters } from "./parameters.js";
import { ERASER, Scenery } from "./scenery.js";
import { Spread } from "./spread.js";

const SPEEDS = [1, 2, 5, 10, 20, 50, 100, 300, 1000, null];
// Every frame costs the simulation some time, so a large world is shown less often.
const LEAST_GAP = embedded ? 80 : 22, BYTES_A_MILLISECOND = 8000;

export const scenery = new Scenery(true);
export const inspector = new Inspector(select);
const { stage } = scenery, pace = new Pace(), spread = new Spread(send), parameters = new Parameters(send, pullOptions);
let frame = null, replica = 0, have = "", bytes = 0;

const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const complain = (error) => scenery.toast(error.message);

// Gives whether it was carried out.
function send(order) {
  return ask("command", {}, order).then(() => true, complain);
}

async function download(what) {
  const { body, name } = await ask(`file/${what}`, { id: stage.selected });
  const href = URL.createObjectURL(new Blob([body]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function select(id) {
  stage.select(id);
  have = "";
  if (id === null) inspector.clear();
}

function show(next) {
  if (next.run !== frame?.run) {
    select(null);
    next.creature = null;
    pullOptions();
  }
  frame = next;
  pace.see(frame);
  spread.paint(frame);
  scenery.show(frame);
  const { creature } = frame;
  if (creature && creature.id === stage.selected) inspector.show(creature, frame.tick, stage.beside(creature.id));
  setText($("pause"), frame.paused ? "Play" : "Pause");
  setText($("speed-text"), frame.speed ? `${format(frame.speed)} ticks/s` : "flat out");
  if (!$("speed").matches(":active")) $("speed").value = SPEEDS.findIndex((speed) => !speed || speed >= (frame.speed ?? Infinity));
  $("replica-group").hidden = frame.replicas < 2;
  $("replica").max = frame.replicas - 1;
  if (document.activeElement !== $("replica")) $("replica").value = frame.replica;
  $("restart").disabled = $("seed").disabled = !frame.restartable;
  $("restart").title = frame.restartable ? "" : "Only a world built by a scenario can be restarted";
}

async function pullFrame() {
  const id = stage.selected, from = replica;
  const { status, body } = await ask("frame", { replica, have, id, genome: id === inspector.id ? null : "" });
  pace.hear();
  if (status === 204 || id !== stage.selected || from !== replica) return;
  const next = decode(body);
  bytes = next.paused ? 0 : body.byteLength;
  have = next.version;
  show(next);
}

async function pullCharts() {
  const id = stage.selected, charts = await askJson("charts", { replica, id });
  showCharts(charts);
  spread.show(charts.spread);
  parameters.showLog(charts.changes);
  if (id !== null && id === inspector.id) showFamily(charts.family, select);
}

function pullOptions() {
  askJson("options").then((options) => {
    spread.offer(options.colourings);
    parameters.offer(options.parameters);
  }, complain);
}

// Animation frames stop in a hidden tab, and so does the asking.
async function repeat(pull, gap) {
  for (;;) {
    const start = performance.now();
    try {
      await pull();
    } catch (error) {
      pace.closed = !error.status || error.status === 410;
      scenery.announce(error.status ? error.message : "The viewer has been closed.");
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
for (const box of [$("seed"), $("replica")]) {
  box.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    if (box === $("seed")) $("restart").click();
    box.blur();
  };
}
$("replica").onchange = () => {
  replica = Math.min(Math.max(Math.trunc($("replica").valueAsNumber) || 0, 0), frame.replicas - 1);
  $("replica").value = replica;
  select(null);
};
for (const what of ["world", "brain", "genome"]) $(`save-${what}`).onclick = () => download(what).catch(complain);
listenForKeys(() => (scenery.tool === null ? select(null) : scenery.pick(null)));

setInterval(() => setText($("pace"), pace.note), 200);
repeat(pullFrame, () => Math.max(LEAST_GAP, bytes / BYTES_A_MILLISECOND));
repeat(pullCharts, () => 400);
