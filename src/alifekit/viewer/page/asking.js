// Requests to the world: over HTTP, or in a notebook through the page that holds this one.

export const embedded = document.body.classList.contains("embedded");
const waiting = new Map();
let count = 0;

if (embedded) {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  });
}

function overChannel(path, query, body) {
  parent.postMessage({ id: ++count, path, query, body }, "*");
  return new Promise((done) => waiting.set(count, done));
}

async function overHttp(path, query, body) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, body && { method: "POST", body });
  const name = decodeURIComponent(response.headers.get("File-Name") ?? "");
  return { status: response.status, name, body: await response.arrayBuffer() };
}

// Gives the status, the bytes and any file name. A refusal is thrown, with its status.
export async function ask(path, values = {}, order = undefined) {
  const given = Object.entries(values).filter(([, value]) => value !== null);
  const query = Object.fromEntries(given.map(([key, value]) => [key, String(value)]));
  const answer = await (embedded ? overChannel : overHttp)(path, query, order && JSON.stringify(order));
  if (answer.status >= 400) throw Object.assign(new Error(text(answer)), { status: answer.status });
  return answer;
}

const text = ({ body }) => new TextDecoder().decode(body ?? undefined);

export const askJson = async (path, values) => JSON.parse(text(await ask(path, values)));
