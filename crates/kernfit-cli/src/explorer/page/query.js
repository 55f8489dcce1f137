// The point that is dragged over the plot, the rows that it lights up, and the table of their shares.

import { ask, clamp, element, find, latest, onArrows, onDrag, shape, table } from "./common.js";

const DAY_MS = 86_400_000;

/** An arrow key moves the point by this share of an axis. */
const KEY_STEP = 0.01;

const between = (value, [from, to], [low, high]) => low + ((value - from) / (to - from)) * (high - low);

export class Query {
  /** `recipe()` gives the recipe of the model on show. */
  constructor(recipe) {
    this.overlay = find("#overlay");
    this.lights = shape("g");
    this.handle = shape("circle", { id: "handle", r: 7, tabindex: 0, role: "slider", "aria-label": "Query point" });
    this.explain = latest(
      async (signal) => {
        const { frame, columns, at } = this;
        if (!frame) return;
        const reasons = await ask("explain", { recipe: recipe(), at }, signal);
        if (columns === this.columns) this.show(reasons, at);
      },
      { failed: (error) => this.clear(error.message) },
    );
    onDrag(this.overlay, ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.overlay.getScreenCTM().inverse());
      this.moveNear((axis) => between([x, y][axis], this.frame.pixels[axis], this.frame.values[axis]));
    });
    onArrows(this.handle, (right, up) => {
      const steps = this.at.length === 1 ? [right + up] : [right, up];
      this.moveNear((axis, span) => this.at[axis] + steps[axis] * KEY_STEP * span);
    });
  }

  reset(at) {
    Object.assign(this, { at, frame: null, columns: null });
  }

  /** Follows a new plot, whose `frame` is null if its axes are not the model's columns. */
  place(frame) {
    this.frame = frame;
    if (!frame) {
      this.columns = null;
      find("#query").replaceChildren();
      return this.clear("Show the fit of one or two numeric columns to drag a point over it.");
    }
    this.overlay.setAttribute("viewBox", find("#plot > svg").getAttribute("viewBox"));
    const columns = JSON.stringify([frame.columns, frame.values]);
    if (columns === this.columns) return;
    this.columns = columns;
    find("#query").replaceChildren(...frame.columns.map((column, axis) => this.box(column, axis)));
    const middle = (axis, span) => frame.values[axis][0] + span / 2;
    const isInside = (value, axis) => value >= frame.values[axis][0] && value <= frame.values[axis][1];
    if (this.at?.length === frame.columns.length && this.at.every(isInside)) this.move(this.at);
    else this.moveNear(middle);
  }

  box({ name, date }, axis) {
    const change = ({ target }) => {
      const value = target.valueAsNumber / (date ? DAY_MS : 1);
      if (Number.isFinite(value)) this.move(this.at.with(axis, value));
    };
    const input = element("input", { type: date ? "date" : "number", step: "any", change });
    return element("label", { class: "row" }, `At ${name}`, input);
  }

  /** Moves to `wanted(axis, span)`, within the plot, and rounded to what a pixel can tell apart. */
  moveNear(wanted) {
    if (!this.frame) return;
    const near = (_, axis) => {
      const [low, high] = this.frame.values[axis];
      const unit = 10 ** Math.floor(Math.log10((high - low) / 200));
      return Number((Math.round(clamp(wanted(axis, high - low), low, high) / unit) * unit).toPrecision(15));
    };
    this.move(this.frame.columns.map(near));
  }

  move(at) {
    this.at = at;
    find("#query").querySelectorAll("input").forEach((input, axis) => {
      input.valueAsNumber = at[axis] * (input.type === "date" ? DAY_MS : 1);
    });
    this.explain();
  }

  pixel(value, axis) {
    const ends = this.frame.pixels[axis];
    return clamp(between(value, this.frame.values[axis], ends), Math.min(...ends), Math.max(...ends));
  }

  clear(hint) {
    this.overlay.replaceChildren();
    find("#reasons .scroll").replaceChildren();
    find("#reasons .hint").textContent = hint;
  }

  show({ value, prediction, header, parts, lit }, at) {
    const placed = lit.filter((row) => !row.at.includes(null));
    const heaviest = Math.max(...placed.map(({ weight }) => Math.abs(weight)));
    const largest = placed.length > 30 ? 7 : 15;
    const light = ({ at: [x, y], weight }) =>
      shape("circle", {
        class: weight < 0 ? "lit negative" : "lit",
        cx: this.pixel(x, 0),
        cy: this.pixel(y, 1),
        r: largest * Math.sqrt(Math.abs(weight) / heaviest) || 0,
      });
    const [x, y] = [this.pixel(at[0], 0), this.pixel(at[1] ?? value, 1)];
    const plumb = shape("line", { class: "plumb", x1: x, x2: x, y1: y, y2: this.frame.pixels[1][0] });
    this.lights.replaceChildren(plumb, ...placed.map(light));
    const [low, high] = this.frame.values[0];
    const state = { cx: x, cy: y, "aria-valuenow": at[0], "aria-valuemin": low, "aria-valuemax": high, "aria-valuetext": `${at.join(", ")}: ${prediction}` };
    for (const [name, setting] of Object.entries(state)) this.handle.setAttribute(name, setting);
    if (!this.handle.isConnected) this.overlay.append(this.lights, this.handle);

    const width = Math.max(header.length, 2);
    const footer = ["Prediction", ...Array(width - 2).fill(""), prediction];
    find("#reasons .scroll").replaceChildren(table(header, parts.map((part) => part.slice(0, width)), footer));
    const sum = header.includes("Weight") && header.includes("Share") ? " A share is target × weight." : "";
    find("#reasons .hint").textContent = `Drag the point on the plot.${placed.length ? " Rows light up by their weight." : ""}${sum}`;
  }
}
