"""The explorer's slider, from its event to the next frame with the new plot, in Chromium."""

import shutil
import statistics
import subprocess
from functools import partial

import numpy as np

from harness import entrants
from harness.data import gaussian, synthetic
from harness.job import Array, Data, Job, Unavailable

BANDWIDTH = 0.1

#: Moves the slider, and gives the milliseconds until each plot has been painted.
DRAG = """async () => {
  const slider = document.querySelector('#first input[type=range]');
  const times = [];
  for (let notch = 40; notch < 140; notch += 4) {
    const start = performance.now();
    await new Promise((drawn) => {
      new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(drawn));
      }).observe(document.querySelector('#plot'), { childList: true });
      slider.value = notch;
      slider.dispatchEvent(new Event('input'));
    });
    times.push(performance.now() - start);
  }
  return times;
}"""


def slide(data: Data) -> tuple[float, Array]:
    """The median time of a move. The answers are those of the model that the page downloads."""
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        raise Unavailable("Playwright is not installed") from None
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        raise Unavailable("Chromium is not on PATH")
    entrants.write_csv(data)
    line = [str(entrants.RELEASE / "kernfit"), "explore", "train.csv", "-t", "y", "--no-open"]
    server = subprocess.Popen(line, cwd=data.folder, stdout=subprocess.PIPE, text=True)
    assert server.stdout is not None
    try:
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=chromium).new_page()
            page.goto(server.stdout.readline().split()[-1])
            page.locator("#errors table").wait_for(timeout=120_000)
            seconds = statistics.median(page.evaluate(DRAG)) / 1000
            page.get_by_label("bandwidth, typed").fill(str(BANDWIDTH))
            page.keyboard.press("Enter")
            expect(page.locator("#shell")).to_contain_text(f"x0={BANDWIDTH} ")
            with page.expect_download() as download:
                page.get_by_text("Download model").click()
            download.value.save_as(data.folder / "model.kf")
    finally:
        server.kill()
    answers = entrants.command(data, "predict", "model.kf", "queries.csv")
    return seconds, entrants.numbers_in(answers)


def weighted_means(data: Data) -> Array:
    exponents = -0.5 * ((data.Q - data.X.T) / BANDWIDTH) ** 2
    weights = np.exp(exponents - exponents.max(axis=1, keepdims=True))
    return np.asarray(weights @ data.y / weights.sum(axis=1))


JOBS = [
    Job(
        name="slider",
        title="the explorer redraws kernel regression after its bandwidth slider moves",
        cases={"gaussian-100000x1": partial(synthetic, gaussian, 100_000, 1, 200)},
        ours={"page": slide},
        reference=weighted_means,
        limit=50e-3,
    )
]
