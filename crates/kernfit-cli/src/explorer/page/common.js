// Making elements, and talking to the server. Text always goes in as text, never as markup.

export const find = (selector, within = document) => within.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** An HTML element. An attribute that is a function listens for the event of its name. */
export const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const options = (names) => names.map((name) => new Option(name, name));

export function table(header, rows, footer) {
  const line = ([label, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, label), ...cells.map((cell) => element("td", {}, cell)));
  return element(
    "table",
    {},
    element("thead", {}, element("tr", {}, ...header.map((name) => element("th", { scope: "col" }, name)))),
    element("tbody", {}, ...rows.map(line)),
    element("tfoot", {}, ...(footer ? [line(footer)] : [])),
  );
}

/** Shows one of the library's plots, in which it has escaped all text. */
export function showPicture(holder, svg) {
  holder.innerHTML = svg ?? "";
}

export const darkness = matchMedia("(prefers-color-scheme: dark)");
export const theme = () => (darkness.matches ? "dark" : "light");
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export async function request(action, body, signal) {
  const sent = body instanceof Blob ? body : JSON.stringify(body ?? {});
  const response = await fetch(`api/${action}`, { method: "POST", body: sent, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("cannot reach kernfit; is `kernfit explore` still running?");
  });
  if (response.ok) return response;
  const { error, help } = await response.json();
  throw new Error(help ? `${error}; ${help}` : error);
}

export const ask = async (action, body, signal) => (await request(action, body, signal)).json();

/** Shows `error` above a view and fades its results, or with no error takes that back. */
export function complain(view, error) {
  const problem = find(".problem", view);
  problem.textContent = error?.message ?? "";
  problem.hidden = !error;
  view.classList.toggle("failed", Boolean(error));
}

/** How long stale work may run. Without this, nothing would finish while a slider moves. */
const PATIENCE_MS = 250;

/**
 * Gives a function to call whenever `work(signal, isStale)` is due. One run goes at a time, and a stale
 * one that outlasts `patience` is aborted, which stops its fit in the server.
 */
export function latest(work, { failed, busy = () => {}, patience = PATIENCE_MS }) {
  let running = null;
  let due = false;
  return async () => {
    if (running && !due) {
      const { controller, started } = running;
      setTimeout(() => controller.abort(), started + patience - performance.now());
    }
    due = true;
    if (running) return;
    busy(true);
    while (due) {
      due = false;
      running = { controller: new AbortController(), started: performance.now() };
      try {
        await work(running.controller.signal, () => due);
      } catch (error) {
        if (!due) failed(error);
      }
    }
    running = null;
    busy(false);
  };
}

/** `latest`, for the work that fills a view. */
export function redrawing(view, work) {
  const redraw = latest(
    async (signal, isStale) => {
      await work(signal, isStale);
      complain(view, null);
    },
    { failed: (error) => complain(view, error), busy: (busy) => view.setAttribute("aria-busy", busy) },
  );
  darkness.addEventListener("change", redraw);
  return redraw;
}

/** Calls `move` with each pointer event of a drag that starts on `node`. */
export function onDrag(node, move) {
  node.addEventListener("pointerdown", (event) => {
    node.setPointerCapture(event.pointerId);
    move(event);
  });
  node.addEventListener("pointermove", (event) => node.hasPointerCapture(event.pointerId) && move(event));
}

/** Calls `move` with the direction of each arrow key pressed on `node`, rightwards and upwards. */
export function onArrows(node, move) {
  const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  node.addEventListener("keydown", (event) => {
    if (!directions[event.key]) return;
    event.preventDefault();
    move(...directions[event.key]);
  });
}
