"""Experiments, doses, the search, the report and Ctrl-C, as a user meets them."""

import json
import math
import os
import pty
import random
import signal
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from harness import EXAMPLES, PROGRAM, odesmith

THEOPHYLLINE = [EXAMPLES / "theophylline.ode", EXAMPLES / "theophylline.csv"]
RATES = ["--estimate", "ka,ke,V"]
BOLUS = "A' = -k * A\nA(0) = 0\nC = A / V\non AMT then A = A + AMT\nk = 1\nV = 1\n"
VOLUMES = {"ann": 20, "bob": 35}


def dosing_table():
    """Two doses of 100, with a trough level listed before the second and a peak after it."""
    lines = ["id,t,AMT,C"]
    for name, volume in VOLUMES.items():
        trough = 100 * math.exp(-0.2 * 12)
        rows = [(0, 100, None), (3, "", 100 * math.exp(-0.6)), (12, "", trough), (12, 100, None)]
        rows += [(12, "", trough + 100), (15, "", (trough + 100) * math.exp(-0.6))]
        lines += [f"{name},{t},{dose},{a / volume if a else ''}" for t, dose, a in rows]
    return "\n".join(lines) + "\n"


def test_a_table_of_doses_with_a_volume_for_each_subject(write, tmp_path):
    files = [write("m.ode", BOLUS), write("d.csv", dosing_table()), "--group", "id"]
    saved = tmp_path / "fit.json"
    result = odesmith("fit", *files, "--estimate", "k", "--each", "V", "--json", "-o", saved).json
    found = {name: entry["value"] for name, entry in result["parameters"].items()}
    assert found == pytest.approx({"k": 0.2, "V@ann": 20, "V@bob": 35}, rel=1e-6)

    run = odesmith("simulate", *files, "--params", saved, "--at", 3, "--json")
    levels = [100 * math.exp(-0.6) / volume for volume in VOLUMES.values()]
    assert run.json["columns"]["C"] == pytest.approx(levels, rel=1e-5)
    assert odesmith("fit", *files, "--params", saved, "--evaluate", "--json").json["rss"] < 1e-9


def test_several_tables_fit_as_their_union(write):
    lines = THEOPHYLLINE[1].read_text().splitlines()[3:]
    parts = [write(f"{k}.csv", "\n".join(["t,C", *lines[k::2]])) for k in (0, 1)]
    whole = odesmith("fit", *THEOPHYLLINE, *RATES, "--json").json
    assert odesmith("fit", THEOPHYLLINE[0], *parts, *RATES, "--json").json == whole


def test_the_result_does_not_depend_on_the_threads():
    runs = [odesmith("fit", *THEOPHYLLINE, *RATES, "--json", "--threads", n) for n in (1, 3)]
    assert runs[0].stdout == runs[1].stdout


def test_between_equal_optima_the_guess_decides():
    guesses = [[], ["--set", "ka=0.1", "--set", "ke=1", "--set", "V=0.02"]]
    usual, flipped = (odesmith("fit", *THEOPHYLLINE, *RATES, "--json", *g).json for g in guesses)
    assert usual["parameters"]["ka"]["value"] > usual["parameters"]["ke"]["value"]
    for one, other in (("ka", "ke"), ("ke", "ka")):
        known = usual["parameters"][other]["value"]
        assert flipped["parameters"][one]["value"] == pytest.approx(known, rel=1e-5)


def test_starts_can_be_shared_among_runs(write):
    data = "t,y\n" + "".join(f"{t / 2},{math.sin(2 * t) + 0.1 * (-1) ** t}\n" for t in range(30))
    files = [write("m.ode", "y = sin(w * t)\nw = 1 {min = 0.1, max = 6}\n"), write("d.csv", data)]

    def rss(first, count):
        options = ["--estimate", "w", "--json", "--first-start", first, "--starts", count]
        return odesmith("fit", *files, *options).json["rss"]

    singles = [rss(first, 1) for first in range(30)]
    assert max(singles) > 2 * min(singles)
    for first in range(0, 30, 3):
        assert rss(first, 3) == pytest.approx(min(singles[first : first + 3]), rel=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--noise", "lg"], "did you mean 'log'"),
        (["--bounds", "ka=2:3"], "outside its bounds"),
        (["--bounds", "ka=3"], "LOW:HIGH"),
        (["--bounds", "dose=1:9"], "'dose' is not estimated"),
        (["--prior", "ka=cauchy:1:1"], "normal and lognormal"),
        (["--prior", "ka=normal:1:0"], "above zero"),
        (["--sigma", "gut=1"], "'gut' is not measured"),
        (["--sigma", "C=1", "--noise", "poisson"], "contradicts"),
        (["--each", "V"], "--group"),
        (["--starts", "0"], "--starts"),
        (["--first-start", "2000000"], "--first-start"),
        (["--evaluate"], "either"),
    ],
)
def test_bad_options_are_refused(options, words):
    assert words in odesmith("fit", *THEOPHYLLINE, *RATES, *options, status=2).stderr


def test_a_table_of_unknown_columns_is_refused_by_their_names(write):
    table = write("d.csv", "t,conc\n1,2\n2,3\n")
    message = odesmith("fit", THEOPHYLLINE[0], table, *RATES, status=2).stderr
    assert "named 'conc'" in message
    assert "one of gut and C" in message


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_needs_no_other_file(tmp_path):
    odesmith("fit", *THEOPHYLLINE, *RATES, "--profile", "--report", tmp_path / "fit.html")
    page = Page(tmp_path / "fit.html")
    for words in ("Residuals", "Correlations", "Other optima", "gut' = -ka * gut", "95 % bands"):
        assert words in page.text
    assert page.tags.count("svg") == 7  # The fit, two of residuals, three profiles and the starts.
    assert not page.attributes & {"src", "href"}


def test_the_plot_shows_the_hidden_state(tmp_path):
    odesmith("fit", *THEOPHYLLINE, *RATES, "--plot", tmp_path / "fit.svg")
    labels = list(ElementTree.parse(tmp_path / "fit.svg").getroot().itertext())
    assert {"gut [mg/kg]", "C [mg/L]"} <= set(labels)


def test_text_stays_text_in_the_report(write, tmp_path):
    markup = "<script>a&b</script>"
    model = write("<b>m.ode", BOLUS + f"# {markup}\nspare = 1 [<i>]\n")
    data = write("d.csv", dosing_table().replace("ann", markup))
    options = ["--group", "id", "--estimate", "k,spare", "--each", "V"]
    odesmith("fit", model, data, *options, "--report", tmp_path / "fit.html")
    page = Page(tmp_path / "fit.html")
    assert not {"script", "b", "i"} & set(page.tags)
    assert f"V@{markup}" in page.text


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best(tmp_path):
    screen, terminal = pty.openpty()
    command = [PROGRAM, "fit", *THEOPHYLLINE, *RATES, "--starts", "1000000", "-o", "fit.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal) as run:
        os.close(terminal)
        shown = b""
        while shown.count(b"Ctrl-C") < 10:  # The first may be drawn before any descent.
            shown += os.read(screen, 1000)
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=60) == 3
    os.close(screen)
    result = json.loads((tmp_path / "fit.json").read_text())
    assert not result["converged"]
    assert "interrupted" in result["warnings"][-1]
    best = odesmith("fit", *THEOPHYLLINE, *RATES, "--json").json
    assert result["rss"] == pytest.approx(best["rss"], rel=1e-3)


def test_values_rounded_to_zero_do_not_pass_for_exact(write):
    """Synthetic data: 5 % of noise on 10 exp(-t), printed with two decimals."""
    draw = random.Random(1)
    rows = [f"{t},{10 * math.exp(-t) * draw.gauss(1, 0.05):.2f}" for t in range(1, 25)]
    model, data = (
        write("m.ode", "x' = -k*x\nx(0) = 10\nk = 2"),
        write("d.csv", "\n".join(["t,x", *rows])),
    )
    result = odesmith("fit", model, data, "--estimate", "k", "--noise", "combined", "--json").json
    assert result["noise"]["x"]["sd"] >= 0.0028
    assert result["parameters"]["k"]["lower"] < 1 < result["parameters"]["k"]["upper"]


def test_values_of_a_fit_that_did_not_converge_come_with_a_warning(write):
    model = write("m.ode", "x' = -k*x\nx(0) = 1\nk = 2")
    stored = write("f.json", '{"format": 1, "converged": false, "parameters": {"k": {"value": 0}}}')
    run = odesmith("simulate", model, "--params", stored, "--at", 1, "--strict", status=3)
    assert run.stderr.count("did not converge") == 1 and run.rows[0]["x"] == 1


def test_one_option_takes_several_pairs(write):
    model, data = (
        write("m.ode", "x' = a\ny' = b\nx(0) = 0\ny(0) = 0\na = 0\nb = 0"),
        write("d.csv", "t,P,Q\n1,2,3"),
    )
    options = ("--set", "a=2,b=3", "--map", "P=x,Q=y", "--evaluate", "--json")
    assert odesmith("fit", model, data, *options).json["rss"] == pytest.approx(0, abs=1e-20)
    assert "'0,5' is not a number" in odesmith("check", model, "--set", "a=0,5", status=2).stderr
