"""The page in Chromium. The views are judged by their pixels."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from scoredenoise.cameras import Pinhole

MARKUP = "</script></title><img src=x onerror=\"document.title='ran'\"><a href='x'>$body</a>"
TIMEOUT = 120_000
FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, 100))))"


@pytest.fixture(scope="module")
def browser():
    api, chromium = pytest.importorskip("playwright.sync_api"), shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def opened(browser):
    """Open a page offline. It must raise no error, and ask for nothing."""
    context, events = browser.new_context(offline=True), []
    context.set_default_timeout(TIMEOUT)

    def open_page(path, width=800):
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 700})
        tab.on("pageerror", lambda error: events.append(error))
        tab.on("request", lambda ask: "://" in ask.url[:8] and ask.url != path.as_uri() and events.append(ask.url))
        tab.goto(path.as_uri())
        tab.wait_for_function("() => !document.querySelector('.chart:not([data-drawn])')")
        tab.evaluate("document.querySelector('.views').scrollIntoView({block: 'center'})")
        return tab

    yield open_page
    context.close()
    assert events == []


def views(tab):
    """Two (H, W) masks of the blue pixels, for before and after."""
    tab.wait_for_function(f"() => {FRAMES}.then(() => true)")
    picture = Image.open(io.BytesIO(tab.screenshot(clip=tab.locator(".views").bounding_box()))).convert("RGB")
    red, _, blue = np.asarray(picture, int).transpose(2, 0, 1)
    drawn = (blue > red + 20)[: picture.height // 2 * 2, : picture.width // 2 * 2]
    halves = np.split(drawn.copy(), 2, axis=int(picture.width > picture.height))
    for half in halves:
        half[:26, :60] = False  # The title's letters have coloured fringes.
    return halves


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def assert_framed(view):
    rows, columns = np.nonzero(view)
    assert view.shape[1] / view.shape[0] == pytest.approx(4 / 3, rel=0.02)
    assert min(rows.min(), columns.min(), len(view) - 1 - rows.max(), view.shape[1] - 1 - columns.max()) > 0
    assert max(np.ptp(rows) / len(view), np.ptp(columns) / view.shape[1]) > 0.9


def test_the_views_move_as_one(report, opened):
    points = np.random.default_rng(0).random((300, 3)) ** 2 * [30, 10, 4] + [500_000, 5_400_000, 100]
    tab = opened(report(points, points))
    box = tab.locator(".views").bounding_box()
    left, right, y = box["x"] + box["width"] / 4, box["x"] + box["width"] * 3 / 4, box["y"] + box["height"] / 2
    seen = [views(tab)[0]]
    assert_framed(seen[0])

    def assert_both_moved():
        before, after = views(tab)
        assert overlap(before, after) > 0.9 and overlap(before, seen[-1]) < 0.5
        seen.append(before)

    for x in left, right:
        tab.mouse.move(x, y)
        tab.mouse.wheel(0, 240 if x == left else -240)
        assert_both_moved()
    tab.mouse.down()
    tab.mouse.move(right - 60, y + 20)
    assert_both_moved()
    tab.mouse.move(left, box["y"] - 40)
    tab.mouse.up()
    assert_both_moved()
    tab.mouse.move(left, y)
    assert overlap(views(tab)[0], seen[-1]) > 0.99

    tab.get_by_text("Whole cloud", exact=True).click()
    assert_both_moved()
    assert overlap(seen[-1], seen[0]) > 0.99
    tab.mouse.move(left, y)
    tab.mouse.down(button="right")
    tab.mouse.move(left + 30, y + 20)
    assert_both_moved()
    assert np.argwhere(seen[-1]).min(axis=0) - np.argwhere(seen[0]).min(axis=0) == pytest.approx([20, 30], abs=8)


def test_a_phone_stacks_the_views_and_sees_what_the_sensor_saw(report, opened):
    seen = np.ones((30, 40), bool)
    seen[:15, 20:] = False
    depth = np.linspace(3, 1, 30)[:, None] * np.ones(40)
    points = Pinhole.from_fov(40, 30, 57).back_project(depth)[seen]
    tab = opened(report(points, points * 1.001, sensor=np.zeros(3)), width=400)
    assert tab.evaluate("document.documentElement.scrollWidth") == 400
    for width, wide in (400, 368), (900, 434):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.wait_for_function("() => document.querySelector('.chart svg').clientWidth == innerWidth - 30")
        tab.evaluate("document.querySelector('.views').scrollIntoView({block: 'center'})")
        for view in views(tab):
            assert_framed(view)
            quarters = [[part.mean() for part in np.array_split(half, 2, axis=1)] for half in np.array_split(view, 2)]
            assert (np.array(quarters) > 0.1).tolist() == [[True, False], [True, True]]
            assert view.shape[1] == pytest.approx(wide, abs=3)


def test_the_charts_are_drawn_and_text_stays_text(report, opened, sphere):
    texts = {"title": MARKUP + "\udcff", "unit": MARKUP, "facts": {MARKUP: MARKUP}, "notes": [MARKUP]}
    tab = opened(report(*sphere(800, 0.02), **texts))
    assert tab.inner_text("h1") == MARKUP + "?" and tab.inner_text("li") == MARKUP
    assert tab.locator("img, a").count() == 0 and MARKUP in tab.locator(".xtitle").last.text_content()
    assert tab.locator(".scatterlayer .point").count() > 400 and tab.locator(".heatmaplayer image").count() == 2
    letters = [title[0] for title in tab.locator("h3").all_inner_texts() if title[1] == "."]
    assert tab.locator(".flat .annotation-text").all_text_contents() == letters != []
