"""The explorer's server by plain HTTP, and its page and the report in headless Chromium."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from conftest import ROOT

import kernfit

COMMAND = [sys.executable, "-m", "kernfit"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python")}
MARKUP = "<script>document.title='run'</script>"
ODD_TABLE = f"{MARKUP},y\n1,2\n2,3\n3,5\n4,4\n5,7\n6,9\n"


@contextmanager
def exploring(*arguments):
    line = [*COMMAND, "explore", "--no-open", *arguments]
    with subprocess.Popen(line, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1], server
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url():
    with exploring() as (url, _):
        yield url


def send(url, path="", body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    target = path if path.startswith("/") else parts.path + path
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("GET" if body is None else "POST", target, body, headers)
    return connection


def status(*arguments, **headers):
    return send(*arguments, **headers).getresponse().status


def test_only_the_printed_address_is_served(url):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    assert status(url) == status(url, "api/start", "{}", Origin=f"http://{parts.netloc}") == 200
    for path in ["/", "//", "/main.js", f"/{'0' * 32}/", f"{parts.path[:-2]}/"]:
        assert status(url, path) == 403
    assert status(url, "/api/start", "{}") == 403
    assert status(url, Host=f"example.test:{parts.port}") == 403
    for origin in ["http://example.test", "null", "http://127.0.0.1"]:
        assert status(url, "api/start", "{}", Origin=origin) == 403


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_listens_on_loopback_only(url):
    port = f":{urlsplit(url).port:04X}"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[1].endswith(port) and row[3] == "0A"]
    assert listening == [f"0100007F{port}"]


def test_no_request_names_a_file(url, tmp_path):
    (tmp_path / "private.csv").write_text("secret,y\n1,2\n")
    assert status(url, f"../../../../..{tmp_path}/private.csv") == 404
    sheet = json.load(send(url, "api/upload", f"{tmp_path}/private.csv\0a,b\n1,2\n").getresponse())
    assert [column["name"] for column in sheet["columns"]] == ["a", "b"]


def test_large_and_broken_requests_are_refused(url):
    assert status(url, "api/upload", "", Content_Length="200000001") == 413
    assert status(url, "api/fit", "", Content_Length="1000001") == 413
    assert status(url, "api/fit", iter([b" " * 1_000_001])) == 413
    assert status(url, "api/fit", "{") == status(url, "api/upload", "empty.csv\0") == 422


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        line = [*COMMAND, "explore", "--no-open", "--port", str(holder.getsockname()[1])]
        done = subprocess.run(line, env=ENVIRONMENT, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "choose another --port" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_hanging_up_stops_the_fit(tmp_path):
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    np.savetxt(tmp_path / "noise.csv", rows, delimiter=",", header="x,y", comments="")
    # Steps this short never arrive.
    endless = {"learning_rate": 1e-300, "max_iter": 10**12, "batch_size": 1}
    recipe = {
        "sheet": 0,
        "target": "y",
        "features": ["x"],
        "model": "descent",
        "parameters": endless,
    }
    with exploring(tmp_path / "noise.csv") as (url, server):

        def becomes(busy):
            def ticks():
                return Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]

            for _ in range(40):
                before = ticks()
                time.sleep(0.5)
                if (ticks() != before) == busy:
                    return True
            return False

        assert becomes(busy=False)
        connection = send(url, "api/model", json.dumps(recipe))
        assert becomes(busy=True) and becomes(busy=True)
        connection.close()
        assert becomes(busy=False)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    page.close()
    assert not faults


def sees(page, selector, text):
    from playwright.sync_api import expect

    expect(page.locator(selector)).to_contain_text(text)


def settle(page):
    page.locator("#fit-view[aria-busy=false]").wait_for()


def type_in(page, label, value):
    box = page.get_by_label(label, exact=True).locator("visible=true").first
    box.fill(value)
    box.press("Enter")


def test_the_house_example_adds_up(page, url):
    page.goto(url)
    sees(page, "#reasons tfoot", "242,825")
    rows = [row.split("\t") for row in page.locator("#reasons tbody tr").all_inner_texts()]
    assert [row[2] for row in rows] == ["0.9460", "0.9460", "0.4111", "0.0111", "0.0012"]
    assert sum(float(row[4].replace(",", "")) for row in rows) == pytest.approx(242_825, abs=2)
    assert page.locator(".lit").count() == 5

    page.locator("#handle").press("ArrowRight")
    sees(page, "#reasons tbody tr:first-child", "row 2")
    plot = page.locator("#overlay").bounding_box()
    page.locator("#handle").hover()
    page.mouse.down()
    page.mouse.move(plot["x"] + 0.95 * plot["width"], plot["y"] + 200)
    page.mouse.up()
    sees(page, "#reasons tbody tr:first-child", "row 5")


def test_a_slider_refits_and_a_button_tunes(page, url):
    page.goto(url)
    sees(page, "#errors", "On new rows")
    before = page.locator("#errors").inner_text(), page.locator("#plot").inner_html()
    page.get_by_label("bandwidth", exact=True).press("End")
    sees(page, "#shell", "size=2400")
    page.locator("#fit-view:not(.waiting)").wait_for()
    assert page.locator("#errors").inner_text() != before[0]
    assert page.locator("#plot").inner_html() != before[1]

    page.get_by_label("Tune bandwidth").click()
    sees(page, "#shell", "--model kernel -o")
    houses = kernfit.read_table(ROOT / "examples" / "houses.csv")
    tuned = kernfit.KernelRegression().fit(houses[["size"]], houses["price"]).bandwidth_["size"]
    settle(page)
    shown = page.get_by_label("bandwidth, typed").input_value()
    assert float(shown) == pytest.approx(tuned, rel=1e-4)


def test_two_models_are_overlaid(page, url):
    page.goto(url)
    page.get_by_label("Compare with").select_option("knn")
    sees(page, "#plot", "kernel and knn models")
    sees(page, "#errors thead", "knn")
    page.get_by_label("Model", exact=True).select_option("knn")
    type_in(page, "n_neighbors, typed", "2")
    sees(page, "#reasons tfoot", "225,000")


def test_every_model_can_be_chosen_and_adjusted(page, url):
    page.goto(url)
    page.locator("#sheet").select_option(label="penguins.csv")
    for target in ["body_mass_g", "species"]:
        page.locator("#target").select_option(target)
        for model in page.locator("#first > select option").all_inner_texts():
            if target == "species" or model not in ("svc", "knn-classifier"):
                page.get_by_label("Model", exact=True).select_option(model)
                settle(page)
                for slider in page.locator("#first [type=range]:enabled:visible").all()[:1]:
                    slider.press("ArrowRight")
                    settle(page)
                assert page.locator("#fit-view .problem").text_content() == "", model
                assert f"--model {model} " in page.locator("#shell").text_content()


def test_a_refused_value_is_explained(page, url):
    page.goto(url)
    sees(page, "#reasons tfoot", "242,825")
    type_in(page, "bandwidth, typed", "-1")
    sees(page, "#fit-view .problem", "above 0")


@pytest.mark.skipif(os.name != "posix", reason="the command is for a POSIX shell")
def test_an_upload_stays_text_and_its_fit_can_be_repeated(page, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "it's $odd.csv"
    path.write_text(ODD_TABLE)
    page.goto(url)
    sees(page, "#plot", "price")
    page.locator("#file").set_input_files(path)
    for place in ["#features", "#plot", "#query"]:
        sees(page, place, MARKUP)
    assert page.locator("body script").count() == 0

    page.get_by_label("Model", exact=True).select_option("ridge")
    type_in(page, "alpha, typed", "2")
    sees(page, "#shell", "--alpha 2")
    with page.expect_download() as download:
        page.get_by_text("Download model").click()
    shell = f'kernfit() {{ "{sys.executable}" -m kernfit "$@"; }}\n'
    subprocess.run(
        ["sh", "-ec", shell + page.locator("#shell").text_content()], env=ENVIRONMENT, check=True
    )
    names = {}
    exec(page.locator("#python").text_content(), names)
    models = [kernfit.load(download.value.path()), kernfit.load("model.kf"), names["model"]]
    # The slope is Sxy / (Sxx + alpha × variance), about the means 3.5 and 5.
    expected = 5 + 2.5 * 23 / (17.5 + 2 * 17.5 / 6)
    assert [model.predict({MARKUP: [6.0]})[0] for model in models] == pytest.approx([expected] * 3)


@pytest.mark.parametrize("coef0", [0, 2])
def test_the_plane_separates_the_lifted_rings(url, coef0):
    parameters = {"kernel": "polynomial", "degree": 2, "gamma": 0.5, "coef0": coef0, "C": 10}
    asked = json.dumps({"parameters": parameters, "theme": "light"})
    answer = json.load(send(url, "api/rings", asked).getresponse())
    places = np.array([[*point["at"], 1] for point in answer["points"]])
    sides = np.array([1 if point["ring"] == "outer" else -1 for point in answer["points"]])
    assert np.min(sides * (places @ answer["plane"])) == pytest.approx(1, abs=0.01)


def test_the_rings_turn_and_no_line_separates_them(page, url):
    page.goto(url + "#rings")
    sees(page, "#rings-view .verdict", "separates all 160")
    assert page.locator("#space circle").count() == 160
    before = page.locator("#space .plane").get_attribute("points")
    page.locator("#space").press("ArrowLeft")
    assert page.locator("#space .plane").get_attribute("points") != before
    page.locator("#rings-view select").select_option("linear")
    sees(page, "#rings-view .verdict", "gets only")


def test_descent_crawls_arrives_or_diverges(page, url):
    page.goto(url + "#descent")
    for rate, verdict in [("0.005", "Still on its way"), ("0.6", "Reached"), ("2", "Diverged")]:
        type_in(page, "learning_rate, typed", rate)
        sees(page, "#descent-view .verdict", verdict)
        sees(page, "#path", re.compile(f"learning rate {rate}"))


def test_a_name_stays_text_in_the_report_and_the_svg(page, tmp_path):
    (tmp_path / "odd.csv").write_text(ODD_TABLE)
    for line in [
        "fit odd.csv -t y -m linear -o m.kf",
        "report m.kf odd.csv -o out.html",
        "plot m.kf odd.csv -o out.svg",
    ]:
        subprocess.run([*COMMAND, *line.split()], env=ENVIRONMENT, cwd=tmp_path, check=True)
    for name in ["out.html", "out.svg"]:
        page.goto((tmp_path / name).as_uri())
        sees(page, ":root", MARKUP)
        assert page.locator("script").count() == 0
