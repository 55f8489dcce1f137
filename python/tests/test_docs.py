"""The manual's examples run, in order, in a folder that has examples/."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("kernfit ")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore::kernfit.KernfitWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_shell_examples(page):
    script = "\n".join([f'kernfit() {{ "{sys.executable}" -m kernfit "$@"; }}', *commands(page)])
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    subprocess.run(["sh", "-ec", script], env=environment, check=True)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(source, id=f"{page.name}-{number}")
        for page in PAGES
        for number, source in enumerate(blocks(page, "rust"))
    ],
)
def test_rust_examples(source):
    built = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
    crates = [f"--extern={name}={built}/lib{name}.rlib" for name in ("kernfit", "kernfit_io")]
    compile_it = ["rustc", "-", "--edition=2024", "-o", "example", "-L", built / "deps", *crates]
    subprocess.run(compile_it, input=source.encode(), check=True)
    subprocess.run(["./example"], check=True)
