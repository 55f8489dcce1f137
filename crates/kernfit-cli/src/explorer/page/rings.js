// The kernel trick: the rings in three dimensions, with the plane between them.

import { ask, clamp, find, onArrows, onDrag, redrawing, shape, showPicture, theme } from "./common.js";
import { choice, slider } from "./controls.js";

/** What each kernel takes. */
const KERNELS = { linear: ["C"], polynomial: ["degree", "gamma", "coef0", "C"], gaussian: ["gamma", "C"] };
const RANGES = { degree: [1, 5], gamma: [0.02, 4], coef0: [0, 4], C: [0.001, 100] };

// Everything is drawn in a cube from -1 to 1.
const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7].map((k) => [1, 2, 4].map((bit) => (k & bit ? 1 : -1)));
const EDGES = [0, 1, 2].flatMap((axis) =>
  CORNERS.filter((corner) => corner[axis] < 0).map((corner) => [corner, corner.with(axis, 1)]),
);

const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
const mean = (points) => points[0].map((_, k) => points.reduce((sum, point) => sum + point[k], 0) / points.length);

/** The points and the plane, with each axis stretched to fill the cube. */
function inCube({ points, plane, axes }) {
  const ends = [0, 1, 2].map((k) => [Math.min, Math.max].map((pick) => pick(...points.map(({ at }) => at[k]))));
  const middle = ends.map(([low, high]) => (low + high) / 2);
  const half = ends.map(([low, high]) => 0.54 * (high - low) || 1);
  return {
    axes,
    points: points.map(({ at, ring }) => ({ ring, at: at.map((value, k) => (value - middle[k]) / half[k]) })),
    normal: half.map((size, k) => size * plane[k]),
    offset: plane[3] + dot(middle, plane),
  };
}

function draw(space, { points, normal, offset, axes }, { turn, tilt }) {
  const right = [Math.cos(turn), Math.sin(turn), 0];
  const up = [-Math.sin(turn) * Math.sin(tilt), Math.cos(turn) * Math.sin(tilt), Math.cos(tilt)];
  const towards = [Math.sin(turn) * Math.cos(tilt), -Math.cos(turn) * Math.cos(tilt), Math.sin(tilt)];
  const pixel = (at) => [260 + 128 * dot(at, right), 222 - 128 * dot(at, up)];
  const height = (at) => dot(at, normal) + offset;

  const crossing = ([from, to]) => from.map((value, k) => value + ((to[k] - value) * height(from)) / (height(from) - height(to)));
  const outline = EDGES.filter(([from, to]) => height(from) * height(to) < 0).map(crossing).map(pixel);
  if (outline.length) {
    const [x, y] = mean(outline);
    outline.sort((a, b) => Math.atan2(a[1] - y, a[0] - x) - Math.atan2(b[1] - y, b[0] - x));
  }

  const farFirst = points.toSorted((a, b) => dot(a.at, towards) - dot(b.at, towards));
  const dots = (inFront) =>
    farFirst
      .filter(({ at }) => height(at) * dot(normal, towards) > 0 === inFront)
      .map(({ at, ring }) => shape("circle", { class: ring, cx: pixel(at)[0], cy: pixel(at)[1], r: 4.2 }));

  // An axis is named beside its lowest edge, and the upright one beside its leftmost.
  const label = (name, axis) => {
    const middles = EDGES.slice(4 * axis, 4 * axis + 4).map(mean).map(pixel);
    const [x, y] = middles.sort((a, b) => (axis === 2 ? a[0] - b[0] : b[1] - a[1]))[0];
    return shape("text", axis === 2 ? { x: x - 42, y } : { x: x + (x - 260) / 4, y: y + 22 }, name);
  };
  space.replaceChildren(
    ...EDGES.map((edge) => shape("polyline", { class: "edge", points: edge.map(pixel).join(" ") })),
    ...dots(false),
    shape("polygon", { class: "plane", points: outline.join(" ") }),
    ...dots(true),
    ...axes.map(label),
  );
}

export function start(view) {
  const given = { kernel: "polynomial", degree: 2, gamma: 1, coef0: 0, C: 1 };
  const [space, camera] = [find("#space"), { turn: 0.68, tilt: 0.32 }];
  let scene = null;

  const redraw = redrawing(view, async (signal) => {
    const parameters = Object.fromEntries(["kernel", ...KERNELS[given.kernel]].map((name) => [name, given[name]]));
    const answer = await ask("rings", { parameters, theme: theme() }, signal);
    const all = answer.points.length;
    showPicture(find(".picture", view), answer.svg);
    find("#space-title").textContent = answer.lifted ? "Lifted by the feature map" : "Lifted by the machine's score";
    find(".verdict", view).textContent =
      answer.right === all
        ? `The ${parameters.kernel} kernel separates all ${all} points.`
        : `The ${parameters.kernel} kernel gets only ${answer.right} of ${all} points right.`;
    draw(space, (scene = inCube(answer)), camera);
  });

  const set = (name, value) => {
    given[name] = value ?? given[name];
    for (const [label, control] of sliders) {
      control.hidden = !KERNELS[given.kernel].includes(label);
      control.show(given[label]);
    }
    redraw();
  };
  const sliders = Object.entries(RANGES).map(([label, ends]) => [
    label,
    slider({ label, whole: label === "degree", ends: () => ends, change: (value) => set(label, value) }),
  ]);
  const kernels = choice({ label: "kernel", words: Object.keys(KERNELS), value: given.kernel, change: (value) => set("kernel", value) });
  find(".settings", view).append(kernels, ...sliders.map(([, control]) => control));
  set("kernel");

  const rotate = (turn, tilt) => {
    Object.assign(camera, { turn: camera.turn + turn, tilt: clamp(camera.tilt + tilt, -1.5, 1.5) });
    if (scene) draw(space, scene, camera);
  };
  onDrag(space, ({ movementX, movementY }) => rotate(-movementX / 150, movementY / 150));
  onArrows(space, (right, up) => rotate(-right / 10, -up / 10));
}
