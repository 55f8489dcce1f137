// Shows the view that the address names, and starts each the first time that it is shown.

import { complain, find } from "./common.js";
import * as descent from "./descent.js";
import * as fit from "./fit.js";
import * as rings from "./rings.js";

const VIEWS = { fit, rings, descent };
const started = new Set();

async function navigate() {
  const current = Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? "fit";
  for (const name of Object.keys(VIEWS)) {
    find(`#${name}-view`).hidden = name !== current;
    find(`nav [href="#${name}"]`).ariaCurrent = name === current ? "page" : null;
  }
  // The first view always starts, since it takes a file that is dropped on any of them.
  for (const name of new Set([current, "fit"])) {
    if (started.has(name)) continue;
    started.add(name);
    const view = find(`#${name}-view`);
    try {
      await VIEWS[name].start(view);
    } catch (error) {
      complain(view, error);
    }
  }
}

addEventListener("hashchange", navigate);
navigate();
