"""The HTML report, as headless Chromium shows it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from sample_report import finding, hostile_report, launch, report, write_sources

from gridcheck.report.html_check import as_html
from gridcheck.report.models import AxisMap, CoverageMap, Report
from gridcheck.report.sources import Sources

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    def show(sample, **options):
        path = tmp_path / "report.html"
        path.write_text(as_html(sample, Sources(write_sources(tmp_path))), encoding="ascii")
        page = browser.new_page(**options)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    return show


def test_host_and_kernel_stand_side_by_side(show):
    host, kernel = show(report()).locator(".line.marked").all()
    assert (host.inner_text().strip(), kernel.inner_text().strip()) == (
        "dispatch(groups);",
        "out[group * 16 + lane] = 0;",
    )
    assert host.bounding_box()["x"] + host.bounding_box()["width"] < kernel.bounding_box()["x"]


def test_the_map_is_drawn_to_scale(show):
    page = show(report())
    written, missed = (page.locator(f"rect.{kind}").bounding_box()["width"] for kind in ("written", "missed"))
    assert missed / written == pytest.approx(3, rel=0.01)
    assert page.locator("line.tile").count() == (40 - 1) + (4 - 1)


def test_an_overrun_lies_outside_the_output_and_a_huge_axis_stays_small(show):
    axis = AxisMap("x", 2**31, 1, [(0, 2**31 + 1)])
    page = show(Report([finding(coverage=CoverageMap("out", [axis], 0))], [launch()]))
    overrun, outline = (page.locator(f"rect.{kind}").bounding_box() for kind in ("overrun", "outline"))
    assert overrun["width"] >= 2
    assert overrun["x"] == pytest.approx(outline["x"] + outline["width"], abs=4)
    assert page.locator("svg *").count() < 10


def test_launches_are_grouped_by_verdict_and_link_to_their_findings(show):
    page = show(report())
    assert "a call to pick" in page.locator("#unknown tbody").inner_text()
    assert "assumes: the grid is the extent of y" in page.locator("#proved tbody").inner_text()
    page.locator("#failed a").click()
    assert "160..639" in page.locator(":target h3").inner_text()


def test_project_text_stays_text(show):
    page = show(hostile_report())
    assert page.locator("script").count() == 0
    assert "<script>document.title='ran'</script>" in page.locator("h3").inner_text()


@pytest.mark.parametrize(("scheme", "colour"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(18, 21, 26)")])
def test_the_page_follows_the_colour_scheme_and_fits_a_phone(show, scheme, colour):
    page = show(report(), color_scheme=scheme, viewport={"width": 380, "height": 700})
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == colour
    assert page.evaluate("document.documentElement.scrollWidth") == 380
