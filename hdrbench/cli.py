"""The command line. Each command imports what it needs, so that --help and list answer at once."""

import json
import math
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import hdrbench
from hdrbench import options as o
from hdrbench.errors import InputError, JobsFailed, unknown
from hdrbench.methods import DEFAULT_METHOD
from hdrbench.stopping import collect_rarely, stop_promptly

app = typer.Typer(
    help="Benchmark inverse tone mapping: from 8-bit video and stills to HDR.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hdrbench {hdrbench.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def run(
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="M",
            help="A name, all, a card, file.py:name or LABEL=FOLDER. Repeats. Default: the controls.",
        ),
    ] = None,
    datasets: Annotated[
        list[str] | None,
        Option("--dataset", metavar="D", help="A name, a card or a path. Repeats. Default: demo."),
    ] = None,
    metrics: o.Metrics = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. Default: runs/<dataset>.")
    ] = None,
    root: o.Root = None,
    protocol: o.Protocol = None,
    frames: o.Frames = None,
    scenes: o.Scenes = None,
    overrides: o.Overrides = None,
    transfer: o.Transfer = None,
    primaries: o.Primaries = None,
    fps: o.Fps = None,
    grid: o.Grid = None,
    view: o.View = None,
    ppd: o.Ppd = None,
    diagonal: o.Diagonal = None,
    resolution: o.Resolution = None,
    distance: o.Distance = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    jobs: o.Jobs = None,
    backend: o.Backend = "joblib",
    keep_predictions: o.KeepPredictions = True,
) -> None:
    """Render SDR inputs, run methods, and score them."""
    values = o.given(locals())
    from hdrbench.reporting.text import tables
    from hdrbench.request import Request
    from hdrbench.runner import benchmark

    results = benchmark(Request.parse(values, "run"))
    print(
        tables(results, shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf), flush=True
    )
    print(f"\nResults are in {results.folder}. Open {results.folder / 'report.html'}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def score(
    test: Annotated[Path, Argument(help="An HDR still, video or folder of frames.")],
    reference: Annotated[Path | None, Argument(help="Its ground truth.")] = None,
    sdr: Annotated[
        Path | None, Option("--input", metavar="SDR", help="The input that TEST was made from.")
    ] = None,
    metrics: o.Metrics = None,
    absolute: Annotated[bool, Option("--absolute", help="Both are in cd/m²: score them as stored.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print one object from metric to value.")] = False,
    transfer: o.Transfer = None,
    primaries: o.Primaries = None,
    input_transfer: o.InputTransfer = None,
    fps: o.Fps = None,
    grid: o.Grid = None,
    view: o.View = None,
    ppd: o.Ppd = None,
    diagonal: o.Diagonal = None,
    resolution: o.Resolution = None,
    distance: o.Distance = None,
    maps: Annotated[Path | None, Option(metavar="DIR", help="Write HDR-VDP's maps of visibility.")] = None,
    overwrite: o.Overwrite = False,
    overrides: o.Overrides = None,
    device: o.Device = "auto",
) -> None:
    """Score files that you already have."""
    options = o.given(locals())
    del options["as_json"]
    values = dict(hdrbench.score(input=options.pop("sdr", None), **options).to_numpy())
    if as_json:
        print("{" + ", ".join(f"{json.dumps(name)}: {_json_number(v)}" for name, v in values.items()) + "}")
    else:
        _print_rows([(name, "undefined" if math.isnan(v) else f"{v:.4f}") for name, v in values.items()])


def _json_number(value: float) -> str:
    """JSON has no infinity, but parsers read 1e999 as one."""
    return "null" if math.isnan(value) else json.dumps(value).replace("Infinity", "1e999")


@app.command()
def expand(
    sdr: Annotated[Path, Argument(help="An SDR video, folder of frames or still.")],
    out: Annotated[Path, Argument(help="A .mp4, .mov or .exr file, or a folder for EXR frames.")],
    method: Annotated[str, Option(metavar="M", help="A name, a card or file.py:name.")] = DEFAULT_METHOD,
    transfer: Annotated[
        str | None, Option(metavar="pq|hlg", help="Of the video. Default: pq, as HDR10.")
    ] = None,
    white: Annotated[float, Option(metavar="NITS", help="Where the input's white is shown.")] = 203,
    peak: Annotated[
        float | None, Option(metavar="NITS", help="Clip the video here. Default: its format's limit.")
    ] = None,
    crf: Annotated[
        float | None, Option(metavar="N", help="x265's quality; 0 is lossless. Default: 18.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="x265's effort. Default: medium.")] = None,
    input_transfer: o.InputTransfer = None,
    primaries: o.Primaries = None,
    fps: o.Fps = None,
    grid: o.Grid = None,
    overrides: o.Overrides = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    overwrite: o.Overwrite = False,
) -> None:
    """Turn SDR into HDR10, HLG or EXR with any method."""
    hdrbench.expand(**o.given(locals()))


@app.command()
def render(
    hdr: Annotated[str, Argument(help="An HDR clip, or a dataset's name, card or folder.")],
    out: Annotated[Path, Argument(help="A folder for the PNG files and exposures.csv.")],
    references: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the exposed references, as EXR.")
    ] = None,
    as_dataset: Annotated[
        bool, Option("--as-dataset", help="Numbered pictures in HDR are stills, not one video.")
    ] = False,
    root: o.Root = None,
    protocol: o.Protocol = None,
    frames: o.Frames = None,
    scenes: o.Scenes = None,
    overrides: o.Overrides = None,
    transfer: o.Transfer = None,
    primaries: o.Primaries = None,
    fps: o.Fps = None,
    grid: o.Grid = None,
    view: o.View = None,
    overwrite: o.Overwrite = False,
) -> None:
    """Write the exact SDR inputs of a clip or dataset."""
    hdrbench.render(**o.given(locals()))


@app.command()
def train(
    method: Annotated[str, Argument(help="fusion, multiview, a zero-shot method or a card.")],
    dataset: Annotated[str, Option(metavar="D", help="A name, a card or a folder of HDR pictures.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: trained/<method>.")] = None,
    root: o.Root = None,
    scenes: o.Scenes = None,
    overrides: o.Overrides = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
) -> None:
    """Train a method's weights. The same command resumes."""
    print(hdrbench.train(**o.given(locals())))


@app.command()
def report(
    runs: Annotated[list[Path], Argument(help="The folders of one or more runs.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: report, within a lone run's folder.")
    ] = None,
) -> None:
    """Write a run's tables, statistics, figures and page."""
    hdrbench.report(runs, out=out)


@app.command()
def reproduce(
    paper: Annotated[str, Argument(help="banterle2024, mohan2022 or a card.")],
    tables: Annotated[list[str] | None, Option("--table", metavar="N", help="Repeats. Default: all.")] = None,
    datasets: Annotated[
        list[str] | None, Option("--dataset", metavar="[ROLE=]D", help="In place of the paper's. Repeats.")
    ] = None,
    practical: Annotated[
        bool, Option("--practical", help="Use the small recipes and the open datasets.")
    ] = False,
    plan: Annotated[bool, Option("--plan", help="Only print the plan.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/<paper>.")] = None,
    protocol: o.Protocol = None,
    frames: o.Frames = None,
    overrides: o.Overrides = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    jobs: o.Jobs = None,
    backend: o.Backend = "joblib",
    keep_predictions: o.KeepPredictions = True,
) -> None:
    """Run a paper's tables, beside its published numbers."""
    hdrbench.reproduce(**o.given(locals()), show=print)


@app.command()
def check(
    run: Annotated[Path, Argument(help="A run's folder.")],
    baseline: Annotated[Path, Option(metavar="FILE", help="The scores that it should have.")],
    update: Annotated[bool, Option("--update", help="Write the baseline from this run.")] = False,
) -> None:
    """Compare a run with a baseline. It exits with 1 if any score has drifted."""
    verdict = hdrbench.check(run, baseline, update=update)
    print(verdict.markdown(), end="")
    raise typer.Exit(0 if verdict.passed else 1)


@app.command()
def store(
    run: Annotated[Path, Argument(help="A run's folder.")],
    prune: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="Delete what is `unused` by the latest run, all `predictions`, or all `frames`.",
        ),
    ] = None,
) -> None:
    """Show what a run's folder stores, or make room in it. Scores always stay."""
    sizes = hdrbench.stored(run, prune=prune).to_numpy()
    rows = [(kind, f"{used / 1e6:9.1f} MB", f"{unused / 1e6:9.1f} MB") for kind, used, unused in sizes]
    _print_rows([("", "latest run".rjust(12), "unused".rjust(12)), *rows])


@app.command("check-method")
def check_method(
    method: Annotated[str, Argument(help="A name, a card or file.py:name.")],
    overrides: o.Overrides = None,
    device: o.Device = "auto",
) -> None:
    """Try and time a method. It checks size, finiteness, channel order, exposure and determinism."""
    rows = hdrbench.check_method(**o.given(locals()))
    _print_rows([(check, "ok" if passed else "FAILED", detail) for check, passed, detail in rows.to_numpy()])
    raise typer.Exit(0 if rows.passed.all() else 1)


@app.command("list")
def list_(
    kind: Annotated[str | None, Argument(help="methods, datasets, metrics, protocols or ablations.")] = None,
) -> None:
    """Show what exists, and what is ready on this machine."""
    from hdrbench.inventory import SECTIONS

    if kind and kind not in SECTIONS:
        raise unknown("list", kind, SECTIONS)
    for name in [kind] if kind else [section for section in SECTIONS if section != "ablations"]:
        if not kind:
            print(f"{name}:")
        _print_rows(SECTIONS[name](), indent="" if kind else "  ")


def _print_rows(rows: list[Any], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def main() -> None:
    stop_promptly()
    collect_rarely()
    dispatch()


def dispatch() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="hdrbench")
    except (InputError, JobsFailed, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
