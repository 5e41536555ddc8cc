"""`report.html`: one file that works offline. Its template, style and scripts are in `web/`."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

from hdrbench.core.atomic import replacing
from hdrbench.core.settings import digest
from hdrbench.reporting.columns import DEFAULT_VERSUS
from hdrbench.reporting.page_data import page_data
from hdrbench.reporting.page_scenes import Scenes, preview_bytes
from hdrbench.reporting.summary import summaries
from hdrbench.results.folder import Results

PAGE = "report.html"
WEB = Path(__file__).with_name("web")
SCENES_MARK = "<!-- scenes -->"  # the place in the template for the scenes' pictures and curves
SCENE = '<script type="application/json" id="scene-{}-{}">{}</script>\n'


def write_page(results: Results, folder: Path, versus: str = DEFAULT_VERSUS) -> Path:
    """Write the page of some results, unless the one that is there already shows them.

    Args:
        results: One run, or merged ones.
        folder: The folder to write into.
        versus: The baseline, from which differences are taken.

    Returns:
        The page's path.
    """
    path, stamp = folder / PAGE, _stamp(results, versus)
    if path.is_file():
        with path.open("rb") as file:
            if file.readline() == stamp.encode():
                return path
    found = summaries(results, versus)
    before, _, after = html(page_data(results, found, served=False)).partition(SCENES_MARK)
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as page:
        page.write(stamp + before)
        for place, details in Scenes(results, found).within_budget():
            page.write(SCENE.format(*place, as_json(details)))
        page.write(after)
    return path


def html(data: Mapping[str, Any]) -> str:
    """Assemble the page, without the pictures and curves of its scenes.

    Args:
        data: What `page_data` gives.

    Returns:
        The HTML, which holds its style, its scripts and the charting library.
    """
    # An import map lets the scripts be ordinary modules, though they all lie in one file.
    modules = {f"page/{path.name}": _script_address(path) for path in sorted(WEB.glob("*.js"))}
    return Template(_text("page.html")).substitute(
        style=_text("page.css"),
        modules=json.dumps({"imports": modules}),
        library=_text("vendor/chart.umd.min.js"),
        licences=_text("vendor/LICENSE.md"),
        data=as_json(data),
    )


def as_json(value: Any) -> str:
    """Write JSON that is safe within a script element.

    Args:
        value: Plain dictionaries, lists, text and numbers.

    Returns:
        The JSON, with null for NaN and a string for an infinity.

    Example:
        >>> print(as_json(["</script>", math.nan, math.inf]))
        ["\\u003c/script>",null,"Infinity"]
    """
    return json.dumps(_finite(value), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def _stamp(results: Results, versus: str) -> str:
    """The page's first line, with a hash of all that it is made from."""
    record = results.run.model_dump(mode="json", exclude={"reused"})
    scenes = [scene for dataset in results.run.datasets.values() for scene in dataset.scenes.values()]
    pictures = preview_bytes(results, [*scenes, *results.run.jobs])
    return f"<!-- hdrbench {digest(record, results.scores.to_csv(), pictures, html({}), versus)} -->\n"


def _text(name: str) -> str:
    return (WEB / name).read_text("utf-8")


def _script_address(path: Path) -> str:
    return "data:text/javascript;charset=utf-8;base64," + b64encode(path.read_bytes()).decode()
