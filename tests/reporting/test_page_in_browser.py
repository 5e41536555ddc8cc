"""The page in Chromium, at a desktop's size and at a phone's. All tests share one browser and one run."""

import re
import shutil
import subprocess
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from made_up import FAILED, made_up
from material import lamp_video, write_frames
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import stats
from serving import serving

import hdrbench
from hdrbench.io import write_exr
from hdrbench.metrics.encoding import pu21
from hdrbench.reporting.page import write_page
from hdrbench.results import previews

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

FLARE, PLAIN, SCRIPT = "=1+1", "<b>50% & _x", "<!--<script>alert(1) $x^2$ \\ {#} [a] ~"
FLARING_FRAME = 22  # it lies in the video's second group of frames
DESKTOP = {"viewport": {"width": 1400, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PIXELS = "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
SOFTWARE_WEBGPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Videos with awkward names, a still, wide frames and a grid, with a method that always fails."""
    folder = tmp_path_factory.mktemp("page")
    with chdir(folder):
        flaring = lamp_video(1, frames=25)
        flaring[FLARING_FRAME] *= 5
        for name, frames in {FLARE: flaring, PLAIN: lamp_video(2), SCRIPT: lamp_video(3)}.items():
            write_frames(Path("videos", name), frames)
        write_frames(Path("shapes/wide"), lamp_video(frames=2, height=24, width=240))
        write_exr(Path("shapes/still.exr"), lamp_video()[0])
        write_frames(Path("views/room"), lamp_video(frames=4))
        Path("grid.toml").write_text('root = "views"\ngrid = "2x2"')
        Path("mine.py").write_text("def broken(sdr):\n    raise ValueError('no good')")
        methods, metrics = ["boost", "landis", "mine.py:broken"], ["pu21_psnr", "dr_error", "smoothness"]
        with pytest.raises(hdrbench.JobsFailed):
            hdrbench.run(methods, ["videos", "shapes", "grid.toml"], metrics, out="run", jobs=1)
    return hdrbench.Results.load(folder / "run")


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=SOFTWARE_WEBGPU)


@pytest.fixture
def visit(browser, results):
    """Opens the run's page or another. Any error, dialog or request to elsewhere fails the test."""
    tabs, trouble = [], []

    def open_tab(address=None, device=DESKTOP, script="", **view):
        address = address or (results.folder / "report.html").as_uri()
        tabs.append(tab := browser.new_page(**device))
        tab.add_init_script(script)
        tab.on("pageerror", lambda error: trouble.append(error))
        tab.on("dialog", lambda dialog: trouble.append(dialog))
        tab.on("console", lambda message: message.type != "error" or trouble.append(message.text))
        ours = (address.partition("#")[0], "data:")
        tab.on("request", lambda request: request.url.startswith(ours) or trouble.append(request))
        tab.goto(f"{address}#{urlencode(view)}" if view else address)
        return drawn(tab)

    yield open_tab
    for tab in tabs:
        tab.close()
    assert not trouble


def drawn(tab):
    expect(tab.locator("#panels")).to_have_attribute("aria-busy", "false")
    return tab


def panel(tab, label):
    return drawn(tab).locator(
        "figure", has=tab.get_by_role("img", name=label, exact=True, include_hidden=True)
    )


def pixels(tab, label):
    return np.reshape(panel(tab, label).locator("canvas").evaluate(PIXELS), (37, 53, 4))[..., :3]


def chart(tab, place, expression):
    return tab.locator(f"#{place} canvas").evaluate(
        f"canvas => (chart => {expression})(Chart.getChart(canvas))"
    )


def point_at(tab, label, column, row):
    window = panel(tab, label).locator(".window")
    box = window.bounding_box()
    window.hover(position={"x": (column + 0.5) / 53 * box["width"], "y": (row + 0.5) / 37 * box["height"]})


def value(tab, label):
    return float(re.search(r"([\d.]+) cd/m²", panel(tab, label).locator(".readout").inner_text())[1])


def log_mean(light):
    return np.exp(np.log(light + previews.KNEE).mean((0, 1)))


def saved(tab, button):
    with tab.expect_download() as download:
        button.click()
    return Image.open(download.value.path()).convert("RGB")


def test_panels_show_the_scored_light_of_any_frame_and_play_in_step(visit, results):
    tab = visit(scene=FLARE, exposure=-3)
    canvas = tab.locator("#curves canvas")
    canvas.click(
        position=chart(tab, "curves", f"({{x: chart.scales.x.getPixelForValue({FLARING_FRAME}), y: 60}})")
    )
    expect(tab.locator("#frame-name")).to_have_text(f"frame {FLARING_FRAME}")
    white = results.run.datasets["videos"].scenes[FLARE].shown.gain
    for label, method in {"SDR input": None, "boost": "boost", "Reference": "reference"}.items():
        light = results.clip(FLARE, method, as_scored=True)[FLARING_FRAME]
        shown = 8 * (pixels(tab, label) / 255) ** 2.2
        # Compression smooths the wall's coloured noise, and keeps the mean of its logarithm.
        # One 8-bit code of the video is a step of 4%.
        assert log_mean(shown) == pytest.approx(log_mean(np.minimum(light / white, 8)), rel=0.05)
    expect(panel(tab, "broken")).to_contain_text("no good")

    tab.evaluate("""() => {
        window.drawnFrames = [];
        const put = CanvasRenderingContext2D.prototype.putImageData;
        CanvasRenderingContext2D.prototype.putImageData = function (...given) {
            drawnFrames.push(document.getElementById("frame").valueAsNumber);
            put.apply(this, given);
        };
    }""")
    tab.click("#play")
    expect(tab.locator("#play")).to_have_text("Pause")
    frames = tab.evaluate("""async () => {
        while (drawnFrames.length < 30) await new Promise(requestAnimationFrame);
        return drawnFrames.slice(0, 30);
    }""")
    assert frames == np.repeat([23, 24, 0, 1, 2, 3], 5).tolist()


def test_the_address_holds_the_view_and_back_restores_it(visit):
    tab = visit()
    tab.select_option("#metric", "dr_error")
    tab.select_option("#scene", SCRIPT)
    tab.fill("#frame", "4")
    tab.fill("#exposure", "1")
    tab.check("#clipped")
    before, captions = pixels(tab, "boost"), tab.locator("figcaption").all_inner_texts()
    address = tab.url
    tab.goto("data:text/html,elsewhere")
    tab.go_back()
    for again in (drawn(tab), visit(address)):
        assert [again.input_value(menu) for menu in ("#metric", "#scene")] == ["dr_error", SCRIPT]
        assert again.locator("figcaption").all_inner_texts() == captions
        assert np.array_equal(pixels(again, "boost"), before)
    assert visit(scene="gone", frame=999, zoom="x", layout="<b>").input_value("#layout") == "all"


def test_wipe_flip_zoom_and_saving(visit):
    tab = visit(scene=FLARE, layout="wipe", left="(input)", right="(reference)", exposure=-3, wipe=0.8)
    tab.locator(".divider").hover()
    box = tab.locator(".window").first.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def brightest():
        return np.array(Image.open(BytesIO(tab.locator(".window").first.screenshot())))[
            60:-60, 20:300, 2
        ].max()

    def wipe_to(share):
        tab.locator(".divider").hover()
        tab.mouse.down()
        tab.mouse.move(box["x"] + share * box["width"], middle[1])
        tab.mouse.up()

    of_input = brightest()
    wipe_to(0.01)
    assert float(tab.input_value("#wipe")) == pytest.approx(0.01, abs=0.011)
    assert brightest() > of_input + 30  # the lamp is on the left, and only the reference has its light

    tab.mouse.move(*middle)
    tab.mouse.wheel(0, -600)
    expect(tab.locator("#zoom")).to_have_value("4")
    picture = saved(tab, tab.locator("#save-view"))
    assert picture.width > 1000
    assert np.array(picture)[16:36].max() > 200, "the heading is missing"
    tab.click("#reset")
    expect(tab.locator("#zoom")).to_have_value("1")

    tab.select_option("#layout", "flip")
    for shown, concealed in (("SDR input", "Reference"), ("Reference", "SDR input")):
        expect(panel(tab, shown)).to_be_visible()
        expect(panel(tab, concealed)).to_be_hidden()
        tab.click("#flip")
    assert saved(tab, tab.locator("#ranking .save")).getpixel((1, 1)) == (255, 255, 255)


def test_the_local_viewer_gives_exact_values_errors_and_outlines(visit, results):
    truth, output = (results.clip(PLAIN, m, as_scored=True)[1] for m in ("reference", "linear"))
    with serving(results) as viewer:
        tab = visit(viewer.address, scene=PLAIN, frame=1)
        point_at(tab, "linear", 18, 15)
        luminance = truth[15, 18] @ [0.2126, 0.7152, 0.0722]
        assert value(tab, "Reference") == pytest.approx(luminance, rel=1e-3)

        tab.check("#error")
        heat = pixels(tab, "linear")
        key = np.array(Image.open(BytesIO(tab.locator("#error-colours").screenshot())))[5, :, :3]
        error = np.abs(pu21(output) - pu21(truth)).mean(-1)
        assert error.max() > 64
        assert tab.locator("#error-ticks span").last.inner_text() == "64"
        assert np.abs(heat - key[(np.minimum(error / 64, 1) * (len(key) - 1)).astype(int)]).max() < 12

        tab.check("#clipped")
        outline, clipped = (pixels(tab, "linear") != heat).any(-1), (results.clip(PLAIN)[1] == 255).any(-1)
        assert outline.any()
        assert not (outline & clipped).any()

        tab.uncheck("#exact")
        point_at(tab, "linear", 18, 15)
        assert value(tab, "Reference") == pytest.approx(luminance, rel=0.25)
        expect(panel(tab, "Reference")).to_contain_text("≈")


def test_numbers_say_what_they_are(visit, results):
    tab = visit(first="boost", second="landis")
    scores = results.scores.query("dataset == 'videos' and metric == 'pu21_psnr'")
    values = scores.pivot(index="scene", columns="method", values="value")
    p = min(1, 3 * stats.ttest_rel(values.boost, values.landis).pvalue)
    expect(tab.locator("#pair")).to_contain_text(f"{(values.boost - values.landis).mean():+.2f} dB")
    expect(tab.locator("#pair")).to_contain_text("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
    expect(tab.locator("#meaning")).to_contain_text("higher is better")
    expect(tab.locator("#method-meanings")).to_contain_text("the input, linearised")
    expect(tab.locator("#ranking tr", has_text="broken")).to_contain_text("failed")
    assert not chart(tab, "time", "chart.options.scales.y.reverse")

    tab.check("#gain")
    gains = (values.boost - values.linear).sort_values(ascending=False)
    for order in (gains.index, gains.index[::-1]):
        tab.locator("#scenes thead").get_by_text("boost").click()
        assert tab.locator("#scenes tbody th").all_inner_texts() == list(order)

    tab.select_option("#metric", "dr_error")
    assert chart(tab, "time", "chart.options.scales.y.reverse")
    tab.select_option("#metric", "smoothness")
    expect(tab.locator("#ranking h2")).to_contain_text("Means of")
    expect(tab.locator("#ranking .place1")).to_have_count(0)
    expect(tab.locator("#time")).to_be_hidden()


def test_the_keyboard_reaches_the_scenes_and_works_the_viewer(visit):
    tab = visit(scene=FLARE)
    tab.locator("#scenes thead button").last.focus()
    for _ in range(2):
        tab.keyboard.press("Tab")
    name = tab.locator(":focus").inner_text()
    assert tab.locator(":focus").evaluate("node => getComputedStyle(node).outlineStyle") == "solid"
    tab.keyboard.press("Enter")
    for key in ("ArrowRight", "ArrowRight", "ArrowUp", "+"):
        drawn(tab).keyboard.press(key)
    found = [tab.input_value(control) for control in ("#scene", "#frame", "#exposure", "#zoom")]
    assert found == [name, "2", "-1.5", "1.4"]
    assert all(tab.locator("canvas").evaluate_all("nodes => nodes.map(node => node.ariaLabel)"))


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_stills_grids_and_wide_frames_fit_the_screen(visit, device):
    tab = visit(device=device)
    for dataset, scene, aspect in (
        ("shapes", "still", 53 / 37),
        ("shapes", "wide", 10),
        ("grid", "room", 53 / 37),
    ):
        tab.select_option("#dataset", dataset)
        tab.select_option("#scene", scene)
        box = panel(tab, "boost").locator("canvas").bounding_box()
        assert box["width"] >= 240
        assert box["width"] / box["height"] == pytest.approx(aspect, rel=0.02)
        assert tab.locator("#play").is_visible() == (scene != "still")
        assert tab.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
    expect(tab.locator("#frame-name")).to_have_text("view 0")


def test_on_a_phone_a_swipe_scrolls_and_a_pinch_zooms(visit):
    tab = visit(device=PHONE)
    session = tab.context.new_cdp_session(tab)

    def touch(*steps):
        window = panel(tab, "boost").locator(".window")
        window.evaluate("node => node.scrollIntoView({block: 'center'})")
        start = tab.evaluate("scrollY")
        for place, fingers in enumerate(steps):
            points = [{"x": 195 + x, "y": 422 + y} for x, y in fingers]
            session.send(
                "Input.dispatchTouchEvent",
                {"type": "touchMove" if place else "touchStart", "touchPoints": points},
            )
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        return tab.evaluate("scrollY") - start

    assert touch(*([(-spread, 0), (spread, 0)] for spread in range(30, 91, 20))) == 0
    expect(tab.locator("#zoom")).to_have_value("3")
    tab.click("#reset")
    assert touch(*([(0, -up)] for up in range(0, 200, 20))) > 50


def test_a_suite_comes_first_and_prints_whole(visit, program):
    random = np.random.default_rng(0)
    names = ["linear", *(f"a_long_method_name_{number}" for number in range(14))]
    tracks = {
        name: {"pu21_psnr": {m: random.normal(25, 2, 4) for m in names}} for name in ("video", "photos")
    }
    about = {name: {"suite": {"name": "open", "version": 1, "hash": "abc"}} for name in tracks}
    methods = {names[1]: {"from_leaderboard": True}}
    methods |= {
        name: {"name": "mine", "swept": {"mine.level": level}} for level, name in enumerate(names[2:4])
    }
    tab = visit(write_page(made_up(tracks, about=about, methods=methods), Path.cwd()).as_uri())
    expect(tab.locator("h2").first).to_contain_text("Suite open")
    expect(tab.locator("#sweeps canvas")).to_have_count(2)
    tab.locator("#suites").get_by_role("button", name="photos").click()
    expect(tab.locator("h1")).to_have_text("photos")
    expect(tab.locator("#ranking table")).to_contain_text(f"{names[1]} (stored)")
    expect(tab.locator("#viewer-note")).to_contain_text("no pictures")

    last_column = tab.locator("#scenes td:last-child").all_inner_texts()
    tab.pdf(path="page.pdf", prefer_css_page_size=True)
    printed = subprocess.check_output([program("pdftotext"), "page.pdf", "-"], text=True)
    assert all(text in printed for text in [*last_column, "higher is better"])


def test_failed_and_infinite_scores_leave_a_page(visit):
    perfect = {"linear": [20, 21, 22], "exact": [np.inf] * 3, "late": [25, FAILED, None]}
    datasets = {"perfect": {"pu21_psnr": perfect}, "lost": {"pu21_psnr": {"linear": [FAILED] * 3}}}
    datasets["undefined"] = {"pu21_psnr": {"linear": [np.nan] * 3}}
    tab = visit(write_page(made_up(datasets), Path.cwd()).as_uri())
    assert tab.locator("#scenes tbody tr").nth(1).locator("td").all_inner_texts() == ["∞", "21.00", "–"]
    for dataset, note in (("lost", "it broke"), ("undefined", "Undefined for every scene")):
        tab.select_option("#dataset", dataset)
        expect(drawn(tab).locator("#notes")).to_contain_text(note)


def test_previews_of_release_0_3_are_shown(visit):
    folder = shutil.copytree(Path(__file__).parents[1] / "format1_previews", Path.cwd() / "old")
    tab = visit(write_page(hdrbench.Results.load(folder), folder).as_uri())
    before = pixels(tab, "boost")
    tab.click("#forth")
    expect(tab.locator("#frame-name")).to_have_text("frame 2")  # it kept six of the nine frames
    later = pixels(tab, "boost")
    assert not np.array_equal(later, before)
    point_at(tab, "boost", 5, 5)
    expect(panel(tab, "boost")).to_contain_text("× the input's white")
    tab.check("#error")
    assert not np.array_equal(pixels(tab, "boost"), later)


def test_an_hdr_display_is_sent_light_above_white(visit, results):
    """No HDR display is at hand, so one is pretended, and WebGPU runs in software."""
    script = """
        window.matchMedia = () => ({matches: true});
        window.written = [];
        const write = GPUQueue.prototype.writeTexture;
        GPUQueue.prototype.writeTexture = function (target, pixels, ...rest) {
            written.push(new Float16Array(pixels.buffer).reduce((a, b) => Math.max(a, b)));
            write.call(this, target, pixels, ...rest);
        };"""
    tab = visit(script=script, scene=PLAIN)
    tab.check("#hdr")
    peak = results.clip(PLAIN, "reference", as_scored=True)[0].max()
    white = results.run.datasets["videos"].scenes[PLAIN].shown.gain
    assert drawn(tab).evaluate("written.at(-1)") == pytest.approx((peak / white) ** (1 / 2.2), rel=0.1)
