// Controls for parameters, made from the models' declarations.

import { element, options } from "./common.js";

const NOTCHES = 200;

/** Parameters about the solver, which are folded away with those that have no default. */
const MINOR = new Set(["tol", "max_iter", "solver", "scale", "fit_intercept", "cov_type"]);

/** Parameters that only some kernels take. */
const OF_KERNEL = ["gamma", "degree", "coef0"];

/** With more columns than this, one number for all of them replaces their sliders. */
const MOST_SLIDERS = 12;

const rounded = (value) => Number(value.toPrecision(3));

/** The ends of a slider for `parameter`, whose value is now about `anchor`. */
function reach(parameter, anchor, { rows, span }) {
  const { minimum, maximum, whole, name } = parameter;
  if (whole) {
    const most = name === "degree" ? 12 : Math.max(Math.min(rows, 1000), anchor);
    return [minimum?.value ?? 0, Math.min(maximum?.value ?? Infinity, most)];
  }
  if (name === "quantile") return [0.01, 0.99];
  const [low, high] = span ? [span / 500, span * 2] : [(anchor || 1) / 1000, (anchor || 1) * 1000];
  return [low, Math.min(high, maximum ? 0.99 * maximum.value : Infinity)];
}

/**
 * A slider with a box for typing. `ends(value)` gives its range; it is logarithmic if that is wide.
 * The result's `show` sets both without calling `change`.
 */
export function slider({ label, help, whole, ends, change, extra = [] }) {
  const box = element("input", { type: "number", step: whole ? 1 : "any", "aria-label": `${label}, typed` });
  const track = element("input", { type: "range", "aria-label": label });
  let low, high, wide, current;
  const fromTrack = (notch) => {
    const value = wide ? low * (high / low) ** (notch / NOTCHES) : notch;
    return whole ? Math.round(value) : rounded(value);
  };
  const show = (value) => {
    const known = typeof value === "number";
    track.disabled = !known;
    if (value === current) return;
    current = value;
    if (document.activeElement !== box) box.value = known ? (whole ? value : Number(value.toPrecision(5))) : "";
    if (!known) return;
    if (low === undefined || value > high || (value < low && value > 0)) {
      [low, high] = ends(value);
      [low, high] = [value > 0 ? Math.min(low, value) : low, Math.max(high, value)];
      wide = low > 0 && high / low > 100;
      const step = wide || whole ? 1 : 0.01;
      Object.assign(track, { min: wide ? 0 : low, max: wide ? NOTCHES : high, step });
    }
    track.value = wide ? (NOTCHES * Math.log(Math.max(value, low) / low)) / Math.log(high / low) : value;
    track.setAttribute("aria-valuetext", value);
  };
  track.addEventListener("input", () => {
    box.value = current = fromTrack(Number(track.value));
    track.setAttribute("aria-valuetext", current);
    change(current);
  });
  box.addEventListener("change", () => {
    const value = box.value === "" ? undefined : Number(box.value);
    show(value);
    change(value);
  });
  const heading = element("div", { class: "row" }, element("span", {}, label), ...extra, box);
  return Object.assign(element("div", { class: "control", title: help }, heading, track), { show });
}

export function choice({ label, help, words, value, change }) {
  const listeners = { change: () => change(select.value) };
  const select = element("select", { "aria-label": label, ...listeners }, ...options(words));
  select.value = value;
  const row = element("label", { class: "row" }, element("span", {}, label), select);
  return element("div", { class: "control", title: help }, row);
}

/** The controls of one model. `given` holds what the user has set; the rest is left to the model. */
export class Settings {
  constructor(holder, changed) {
    Object.assign(this, { holder, changed });
  }

  reset(model, sheet, features, given = {}) {
    Object.assign(this, { model, sheet, features, given, resolved: {}, updates: [] });
    const [major, minor] = [[], []];
    for (const parameter of model?.parameters ?? []) {
      const isMinor = MINOR.has(parameter.name) || parameter.default === null;
      (isMinor ? minor : major).push(...this.controls(parameter));
    }
    const more = minor.length ? [element("details", {}, element("summary", {}, "More settings"), ...minor)] : [];
    const about = element("p", { class: "hint" }, model?.summary ?? "");
    this.holder.replaceChildren(about, ...major, ...more);
    this.show({});
  }

  /** Moves the controls that are left to the model to the values that it chose. */
  show(resolved) {
    this.resolved = resolved;
    this.updates.forEach((update) => update());
  }

  value({ name, default: usual }) {
    return this.given[name] ?? this.resolved[name] ?? usual;
  }

  set(name, value) {
    if (value === undefined) delete this.given[name];
    else this.given[name] = value;
    // These two set the same thing, and a model takes only one.
    if (name === "gamma") delete this.given.bandwidth;
    if (name === "bandwidth") delete this.given.gamma;
    if (name === "kernel" && this.applies("coef0") !== undefined) {
      [...OF_KERNEL, "bandwidth"].forEach((other) => delete this.given[other]);
    }
    this.show(this.resolved);
    this.changed();
  }

  /** Whether the chosen kernel takes `name`; undefined for a model that has no polynomial kernel. */
  applies(name) {
    if (!this.model.parameters.some((parameter) => parameter.name === "coef0")) return undefined;
    const kernel = this.given.kernel ?? "gaussian";
    if (name === "bandwidth") return kernel !== "linear" && kernel !== "polynomial";
    if (name === "gamma" && kernel === "gaussian") return true;
    return !OF_KERNEL.includes(name) || kernel === "polynomial";
  }

  controls(parameter) {
    const { name: label, help } = parameter;
    const change = (value) => this.set(label, value);
    if (parameter.switch) {
      const box = element("input", { type: "checkbox", change: () => change(box.checked) });
      box.checked = this.value(parameter);
      return [element("label", { class: "row", title: help }, box, label)];
    }
    if (!parameter.number) {
      const words = parameter.words.filter((word) => word !== "precomputed" && word !== "rbf");
      return words.length ? [choice({ label, help, words, value: this.value(parameter), change })] : [];
    }
    const sliders = label === "bandwidth" ? this.bandwidths(parameter) : [this.slider(parameter, { change })];
    this.updates.push(() => sliders.forEach((control) => (control.hidden = this.applies(label) === false)));
    return sliders;
  }

  slider(parameter, { change, label = parameter.name, span, pick = (value) => value, first = true }) {
    const { name, help, whole } = parameter;
    const extra = [];
    if (first && parameter.words.includes("auto")) {
      const click = () => this.set(name, parameter.default === "auto" ? undefined : "auto");
      const button = element("button", { type: "button", "aria-label": `Tune ${name}`, click }, "Tune");
      this.updates.push(() => button.setAttribute("aria-pressed", (this.given[name] ?? parameter.default) === "auto"));
      extra.push(button);
    }
    const ends = (anchor) => reach(parameter, anchor, { rows: this.sheet.rows, span });
    const control = slider({ label, help, whole, ends, change, extra });
    this.updates.push(() => {
      const value = this.value(parameter);
      control.show(pick(value === "auto" ? this.resolved[name] : value));
    });
    return control;
  }

  /** One for each column, in its own units. Moving one holds the others where they are. */
  bandwidths(parameter) {
    if (this.features.length > MOST_SLIDERS) {
      const change = (value) => {
        this.given.scale ??= "standard";
        this.set("bandwidth", value);
      };
      return [this.slider(parameter, { change, span: 20 })];
    }
    return this.features.map((name, index) => {
      const change = (value) => {
        const others = this.value(parameter);
        const all = { ...(typeof others === "object" ? others : {}), [name]: value };
        this.set("bandwidth", value === undefined ? undefined : all);
      };
      const label = this.features.length > 1 ? `bandwidth of ${name}` : "bandwidth";
      const { span } = this.sheet.columns.find((column) => column.name === name);
      return this.slider(parameter, { change, label, span, pick: (all) => all?.[name], first: index === 0 });
    });
  }
}
