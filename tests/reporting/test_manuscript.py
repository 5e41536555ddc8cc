import re
import subprocess
from pathlib import Path

import pytest
from made_up import FAILED, made_up, saved

import hdrbench
from hdrbench import InputError
from hdrbench.catalog.dataset_card import DatasetCard
from hdrbench.catalog.method_card import MethodCard
from hdrbench.metrics import METRICS
from hdrbench.reporting import figures
from hdrbench.reporting.bibliography import CATALOGUE, bibliography
from hdrbench.results.record import MetricRecord

PSNR = {"linear": [20, 25, 30, 35], "lift(top=6)": [24, 28, 33, 39], "best": [40, 46, 50, 56]}
ERRORS = {"linear": [3, 4, 3, 4], "lift(top=6)": [1, FAILED, 1, 1], "best": [2, 2, 2, 2]}
PAPER = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\begin{document}
See Table~\ref{tab:d}. \input{run/report/table-d} \input{run/report/table-suite}
\nocite{*}\bibliographystyle{plain}\bibliography{run/report/references,all}
\end{document}
"""


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take most of a report's time, and have tests of their own."""
    monkeypatch.setattr(figures, "ranking", lambda *_: None)
    monkeypatch.setattr(figures, "quality_and_time", lambda *_: None)


def body(name="table-d.tex"):
    table = Path("run/report", name).read_text()
    return [line.split(" & ") for line in table.split("\\midrule\n")[1].split(" \\\\\n")[:-1]]


def keys(bib):
    return re.findall(r"^@\w+\{(.*),", bib, re.MULTILINE)


def test_a_table_to_input_has_real_headings_a_label_and_a_short_caption():
    hdrbench.report(saved({"d": {"pu21_psnr": PSNR, "dr_error": ERRORS}}))
    table = Path("run/report/table-d.tex").read_text()
    assert r"PU21-PSNR\\(dB)~$\uparrow$" in table
    assert r"\label{tab:d}" in table
    assert not any(words in table for words in ("documentclass", "pu21", "hdrbench run"))
    best, lift, _ = body()
    assert (best[1], best[-1]) == (r"\textbf{48.00}", r"\textbf{2.00}")
    assert (lift[1], lift[-1]) == (r"\underline{31.00}", "failed")


def test_rows_and_columns_are_chosen_ordered_and_renamed(cli):
    run = saved({"d": {"pu21_psnr": PSNR, "dr_error": ERRORS}})
    rows = ["--row", "linear", "--row", "lift(top=6)=Ours (γ=2)"]  # noqa: RUF001
    assert cli("report", run, *rows, "--column", "pu21_psnr=PSNR").status == 0
    assert [row[:3] for row in body()] == [
        ["linear", r"\underline{27.50}", "2"],
        [r"Ours ($\gamma$=2)", r"\textbf{31.00}", "1"],
    ]
    assert "Method & PSNR & Rank" in Path("run/report/table-d.tex").read_text()
    assert "best" in Path("run/report/report.md").read_text()
    hdrbench.report(run, rows={"best": "Theirs", "linear": "Input"}, versus="best")
    assert [(row[0], row[3]) for row in body()] == [("Theirs", "--"), ("Input", "$-$20.50")]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rows": "bets=Ours"}, "Did you mean 'best'"),
        ({"rows": ["best", "best=Again"]}, "twice"),
        ({"columns": "psnr"}, "unknown metric"),
        ({"versus": "nobody"}, "unknown method"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_written(options, words):
    with pytest.raises(InputError, match=words):
        hdrbench.report(saved({"d": {"pu21_psnr": PSNR}}), **options)
    assert not Path("run/report").exists()


def test_the_references_follow_the_cards():
    methods = {
        "linear": {},
        "multiview": {"citation": MethodCard.load(MethodCard.built_in()["multiview"]).citation},
        "carded": {"citation": "ignored", "bibtex": "@article{mine2030, title = {Mine}}"},
        "namesake": {"citation": "Wang et al. 2004, Another paper"},
        "bare@home": {},
    }
    results = made_up({"d": {"pu21_psnr": dict.fromkeys(methods, (1,))}}, methods=methods)
    results.run.metrics["pu21_psnr"].citation = METRICS["pu21_psnr"].crf.citation
    bib = bibliography(results.run)
    assert bib.splitlines()[:6] == [
        "% method linear: hdrbench",
        "% method multiview: mohan2022, eilertsen2017",
        "% method carded: mine2030",
        "% method namesake: method-namesake",
        "% method bare at home: its card gives no citation",
        "% metric pu21_psnr: mantiuk2021, hanji2022",
    ]
    assert "howpublished = {{Wang et al. 2004, Another paper}}" in bib
    assert len(keys(bib)) == len(set(keys(bib))) == 7


def test_every_built_in_paper_has_a_full_entry():
    cards = {name: MethodCard.load(path) for name, path in MethodCard.built_in().items()}
    datasets = {name: DatasetCard.load(path) for name, path in DatasetCard.built_in().items()}
    results = made_up(
        {name: {"m": dict.fromkeys(cards, (1,))} for name in datasets},
        methods={name: {"citation": card.citation} for name, card in cards.items()},
        about={name: {"citation": card.citation} for name, card in datasets.items()},
    )
    results.run.metrics = {name: MetricRecord(**metric.facts()) for name, metric in METRICS.items()}
    bib = bibliography(results.run)
    dated_but_only_quoted = re.findall(r"howpublished = \{\{(.* (?:19|20)\d\d\b.*|.*BT\..*)\}\}", bib)
    assert dated_but_only_quoted == [r"Aky{\"{u}}z et al. 2007"]
    assert "no citation" not in bib


@pytest.mark.slow
def test_the_tables_and_references_compile_in_a_paper(program):
    odd = "<b>50% & _x} $y^2$ \\ #[a] ~--é中\t"
    methods = {odd: {"citation": odd, "from_leaderboard": True, "trained_on": ["d"]}}
    suite = {"d": {"suite": {"name": "open", "version": 1, "hash": "abc"}}}
    hdrbench.report(
        saved({"d": {"pu21_psnr": PSNR | {odd: [1, 2, 3, 4]}, odd: ERRORS}}, methods=methods, about=suite)
    )
    Path("paper.tex").write_text(PAPER)
    Path("all.bib").write_text(CATALOGUE.read_text("utf-8"))
    latex = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "paper"]
    subprocess.run(latex, check=True)
    assert b"Warning" not in subprocess.check_output([program("bibtex"), "paper"])
    subprocess.run(latex, check=True)
    text = subprocess.check_output([program("pdftotext"), "paper.pdf", "-"], text=True)
    assert all(words in text for words in ("See Table 1", "<b>50% &", "U+4E2D", "Deep reverse tone mapping"))


def test_methods_with_like_names_each_keep_their_citation():
    methods = {"my_net": {"citation": "First paper"}, "my-net": {"citation": "Second paper"}}
    bib = bibliography(made_up({"d": {"pu21_psnr": dict.fromkeys(methods, (1,))}}, methods=methods).run)
    assert bib.splitlines()[:2] == ["% method my_net: method-my-net", "% method my-net: method-my-net-2"]
    assert "First paper" in bib
    assert "Second paper" in bib


@pytest.mark.parametrize("heading", ["Method", "Rank"])
def test_a_chosen_heading_replaces_no_other_column(heading):
    hdrbench.report(saved({"d": {"pu21_psnr": PSNR}}), columns={"pu21_psnr": heading})
    assert body()[0][:3] == ["best", r"\textbf{48.00}", "1"]
