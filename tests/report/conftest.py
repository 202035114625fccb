import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import pplbench
from tests.report.gallery import MARKUP

_FLAGS = ["--disable-quic", "--disable-background-networking", "--enable-unsafe-swiftshader"]
_PATIENCE_MS = 180_000


@pytest.fixture(scope="session")
def make_run(tmp_path_factory):
    return lambda name, spec: pplbench.run(
        spec, tmp_path_factory.mktemp("runs") / name, progress=False
    )


@pytest.fixture(scope="session")
def normal(make_run, toy_spec):
    """Right, wrong, stuck and failed chains, an approximation and a point estimate."""
    spec = toy_spec(
        good={"warmup_offset": 0.5},
        narrow={"spread": 0.5},
        stuck={"fault": "constant"},
        broken={"fault": "raise"},
    )
    spec["ppls"] += toy_spec(method="independent", **{MARKUP: {}})["ppls"]
    spec["ppls"] += toy_spec(method="mode", point={})["ppls"]
    spec["plugins"].append(str(Path(__file__).with_name("gallery.py")))
    return make_run("normal", spec | {"model": {"class": "gallery"}})


@pytest.fixture(scope="session")
def sweep(make_run, toy_spec):
    spec = toy_spec(good={}, wide={"spread": 2})
    return make_run("sweep", spec | {"sweep": {"model.args.n": [200, 20]}, "repeats": 2})


@pytest.fixture(scope="session")
def all_failed(make_run, toy_spec):
    spec = toy_spec(broken={"fault": "raise"})
    spec["ppls"] += toy_spec(method="absent", missing={})["ppls"]
    return make_run("failed", spec)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


@pytest.fixture
def visit(browser):
    """Open a run's report. Afterwards, insist on no error and no request."""
    contexts, faults = [], []

    def open_report(run, fragment="", **options):
        contexts.append(browser.new_context(offline=True, **options))
        page, address = contexts[-1].new_page(), (run.folder / "report.html").as_uri()
        page.set_default_timeout(_PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        local = (address, "data:", "blob:")
        page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
        page.goto(address + fragment)
        return page

    open_report.faults = faults
    yield open_report
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def compiles(tmp_path):
    finder = shutil.which("pdflatex") and shutil.which("kpsewhich")
    if not finder or subprocess.run([finder, "booktabs.sty"], capture_output=True).returncode:
        pytest.skip("needs pdflatex and booktabs, as in Debian's texlive-latex-recommended")

    def typeset(tables):
        inputs = [rf"\input{{{table.relative_to(tmp_path)}}}\par" for table in tables]
        lines = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", *inputs]
        (tmp_path / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]))
        command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode"]
        return subprocess.run([*command, "paper.tex"], cwd=tmp_path, capture_output=True)

    return typeset
