// Gradient descent: its path over the loss surface.

import { ask, find, redrawing, showPicture, theme } from "./common.js";
import { choice, slider } from "./controls.js";

const ALL_ROWS = "all rows";

export function start(view) {
  const given = { learning_rate: 0.7, batch_size: null };
  const redraw = redrawing(view, async (signal) => {
    const answer = await ask("descent", { ...given, theme: theme() }, signal);
    for (const id of ["path", "loss"]) showPicture(find(`#${id}`), answer[id]);
    find("#loss").parentElement.hidden = !answer.loss;
    find(".verdict", view).textContent = answer.verdict;
  });
  const set = (changes) => {
    Object.assign(given, changes);
    redraw();
  };
  const rate = slider({
    label: "learning_rate",
    ends: () => [0.005, 2],
    change: (value) => set({ learning_rate: value ?? given.learning_rate }),
  });
  const batch = choice({
    label: "batch_size",
    words: [ALL_ROWS, "64", "16", "1"],
    value: ALL_ROWS,
    change: (value) => set({ batch_size: value === ALL_ROWS ? null : Number(value) }),
  });
  rate.show(given.learning_rate);
  find(".settings", view).append(rate, batch);
  redraw();
}
