import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import kernfit


def words(plot):
    """The texts of a plot, which must be well-formed XML with only numbers for coordinates."""
    svg = plot.to_svg()
    assert "NaN" not in svg and "inf" not in svg
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def pixels(png):
    width, height = struct.unpack(">II", png[16:24])
    (length,) = struct.unpack(">I", png[33:37])
    rows = np.frombuffer(zlib.decompress(png[41 : 41 + length]), np.uint8).reshape(height, -1)
    return rows[:, 1:].reshape(height, width, 3)


def test_a_plot_shows_in_a_notebook_and_saves(penguins, tmp_path):
    X, y = penguins
    plot = kernfit.LinearRegression().fit(X, y).plot(X, y)
    assert {*X.columns, "Gentoo"} <= set(words(plot))
    plot.save(tmp_path / "fit.svg")
    plot.save(tmp_path / "fit.png")
    assert (tmp_path / "fit.svg").read_text(encoding="utf-8") == plot._repr_svg_()
    assert (tmp_path / "fit.png").read_bytes() == plot.to_png()
    with pytest.raises(ValueError, match="svg or"):
        plot.save(tmp_path / "fit.pdf")


@pytest.mark.parametrize(
    ("theme", "paper", "curve"),
    [("light", (255, 255, 255), (0, 114, 178)), ("dark", (23, 26, 31), (86, 180, 233))],
)
def test_a_png_has_the_curve_on_its_background(theme, paper, curve):
    X, y = np.arange(10.0)[:, None], np.arange(10.0)
    image = pixels(kernfit.LinearRegression().fit(X, y).plot(X, y, theme=theme).to_png())
    assert image.shape == (920, 1440, 3)
    assert tuple(image[0, 0]) == paper
    down, across = np.nonzero((image[170:] == curve).all(axis=2))
    assert np.ptp(across) > 1000
    assert np.corrcoef(across, down)[0, 1] < -0.999


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1e12, 0), (1, 1e9)])
def test_any_units_can_be_drawn(arrays, columns, unit, offset):
    X, y = arrays[0][:, :columns] * unit + offset, arrays[1] * unit + offset
    model = kernfit.Ridge().fit(X, y)
    for kind in ["fit", "predicted", "residuals", "qq", "importance", "tuning"]:
        assert len(words(model.plot(X, y, kind))) >= 6


def test_dates_are_labelled_as_dates():
    X = pd.DataFrame({"day": pd.date_range("2001-01-01", periods=60, freq="MS")})
    y = np.sin(np.arange(60) / 5)
    assert "2003" in words(kernfit.KernelRegression().fit(X, y).plot(X, y))


def test_classes_may_be_numbers(arrays):
    X, y = arrays[0][:, :2], np.where(np.arange(80) < 30, 10, 2)
    model = kernfit.KNeighborsClassifier(n_neighbors=1).fit(X + np.arange(80)[:, None] / 100, y)
    counts = words(model.plot(X + np.arange(80)[:, None] / 100, y, "predicted"))[-4:]
    assert sorted(counts) == ["0", "0", "30", "50"]


def test_a_name_stays_text():
    name = '<script>"&\ufffe\x1b'
    X, y = pd.DataFrame({name: [1.0, 2.0, 4.0]}), [1.0, 3.0, 2.0]
    assert any(
        word.startswith('<script>"&') for word in words(kernfit.Ridge().fit(X, y).plot(X, y))
    )


def test_mistakes_are_named(arrays):
    X, y = arrays
    model = kernfit.LinearRegression().fit(X, y)
    with pytest.raises(ValueError, match="give one of fit, effects"):
        model.plot(X, y, kind="pie")
    with pytest.raises(ValueError, match="true value"):
        model.plot(X, kind="residuals")
    with pytest.raises(ValueError, match="a classifier of two numeric columns"):
        model.plot(X, y, kind="regions")
