// The view that fits a table: its data, its one or two models, the plot and the error.

import { ask, complain, element, find, latest, options, redrawing, request, showPicture, table, theme } from "./common.js";
import { Settings } from "./controls.js";
import { Query } from "./query.js";

/** If a fit and its folds take longer than this, the fit is drawn first and its error follows. */
const QUICK_MS = 30;
const QUICK_ROWS = 5000;

/** On a slow fit, the error and the reasons wait this long for the slider to rest, so as not to hold it up. */
const REST_MS = 100;

const KIND_NAMES = { qq: "Q-Q" };

class FitView {
  constructor(view, { models, sheets, limit }) {
    Object.assign(this, { view, models, sheets, limit, kind: "fit" });
    this.draw = redrawing(view, (signal, isStale) => this.fetchFit(signal, isStale));
    this.assess = latest((signal) => this.fetchError(signal), { failed: (error) => complain(view, error), patience: 0 });
    this.query = new Query(() => this.shown);
    this.slots = ["#first", "#second"].map((id) => ({
      select: find(`${id} > select`),
      settings: new Settings(find(`${id} .settings`), () => this.changed()),
    }));
    this.listen();
    find("#sheet").append(...sheets.map((sheet) => new Option(sheet.name.split("/").pop(), sheet.id)));
    this.chooseSheet(sheets[0]);
  }

  listen() {
    find("#sheet").onchange = ({ target }) => this.chooseSheet(this.sheets.find(({ id }) => id === Number(target.value)));
    find("#target").onchange = () => this.chooseTarget(this.features());
    find("#features").onchange = () => this.chooseColumns();
    for (const slot of this.slots) {
      slot.select.onchange = () => {
        this.resetSlot(slot);
        this.changed();
      };
    }
    find("#open").onclick = () => find("#file").click();
    find("#file").onchange = ({ target }) => this.upload(target.files[0]).then(() => (target.value = ""));
    for (const type of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(type, (event) => {
        event.preventDefault();
        document.body.classList.toggle("dropping", type === "dragover");
        if (type === "drop") this.upload(event.dataTransfer.files[0]);
      });
    }
    for (const id of ["shell", "python"]) {
      find(`#copy-${id}`).onclick = () => this.take("Copied.", () => navigator.clipboard.writeText(find(`#${id}`).textContent));
    }
    find("#download").onclick = () => this.take("Downloaded model.kf.", () => this.download());
  }

  async upload(file) {
    if (!file) return;
    location.hash = "fit";
    try {
      if (file.size + 1024 > this.limit) {
        throw new Error(`${file.name} is over the limit of ${this.limit / 1e6} MB; name it in the command instead`);
      }
      const sheet = await ask("upload", new Blob([file.name, "\0", file]));
      this.sheets.push(sheet);
      find("#sheet").append(new Option(sheet.name, sheet.id));
      this.chooseSheet(sheet);
    } catch (error) {
      complain(this.view, error);
    }
  }

  async take(done, action) {
    find("#taken").textContent = await action().then(() => done, (error) => error.message);
  }

  async download() {
    const href = URL.createObjectURL(await (await request("model", this.shown)).blob());
    element("a", { href, download: "model.kf" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  chooseSheet(sheet) {
    const { start, columns } = (this.sheet = sheet);
    find("#sheet").value = sheet.id;
    find("#target").replaceChildren(...options(columns.map(({ name }) => name)));
    find("#target").value = start.target ?? (columns.findLast((column) => column.numeric && column.usable) ?? columns.at(-1)).name;
    this.chooseTarget(start.features ?? [], start);
  }

  /** Keeps the `wanted` columns if any are left. Otherwise one number is chosen, since that draws best. */
  chooseTarget(wanted, start) {
    const target = this.sheet.columns.find(({ name }) => name === find("#target").value);
    const others = this.sheet.columns.filter((column) => column !== target);
    const kept = others.filter(({ name }) => wanted.includes(name));
    const chosen = kept.length ? kept : [others.find((column) => column.numeric && column.usable) ?? others[0]];
    const box = (column) => {
      const input = element("input", { type: "checkbox", value: column.name });
      input.checked = chosen.includes(column);
      return element("label", {}, input, column.name);
    };
    find("#features").replaceChildren(...others.map(box));

    const suitable = this.models.filter(({ task }) => target.numeric || task !== "regression");
    this.slots.forEach(({ select }, index) => {
      const names = suitable.filter(({ task }) => index === 0 || task !== "transformation").map(({ name }) => name);
      const earlier = select.value;
      select.replaceChildren(...(index ? [new Option("nothing", "")] : []), ...options(names));
      const usual = index ? "" : target.numeric ? "kernel" : "knn-classifier";
      const { task } = suitable.find(({ name }) => name === earlier) ?? {};
      select.value = !start && task && (task === "regression") === target.numeric ? earlier : usual;
    });
    this.chooseColumns(start);
  }

  chooseColumns(start = {}) {
    this.query.reset(start.at);
    this.slots.forEach((slot, index) => this.resetSlot(slot, index ? {} : structuredClone(start.parameters)));
    this.changed();
  }

  resetSlot({ select, settings }, given) {
    settings.reset(this.models.find(({ name }) => name === select.value), this.sheet, this.features(), given);
    this.subject = Symbol();
    this.isQuick = this.sheet.rows <= QUICK_ROWS;
    find("#errors .scroll").replaceChildren(element("p", { class: "hint" }, "Measuring…"));
  }

  features() {
    return [...find("#features").querySelectorAll(":checked")].map((box) => box.value);
  }

  wanted(assess) {
    const data = { sheet: this.sheet.id, target: find("#target").value, features: this.features() };
    const [recipe, rival] = this.slots.map(
      ({ settings: { model, given } }) => model && { ...data, model: model.name, parameters: structuredClone(given) },
    );
    return { recipe, rival, assess, kind: this.kind, theme: theme() };
  }

  changed() {
    find("#taken").textContent = "";
    clearTimeout(this.resting);
    this.unassessed = null;
    this.assess();
    this.draw();
  }

  async fetchFit(signal, isStale) {
    const [wanted, subject, started] = [this.wanted(this.isQuick), this.subject, performance.now()];
    const timer = wanted.assess && setTimeout(() => (this.isQuick = false), QUICK_MS);
    const answer = await ask("fit", wanted, signal).finally(() => clearTimeout(timer));
    // A slider's earlier value is worth showing while it moves, but another table or model is not.
    if (subject !== this.subject) return;
    this.show(wanted, answer, isStale());
    if (!wanted.assess && !isStale()) {
      this.unassessed = { wanted: { ...wanted, assess: true }, started };
      this.resting = setTimeout(() => {
        this.query.explain();
        this.assess();
      }, REST_MS);
    }
  }

  async fetchError(signal) {
    const due = this.unassessed;
    if (!due) return;
    const answer = await ask("fit", due.wanted, signal);
    if (due !== this.unassessed) return;
    this.isQuick = performance.now() - due.started < QUICK_MS + REST_MS;
    this.show(due.wanted, answer, false);
  }

  show({ recipe, assess }, answer, isStale) {
    this.shown = recipe;
    showPicture(find("#plot"), answer.svg);
    this.showKinds(answer);
    this.query.place(answer.frame);
    if (assess) this.query.explain();
    this.view.classList.toggle("waiting", !assess);
    if (assess) showErrors(answer.outcomes);
    if (!isStale) answer.outcomes.forEach(({ parameters }, index) => this.slots[index].settings.show(parameters));
    for (const id of ["shell", "python"]) find(`#${id}`).textContent = answer[id];
    const notes = new Set([...this.sheet.notes, ...answer.outcomes.flatMap((outcome) => outcome.notes)]);
    find("#notes").hidden = notes.size === 0;
    find("#notes ul").replaceChildren(...[...notes].map((note) => element("li", {}, note)));
  }

  showKinds({ kinds, kind }) {
    const holder = find("#kinds");
    const button = (value) => {
      const click = () => {
        this.kind = value;
        this.changed();
      };
      return element("button", { type: "button", value, click }, KIND_NAMES[value] ?? value[0].toUpperCase() + value.slice(1));
    };
    // Buttons that stay are kept, so that the keyboard's focus stays too.
    if ([...holder.children].map(({ value }) => value).join() !== kinds.join()) holder.replaceChildren(...kinds.map(button));
    for (const child of holder.children) child.setAttribute("aria-pressed", child.value === kind);
  }
}

function showErrors(outcomes) {
  const { measure, training } = outcomes[0];
  const alike = outcomes.filter((outcome) => outcome.measure === measure);
  const row = (label, key) => [label, ...alike.map((outcome) => outcome[key] ?? "–")];
  const rows = [
    row("On new rows", "new"),
    row("± standard error", "spread"),
    row("On the training rows", "training"),
    row(measure === "RMSE" ? "Predicting the mean" : "Predicting the commonest", "baseline"),
  ];
  find("#errors").hidden = training == null;
  find("#errors .scroll").replaceChildren(table([measure, ...alike.map(({ model }) => model)], rows));
}

export async function start(view) {
  return new FitView(view, await ask("start"));
}
