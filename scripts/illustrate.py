"""Draws the images in docs/images. Run it after scripts/develop; the screenshot needs Chromium."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
sys.path.insert(0, str(ROOT / "python"))

import kernfit  # noqa: E402


def waves() -> None:
    table = kernfit.read_table(ROOT / "examples" / "wave.csv")
    X, y = table[["time"]], table["height"]
    named = {"height": y}
    tuned = kernfit.KernelRegression().fit(X, named)
    tuned.plot(X, y).save(IMAGES / "wave-tuned.svg")
    tuned.plot(X, y, "tuning").save(IMAGES / "wave-tuning.svg")
    kernfit.LinearRegression().fit(X, named).plot(X, y).save(IMAGES / "wave-line.svg")
    narrow = kernfit.KernelRegression(bandwidth=0.02).fit(X, named)
    narrow.plot(X, y).save(IMAGES / "wave-narrow.svg")


def penguins() -> None:
    import pandas as pd

    table = pd.read_csv(ROOT / "examples" / "penguins.csv").dropna(subset="body_mass_g")
    X, y = table[["bill_length_mm", "body_mass_g"]], table["species"]
    for model, name in [
        (kernfit.KNeighborsClassifier(n_neighbors=15, scale="none"), "unscaled"),
        (kernfit.KNeighborsClassifier(n_neighbors=15), "scaled"),
    ]:
        model.fit(X, y).plot(X, y).save(IMAGES / f"penguins-{name}.svg")


def rings() -> None:
    import pandas as pd

    rng = np.random.default_rng(0)
    outer = np.arange(160) >= 60
    angle, radius = rng.uniform(0, 2 * np.pi, 160), rng.normal(np.where(outer, 2, 0.9), 0.15)
    X = {"x₁": radius * np.cos(angle), "x₂": radius * np.sin(angle)}
    y = pd.Series(np.where(outer, "outer", "inner"), name="ring")
    model = kernfit.SVC(kernel="polynomial", degree=2, C=1).fit(X, y)
    model.plot(X, y).save(IMAGES / "rings.svg")


def explorer() -> None:
    from playwright.sync_api import expect, sync_playwright

    line = [str(ROOT / "target" / "release" / "kernfit"), "explore", "--no-open"]
    server = subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
    assert server.stdout is not None
    try:
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 780})
            page.goto(server.stdout.readline().split()[-1])
            page.locator("#sheet").select_option(label="wave.csv")
            page.get_by_label("Compare with").select_option("knn")
            page.locator("#fit-view:not(.waiting)").wait_for()
            expect(page.locator("#errors thead")).to_contain_text("knn")
            page.wait_for_timeout(1000)
            page.screenshot(path=IMAGES / "explorer.png")
    finally:
        server.kill()


if __name__ == "__main__":
    for draw in [waves, penguins, rings, explorer]:
        draw()
