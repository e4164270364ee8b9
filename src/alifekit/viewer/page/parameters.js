// The form that changes a parameter while the world runs, and the log of changes.

import { $, element, format, setText } from "./dom.js";

export class Parameters {
  known = [];

  constructor(send, reload) {
    $("parameter").onchange = () => this.explain();
    $("setting").onsubmit = async (event) => {
      event.preventDefault();
      document.activeElement.blur();
      if (await send({ do: "set", path: $("parameter").value, value: $("value").value })) reload();
    };
    this.reload = reload;
  }

  offer(known) {
    const chosen = $("parameter").value;
    this.known = known;
    $("parameter").replaceChildren(...known.map(({ path }) => element("option", {}, path)));
    if (known.some(({ path }) => path === chosen)) $("parameter").value = chosen;
    $("setting").hidden = !known.length;
    if (document.activeElement !== $("value")) this.explain();
  }

  explain() {
    const found = this.known.find(({ path }) => path === $("parameter").value);
    if (!found) return;
    $("value").value = found.value ?? "none";
    $("value").title = `It takes ${found.accepts}.`;
    setText($("parameter-help"), found.help);
  }

  // A process or a script may have changed one too.
  showLog(changes) {
    const text = changes.slice(-3).map(([tick, path, value]) => `${path} = ${value ?? "none"} at tick ${format(tick)}`).join("; ");
    if (text === $("changes").textContent) return;
    setText($("changes"), text);
    if (document.activeElement !== $("parameter")) this.reload();
  }
}
