"""The page, as text and in a browser."""

import re
import shutil

import numpy as np
import pytest

from scoredenoise.report import Sampler, write_report

pytest.importorskip("plotly")
MARKUP = "</script></title><img src=x onerror=\"document.title='ran'\"><a href='x'>$body</a>"


def page(path, before, after, **texts):
    sampler = Sampler()
    sampler.add(before, after)
    write_report(path, sampler, **{"title": "a.ply", **texts})
    return path.read_text(encoding="utf-8")


def test_the_figures_are_in_file_units(tmp_path, sphere):
    noisy, clean = sphere(3000, 0.01)
    shown = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page(tmp_path / "a.html", 1000 * noisy, 1000 * clean)))
    assert float(shown["Estimated noise before"]) == pytest.approx(10, rel=0.1)
    assert float(shown["Estimated noise after"]) < 0.5
    assert float(shown["Median move"]) == pytest.approx(15.4, rel=0.05)


@pytest.mark.parametrize(
    ("points", "charts"),
    [
        (np.empty((0, 3)), 0),
        (np.full((9, 3), np.nan), 0),
        (np.ones((500, 3)), 0),
        (np.arange(30.0).reshape(10, 3) ** 2, 7),
        (np.outer(np.arange(1, 300), [1, 0, 0]), 7),
        (np.vstack([np.eye(3), [[1e9, 0, 0]]]), 7),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_clouds_get_a_page(tmp_path, points, charts):
    assert page(tmp_path / "a.html", points, points).count('<div class="chart">') == charts


def test_a_browser_draws_it_offline_turns_both_views_and_shows_text_as_text(tmp_path, sphere):
    api, chromium = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    texts = {"title": MARKUP + "\udcff", "unit": MARKUP, "facts": {MARKUP: MARKUP}, "notes": [MARKUP]}
    page(tmp_path / "a.html", *sphere(800, 0.02), **texts)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        tab, events = browser.new_context(offline=True).new_page(), []
        tab.on("pageerror", lambda error: events.append(error))
        tab.on("request", lambda request: events.append(request.url) if "://" in request.url[:8] else None)
        tab.goto((tmp_path / "a.html").as_uri())
        tab.locator(".chart[data-drawn]").nth(6).wait_for(timeout=90_000)
        assert tab.inner_text("h1") == MARKUP + "?" and tab.inner_text("li") == MARKUP
        assert tab.locator("img, a").count() == 0 and MARKUP in tab.locator(".xtitle").last.text_content()
        assert tab.locator(".scatterlayer .point").count() > 400 and tab.locator(".heatmaplayer image").count() == 1

        eyes = "['scene', 'scene2'].map(name => document.querySelector('.chart').layout[name].camera.eye)"
        start, canvas = tab.evaluate(eyes), tab.locator("canvas").first
        canvas.drag_to(canvas, source_position={"x": 200, "y": 200}, target_position={"x": 330, "y": 260})
        tab.wait_for_timeout(500)
        left, right = tab.evaluate(eyes)
        assert left == right != start[0]
        assert events == [(tmp_path / "a.html").as_uri()]
