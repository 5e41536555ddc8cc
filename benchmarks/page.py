"""Time the writing, opening and playing of a page as large as the whole suite's, with 15 methods.

python benchmarks/page.py [FOLDER]

One real run of the demo gives the previews. Its scenes and methods are repeated, with made-up scores, up to
the size of the suite. This needs Playwright and Chromium. The page is kept if a folder is given.
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import hdrbench
from hdrbench.reporting.page import write_page
from hdrbench.results.folder import NAMES
from hdrbench.results.record import SuiteRecord

SCENES_OF_TRACKS = {"clean": 50, "wild": 50, "photos": 9, "graphics": 12}
METHODS = ["linear", *(f"method_{number}" for number in range(1, 15))]
TARGET_SECONDS, PLAYED_SECONDS = 2, 3
COUNT_FRAMES = """seconds => new Promise((resolve) => {
    let count = 0;
    const name = document.getElementById("frame-name");
    new MutationObserver(() => count++).observe(name, { childList: true });
    document.getElementById("play").click();
    setTimeout(() => resolve(count), 1000 * seconds);
})"""


def enlarged(results):
    """The results of one scene, repeated for every track, scene and method."""
    run, random = results.run, np.random.default_rng(0)
    [dataset], job = run.datasets.values(), run.jobs[-1]
    [scene] = dataset.scenes.values()
    suite = SuiteRecord(name="made-up", version=1, hash="0")
    datasets = {
        track: dataset.model_copy(update={"suite": suite, "scenes": {f"s{n}": scene for n in range(count)}})
        for track, count in SCENES_OF_TRACKS.items()
    }
    keys = [(track, *key) for track in datasets for key in product(datasets[track].scenes, METHODS)]
    jobs = [job.model_copy(update=dict(zip(NAMES, key, strict=False))) for key in keys]
    methods = dict.fromkeys(METHODS, run.methods[job.method])
    scores = pd.DataFrame([(*key, metric) for key in keys for metric in run.metrics], columns=NAMES)
    frames = scores.merge(pd.DataFrame({"frame": range(scene.length)}), how="cross")
    return replace(
        results,
        run=run.model_copy(update={"datasets": datasets, "methods": methods, "jobs": jobs}),
        scores=scores.assign(value=random.normal(25, 2, len(scores)), status="ok"),
        frames=frames.assign(value=random.normal(25, 2, len(frames))),
    )


def measure(folder):
    hdrbench.run("boost", "demo", scenes="clouds", out=folder, jobs=1)
    results, start = enlarged(hdrbench.Results.load(folder)), time.process_time()
    page = write_page(results, folder)
    print(
        f"Written in {time.process_time() - start:.1f} s of CPU time, with {page.stat().st_size / 1e6:.0f} MB"
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 900})
        tab.goto(page.resolve().as_uri(), wait_until="commit")
        tab.wait_for_selector("#panels[aria-busy=false]")
        seconds = tab.evaluate("performance.now()") / 1000
        print(f"Opened, with its pictures, in {seconds:.2f} s; the target is {TARGET_SECONDS} s")
        rate = tab.evaluate(COUNT_FRAMES, PLAYED_SECONDS) / PLAYED_SECONDS
        print(f"{tab.locator('figure').count()} panels play at {rate:.0f} frames a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch))
