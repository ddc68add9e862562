"""The page of a plan, as headless Chromium shows it."""

import shutil

import pytest
from gguf import GGMLQuantizationType as Type
from planner.engines import QMM, chunk_engine
from planner.model_files import write_model
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture
def show(command, tmp_path):
    """The browser starts once the command is done, since that forks."""
    stops = []

    def show(*words, **options):
        path = tmp_path / "plan.html"
        command(*words, "--format=html", "--output", path)
        stops.append(playwright := sync_playwright().start())
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(**options)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    yield show
    for playwright in stops:
        playwright.stop()


def test_the_sweep_is_a_step_chart_to_scale(show):
    words = ("--set=N=1024,K=64,group_size=32,bits=4,dtype=F16", "--sweep=M=1..128")
    page = show("plan", QMM, *words, color_scheme="dark", viewport={"width": 400, "height": 800})
    line, band = (page.locator(selector).bounding_box() for selector in ("path.steps", "rect.padding"))
    assert band["width"] / line["width"] == pytest.approx(16 / 128, rel=0.05)
    assert line["height"] / band["height"] == pytest.approx(3 / 4, rel=0.08)
    assert {"33", "65", "97"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("tbody tr").count() == 5
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize("name", ["plan", "check"])
def test_the_layers_have_a_table_and_the_hole_a_picture(show, tmp_path, name):
    model = write_model(tmp_path / "<img src=x>.gguf", [Type.Q6_K, Type.Q6_K, Type.Q8_0])
    layers = show(name, chunk_engine(tmp_path, "broken"), "--model", model).locator("#layers")
    assert layers.locator("tbody tr").first.locator("td").all_inner_texts()[:7] == [
        *("0..1", "Q6_K", "16 × 16", "16", "640", "40", "10")
    ]
    written, missed = (layers.locator(f"rect.{kind}").bounding_box()["width"] for kind in ("written", "missed"))
    assert missed / written == pytest.approx(3, rel=0.01)
    assert "<img src=x>.gguf" in layers.inner_text()
