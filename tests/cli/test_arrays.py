"""Arrays in the notation, and whole arrays in the options."""

import json
import random
import subprocess
from math import cos, exp, factorial, pi, sin

import pytest
from harness import EXAMPLES, PROGRAM, odesmith
from pytest import approx
from test_tune import ask

ROD = """n = 9
dx = 1 / (n + 1)
D = 1
u[0] = 0
u[n + 1] = 0
u[i]' = D * (u[i - 1] - 2 * u[i] + u[i + 1]) / dx^2 for i in 1..n
u[i](0) = sin(pi * i * dx) for i in 1..n
time from 0 to 0.1
"""
DECAYS = """n = 3
u[i]' = -k[i] * u[i] for i in 1..n
u[i](0) = 1 for i in 1..n
k[i] = i {min = 0} for i in 1..n
"""
LINEAR = """x[i]' = sum(M[i, j] * x[j] for j in 1..2) for i in 1..2
M = [[-1, 2],
     [0, -3]]
x(0) = [1, 1]
"""
MODELICA = """model M
  parameter Real k[3] = {1, 2, 3};
  Real u[3](each start = 1, each fixed = true);
equation
  der(u) = -k .* u;
end M;
"""


def rod(n, i, t, diffusion=1):
    """The sine is an eigenvector of the second difference."""
    return sin(pi * i / (n + 1)) * exp(-diffusion * t * (2 * (n + 1) * sin(pi / (2 * n + 2))) ** 2)


@pytest.fixture
def at_one(write):
    """The row at t = 1, without the time."""

    def run(text, *options, name="m.ode"):
        row = odesmith("simulate", write(name, text), "--at", 1, *options).rows[0]
        del row["t"]
        return row

    return run


@pytest.mark.parametrize("n", [1, 2, 9, 60])
def test_set_resizes(write, n):
    row = odesmith("simulate", write("m.ode", ROD), "--at", 0.1, "--set", f"n={n}").rows[0]
    assert list(row) == ["t", *(f"u[{i}]" for i in range(1, n + 1))]
    assert list(row.values())[1:] == approx([rod(n, i, 0.1) for i in range(1, n + 1)], rel=1e-6)


def test_a_size_that_follows_from_others(at_one):
    text = "m = 2\nn = 2 * m\ny = t * sum(i for i in 1..n)"
    assert at_one(text, "--set", "m=5") == {"y": 55}
    assert at_one(text, "--set", "m=5,n=4") == {"y": 10}
    text = "size = [1, 2]\ny[g] = t * sum(i for i in 1..size[g]) for g in 1..2"
    assert at_one(text, "--set", "size=[3,4]") == {"y[1]": 6, "y[2]": 10}
    assert at_one(text, "--set", "size=3") == {"y[1]": 6, "y[2]": 6}


def test_two_indices_and_their_commas(write):
    model = write("m.ode", "u[i, j] = t * (10 * i + j) for i in 1..2, j in i..2")
    assert (
        odesmith("simulate", model, "--at", 1).stdout
        == 't,"u[1,1]","u[1,2]","u[2,2]"\n1,11,12,22\n'
    )
    chosen = odesmith("simulate", model, "--at", 1, "--columns", "u[2, 2],u[1,1]")
    assert chosen.rows == [{"t": 1, "u[2,2]": 22, "u[1,1]": 11}]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("y = t * product(i for i in 1..5)", 120),
        ("y = t * mean(i^2 for i in 1..3)", 14 / 3),
        ("y = max(t * i * (5 - i) for i in 1..5) - min(t * i for i in -2..2)", 8),
        ("y = t + sum(i for i in 1..0) + product(i for i in 1..0)", 2),
        ("y = t * sum(sum(j for j in 1..i) for i in 1..4)", 20),
        ("k = [5, 6, 7]\nnext = [2, 3, 1]\ny = t * k[next[next[1]]]", 7),
        ("wrap(i) = mod(i - 1, 3) + 1\nk = [5, 6, 7]\ny = t * k[wrap(0)]", 7),
        ("k = [5, 6]\ny = t * sum(i > 1 and k[i - 1] > t for i in 1..3)", 2),
        ("k = [5, 6]\ny = t * sum(if mod(i, 2) == 0 then k[i / 2] else 0 for i in 1..5)", 11),
        ("f[i](x) = x^i for i in 1..3\ny = f[3](2 * t)", 8),
        ("k = [5, 6]\nf(k) = 2 * k\ny = f(k[2] * t)", 12),
        ("y[1]' = 0\ny[1](0) = 0\nd2z[i]/dt2 = i for i in 2..2\nz[2](0) = 0\nz[2]'(0) = 0", None),
        ("for = 2\nin = 3\nsum = 4\nat = 5\ny = t * sum(for * in * sum * at for i in 1..in)", 360),
        ("sum(a, b) = a - b\nmin = 3\ny = sum(t, 5) + min(min * i for i in 1..2)", -1),
        ("k = 2[1]\nm = (k)[1]\ny = k * m * t [1]", 4),
    ],
)
def test_expressions(at_one, text, value):
    row = at_one(text)
    assert row["y"] == approx(value) if value else row["z[2]"] == approx(1)


def test_a_condition_on_other_parameters_stays_free(write):
    model = write("m.ode", "edge = 1.5\ny = t * sum(if i < edge then 1 else 0 for i in 1..4)")
    assert odesmith("sweep", model, "--vary", "edge=0,2.5,9", "--at", 1).column("y") == [0, 2, 4]


def test_one_that_guards_a_missing_element_is_a_size(write, at_one):
    text = "m = 2\nk = [5, 6]\ny = t * sum(if i <= m then k[i] else 0 for i in 1..4)"
    assert at_one(text, "--set", "m=1") == {"y": 5}
    assert (
        "'m' fixes" in odesmith("sweep", write("m.ode", text), "--vary", "m=1,2", status=2).stderr
    )


def test_all_elements_of_a_statement_are_columns(at_one):
    row = at_one("f[i] = if i < 3 then f[i + 1] + t else 0 for i in 1..3")
    assert list(row.items()) == [("f[1]", 2), ("f[2]", 1), ("f[3]", 0)]


def test_implicit_equations_boundaries_and_delays(at_one):
    row = at_one("i * x[i]' + x[i] = 0 for i in 1..2\nx(0) = [1, 1]")
    assert row == approx({"x[1]": exp(-1), "x[2]": exp(-0.5)}, rel=1e-6)
    row = at_one(
        "y[i]'' = 0 for i in 1..2\ny(0) = [0, 0]\ny[i](2) = i for i in 1..2", "--columns", "y"
    )
    assert row == approx({"y[1]": 0.5, "y[2]": 1})
    row = at_one("x[i]' = -x[i](t - 1) for i in 1..2\nx[i](t < 0) = i * t for i in 1..2")
    assert row == approx({"x[1]": 0.5, "x[2]": 1})


def test_inputs(write):
    model = write("m.ode", "input w[i] for i in 1..2\nx' = sum(i * w[i] for i in 1..2)\nx(0) = 0")
    table = write("d.csv", "t,w[1],w[2]\n0,1,10\n1,1,10\n")
    assert odesmith("simulate", model, table, "--at", 1).column("x") == approx([21])


def test_an_event_for_each_element(at_one):
    row = at_one(
        "v[i]' = i + 0.5 for i in 1..3\nv[i](0) = 0 for i in 1..3\nc' = 0\nc(0) = 0\n"
        "when v[i] > 1 then v[i] = 0, c = c + i for i in 1..3"
    )
    assert row == approx({"v[1]": 0.5, "v[2]": 0.5, "v[3]": 0.5, "c": 1 + 4 + 9}, rel=1e-6)


def test_one_event_sets_all_elements_at_once(at_one):
    row = at_one(
        "N[a]' = 0 for a in 1..3\nN(0) = [1, 2, 3]\n"
        "every 1 from 1 then N[1] = 0, N[a] = N[a - 1] for a in 2..3"
    )
    assert row == {"N[1]": 0, "N[2]": 1, "N[3]": 2}


def test_an_index_or_a_size_converts_no_unit(at_one):
    text = """n = 100
    L = 50 [cm]
    dx = L / n [m]
    w = [100, 1000]
    x[i] = i * dx * t [cm] for i in n - 1..n
    y[i] = w[i] * dx * t for i in 1..2 [mm]
    """
    assert at_one(text) == approx({"x[99]": 49.5, "x[100]": 50, "y[1]": 500, "y[2]": 5000})


def test_the_example_rod_follows_fourier():
    def temperature(t):
        rates = [(k + 0.5) * pi for k in range(50)]
        return 100 - 80 * sum(2 / r * sin(r) * exp(-1.11 * t * (r / 30) ** 2) for r in rates)

    run = odesmith("simulate", EXAMPLES / "rod.ode", "--at", "100,600", "--set", "n=160")
    assert run.column("far_end") == approx([temperature(100), temperature(600)], rel=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_random_stencils_agree_with_python(at_one, seed):
    draw = random.Random(seed)
    n, m, shift = draw.randint(1, 5), draw.randint(1, 4), draw.randint(-2, 2)
    a = [[draw.randint(-9, 9) for _ in range(m)] for _ in range(n)]
    row = at_one(
        f"a = {a}\nb[i] = t * sum(if i + {shift} >= 1 and i + {shift} <= {n} "
        f"then j * a[i + {shift}, j] else 100 for j in i..{m}) + t for i in 1..{n}"
    )
    assert list(row.values()) == [
        1
        + sum(j * a[i + shift - 1][j - 1] if 1 <= i + shift <= n else 100 for j in range(i, m + 1))
        for i in range(1, n + 1)
    ]


@pytest.mark.parametrize(("text", "name"), [(DECAYS, "m.ode"), (MODELICA, "m.mo")])
def test_whole_arrays_in_set_and_columns(at_one, text, name):
    row = at_one(
        text, "--set", "k=[3, 2, 1],u.0=2", "--set", "u[2](0)=5", "--columns", "u,k", name=name
    )
    assert list(row.values()) == approx([2 * exp(-3), 5 * exp(-2), 2 * exp(-1), 3, 2, 1], rel=1e-6)
    row = at_one(text, "--set", "k=0,k[3]=1", "--columns", "u", name=name)
    assert list(row.values()) == approx([1, 1, exp(-1)], rel=1e-6)


def test_a_matrix_is_set_and_estimated(write, at_one):
    assert at_one(LINEAR, "--set", "M=[[0,1],[-1,0]]")["x[1]"] == approx(cos(1) + sin(1), rel=1e-6)
    times = [0.2 * k for k in range(1, 12)]
    rows = (f"{t},{cos(t) + sin(t)},{cos(t) - sin(t)}\n" for t in times)
    table = write("d.csv", "t,x[1],x[2]\n" + "".join(rows))
    options = ["--estimate", "M", "--bounds", "M=-4:4", "--sigma", "x=0.01", "--json"]
    found = odesmith("fit", write("m.ode", LINEAR), table, *options).json["parameters"]
    assert list(found) == ["M[1,1]", "M[1,2]", "M[2,1]", "M[2,2]"]
    assert [one["value"] for one in found.values()] == approx([0, 1, -1, 0], abs=1e-5)


def test_a_fit_resizes_and_its_file_keeps_the_size(write, tmp_path):
    model, saved = write("m.ode", ROD), tmp_path / "fit.json"
    table = write(
        "d.csv", "t,u[12]\n" + "".join(f"{t},{rod(15, 12, t, 0.4)}\n" for t in (0.1, 0.2, 0.3))
    )
    odesmith("fit", model, table, "--set", "n=15", "--estimate", "D", "-o", saved)
    row = odesmith("simulate", model, "--params", saved, "--at", 0.5).rows[0]
    assert row["u[15]"] == approx(rod(15, 15, 0.5, 0.4), rel=1e-4)


def test_headers_with_two_indices(write):
    model = write("m.ode", "u[i, j] = k * t [m] for i in 1..2, j in 1..2\nk = 1")
    table = write("d.csv", 't,"u[1, 2]","u[2,1] [cm]"\n1,3,300\n2,6,600\n')
    fit = odesmith("fit", model, table, "--estimate", "k", "--json").json
    assert fit["parameters"]["k"]["value"] == approx(3) and list(fit["rmse"]) == [
        "u[1,2]",
        "u[2,1]",
    ]


def test_a_sweep_resizes_and_varies_an_element(write):
    options = ["--set", "n=5", "--vary", "k[5]=1,2", "--at", 1, "--columns", "u"]
    run = odesmith("sweep", write("m.ode", DECAYS), *options)
    assert run.column("u[5]") == approx([exp(-1), exp(-2)], rel=1e-6)
    assert run.column("u[4]") == approx([exp(-4)] * 2, rel=1e-5)


def test_check_summarises(write):
    model = write("m.ode", ROD)
    text = odesmith("check", model, "--set", "n=50").stdout
    assert "u[1..50] " in text and "u[1..50](0)" in text and len(text.splitlines()) < 20
    found = odesmith("check", model, "--set", "n=50", "--json").json
    assert len(found["states"]) == 50
    assert found["loops"][0] == {
        "line": 6,
        "for": "i in 1..50",
        "count": 50,
        "states": 50,
        "derived": 0,
    }


def test_tune_resizes_and_has_no_slider_for_the_size(write):
    table = write("d.csv", f"t,u[30]\n0.1,{rod(30, 30, 0.1, 2)}\n")
    command = [PROGRAM, "tune", write("m.ode", ROD), table, "--set", "n=30"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            sliders = json.loads(ask(address, "/model")[1])["sliders"]
            view = json.loads(ask(address, body='{"set": {"D": 2}}')[1])
        finally:
            process.terminate()
    assert [slider["name"] for slider in sliders] == ["dx", "D", "u[0]", "u[31]"]
    assert view["rss"] == approx(0, abs=1e-12)


def test_a_long_chain_loads(at_one):
    text = "n = 3000\nx[0] = 1\nx[i] = x[i - 1] * t / i for i in 1..n\ny = sum(x[i] for i in 0..n)"
    assert at_one(text, "--columns", "y,x[9]") == approx({"y": exp(1), "x[9]": 1 / factorial(9)})


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("u[i] = t * u[i + 1] for i in 1..3", "1:12", "'u[4]' is out of range, for i = 3"),
        ("u[1] = t\nu[3] = t\ny = sum(u[i] for i in 1..3)", "3:9", "'u[2]' is never defined"),
        ("u[i] = t for i in 1..3\nu[2] = 1", "2:1", "'u[2]' is already defined on line 1"),
        ("u[i] = t for i in 1..2, j in 1..2", "1:1", "for several values of the indices"),
        ("u[i]' = 1 for i in 1..3\nu(0) = [0, 0]", "1:1", "'u[3]' has no initial value"),
        ("u[i / 2] = t for i in 1..3", "1:3", "whole number, but this is 0.5, for i = 1"),
        ("u[i] = t", "1:3", "'i' is not defined"),
        ("k = [1, 2]\ny = k[floor(t)]", "2:13", "'t' can change"),
        ("n = 2\nu[i] = t for i in 1..n\nevery 1 then n = 3", "2:22", "'n' can change"),
        ("L = 1 [m]\nh = 50 [cm]\nu[i] = t for i in 1..L / h", "3:24", "needs units converted"),
        ("n = n + 1\nu[i] = t for i in 1..n", "2:22", "follows from itself"),
        ("k = [1, 2]\ny = t * k", "2:9", "'k' takes one index"),
        ("k = [[1, 2]]\ny = t * k[1]", "2:9", "'k' takes 2 indices"),
        ("k = 1\ny = t * k[mg]", "2:9", "put a space before a unit"),
        ("u[i]' = 1 for i in 1..3\nu(0) = 0", "2:1", "has no index here"),
        ("u'[i] = 1 for i in 1..3", "1:3", "its derivative u[i]'"),
        ("k = [[1, 2], [3]]", "1:14", "must have one length"),
        ("k = [1, 2] * t", "1:5", "the whole right side"),
        ("k = [1, 2", "1:5", "never closed"),
        ("y = max(t for i in 1..0)", "1:5", "has no terms"),
        ("y = sum(t for i in 5..1)", "1:20", "counts upwards"),
        ("y = sin(t for i in 1..2)", "1:11", "takes no 'for'"),
        ("for i in 1..3\n  u[i] = t", "1:1", "at the end of its statement"),
        ("u[i] = t for i in 1..2, i in 1..2", "1:25", "two indices are called 'i'"),
        ("u[i] = t for i in 1..1e8", "1:19", "the limit is a million"),
        ("u[i, j] = t for i in 1..1e5, j in 1..1e5", "1:1", "more than 4 million statements"),
        ("y = sum(t for i in 1..1e4, j in 1..3e3)", "1:5", "more than 10 million"),
    ],
)
def test_mistakes_in_the_model(write, text, place, message):
    stderr = odesmith("simulate", write("m.ode", text), "--at", 1, status=2).stderr
    assert f"m.ode:{place}: error" in stderr and message in stderr


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("simulate", ["--set", "n=2.5"], "whole number"),
        ("simulate", ["--set", "k=[1,2]"], "3 elements, but 2 values"),
        ("simulate", ["--set", "k=[[1],[2],[3]]"], "3 by 1 values"),
        ("simulate", ["--set", "n=[1]"], "is not an array"),
        ("simulate", ["--set", "u=1"], "called u.0"),
        ("simulate", ["--set", "k=-1"], "below its 'min'"),
        ("simulate", ["--set", "n=2,k[3]=1"], "'k[3]' is not a parameter"),
        ("sweep", ["--vary", "n=2,3"], "'n' fixes the size"),
        ("sweep", ["--vary", "k=2,3"], "such as k[1]"),
        ("fit", ["--estimate", "n"], "'n' fixes the size"),
        ("tune", ["--estimate", "n"], "'n' fixes the size"),
    ],
)
def test_mistakes_in_the_options(write, command, options, message):
    files = write("m.ode", DECAYS), write("d.csv", "t,u[1]\n1,0.3\n")
    assert message in odesmith(command, *files, *options, status=2).stderr


def test_a_table_cannot_change_a_size(write):
    files = write("m.ode", DECAYS), write("d.csv", "t,u[1],n\n1,0.3,2\n")
    assert "'n' fixes the size" in odesmith("simulate", *files, status=2).stderr
