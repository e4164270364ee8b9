// The page that replays frames stored inside itself.

import { showCharts } from "./charts.js";
import { $ } from "./dom.js";
import { decode } from "./frames.js";
import { listenForKeys } from "./keys.js";
import { Scale, tint } from "./scales.js";
import { Scenery } from "./scenery.js";

const { frames, charts } = JSON.parse($("recording").textContent);
const scenery = new Scenery(false), scrub = $("scrub");
let playing = true;

async function go(index) {
  scrub.value = index;
  const packed = Uint8Array.from(atob(frames[index]), (letter) => letter.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const frame = decode(await new Response(stream).arrayBuffer());
  if (index !== scrub.valueAsNumber) return;
  tint(frame, new Scale());
  scenery.show(frame);
  showCharts(charts, frame.tick);
}

function play(on) {
  playing = on;
  $("pause").textContent = on ? "Pause" : "Play";
}

function advance() {
  if (scrub.valueAsNumber < frames.length - 1) go(scrub.valueAsNumber + 1);
  else play(false);
}

scrub.max = frames.length - 1;
scrub.oninput = () => { play(false); go(scrub.valueAsNumber); };
$("step").onclick = () => { play(false); advance(); };
$("pause").onclick = () => {
  if (!playing && scrub.valueAsNumber === frames.length - 1) go(0);
  play(!playing);
};
scenery.stage.onClick = (x, y) => scenery.stage.select(scenery.stage.creatureAt(x, y));
listenForKeys();
go(0);
setInterval(() => playing && advance(), 100);
