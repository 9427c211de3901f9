"""Models whose size calls for loops, iteration or a border, against closed forms and SciPy."""

import math
import random

import numpy as np
import pytest
from harness import odesmith
from scipy.linalg import expm


def solved(write, text, *options):
    return odesmith("simulate", write("m.ode", text), "--json", *options).json


def lattice(rank, n, drift=0):
    """Diffusion and drift on a periodic lattice, from one wave over a constant."""
    indices = "ijk"[:rank]
    loop = "for " + ", ".join(f"{index} in 1..n" for index in indices)

    def u(index="", by=0):
        moved = [f"mod({one} - 1 + {by}, n) + 1" if one == index else one for one in indices]
        return f"u[{', '.join(moved)}]"

    spread = " + ".join(f"{u(one, 1)} - 2 * {u()} + {u(one, -1)}" for one in indices)
    return (
        f"n = {n}\n{u()}' = n^2 * ({spread}) + {drift} * n * ({u('i', -1)} - {u()}) {loop}\n"
        f"{u()}(0) = 2 + cos(2 * pi * ({' + '.join(indices)}) / n) {loop}"
    )


@pytest.mark.parametrize(("rank", "n", "drift"), [(2, 40, 0), (2, 40, 300), (3, 12, 0)])
def test_a_wave_on_a_lattice(write, rank, n, drift):
    angle = 2 * math.pi / n
    rate = 2 * rank * n**2 * (math.cos(angle) - 1) + drift * n * (np.exp(-1j * angle) - 1)
    name = f"u[{','.join(['3'] * rank)}]"
    times = [0.005, 0.02, 1000]
    options = ["--at", ",".join(map(str, times)), "--columns", name]
    result = solved(write, lattice(rank, n, drift), *options)
    expected = [2 + np.exp(rate * t + 3j * rank * angle).real for t in times]
    assert result["columns"][name] == pytest.approx(expected, rel=1e-6)
    assert result["statistics"]["steps"] < 1000 and result["warnings"] == []


@pytest.mark.parametrize("seed", range(3))
def test_a_random_stiff_network(write, seed):
    draw = random.Random(seed)
    n = 400
    matrix = np.zeros((n, n))
    lines = [f"x{i}(0) = {1 + i % 7}" for i in range(n)]
    for i in range(n):
        for j in draw.sample(range(n), 4):
            k = 10 ** draw.uniform(-1, 4)
            lines.append(f"x{i} -> x{j} at {k}")
            matrix[i, i] -= k
            matrix[j, i] += k
    columns = solved(write, "\n".join(lines), "--at", 2)["columns"]
    expected = expm(2 * matrix) @ (1 + np.arange(n) % 7)
    assert [columns[f"x{i}"][0] for i in range(n)] == pytest.approx(expected, rel=1e-6, abs=1e-6)


MEANS = [
    "m = mean(x[j] for j in 1..n)\nx[i]' = k * (m - x[i]) - x[i] + i / n for i in 1..n",
    "x[i]' = k * (mean(x[j] for j in 1..n) - x[i]) - x[i] + i / n for i in 1..n",
]


@pytest.mark.parametrize("method", ["auto", "radau", "rodas"])
@pytest.mark.parametrize("text", MEANS)
def test_states_coupled_by_their_mean(write, text, method):
    """Dense, its Jacobian would pass the limit on operations."""
    n, k = 6000, 1e5
    model = f"n = {n}\nk = {k}\n{text}\nx[i](0) = 0 for i in 1..n"
    result = solved(write, model, "--at", 1, "--columns", "x[1]", "--method", method)
    mean = (n + 1) / (2 * n)
    expected = mean * (1 - math.exp(-1)) + (1 / n - mean) / (k + 1)
    assert result["columns"]["x[1]"] == pytest.approx([expected], rel=1e-6)


def test_a_fit_of_states_coupled_by_their_mean(write):
    model = write("m.ode", f"n = 100\nk = 300\n{MEANS[0]}\nx[i](0) = 0 for i in 1..n")
    rows = [f"{t},{0.505 * (1 - math.exp(-t)) - 0.495 / 201}" for t in (1, 2, 3)]
    table = write("synthetic.csv", "\n".join(["t,x[1]", *rows]))
    found = odesmith("fit", model, table, "--estimate", "k", "--starts", 1, "--json").json
    assert found["parameters"]["k"]["value"] == pytest.approx(200, rel=1e-4)


@pytest.mark.heavy
def test_a_rod_so_long_that_its_kernels_are_made_in_parts(write):
    n = 60_001
    text = f"""n = {n}\nu[0] = 0\nu[n + 1] = 0\nu[i](0) = sin(pi * i / (n + 1)) for i in 1..n
        u[i]' = (u[i - 1] - 2 * u[i] + u[i + 1]) * (n + 1)^2 for i in 1..n"""
    result = solved(write, text, "--at", 0.1, "--columns", "u[30001],u[60000]")
    found = [result["columns"][name][0] for name in ("u[30001]", "u[60000]")]
    shape = np.array([1, math.sin(2 * math.pi / (n + 1))])
    assert found == pytest.approx(shape * math.exp(-0.1 * math.pi**2), rel=1e-6)
    assert result["statistics"]["steps"] < 100 and result["warnings"] == []


@pytest.mark.parametrize("n", [45, 50, 55, 60])
def test_a_state_that_stays_zero_is_not_taken_for_growth(write, n):
    text = f"""hub' = sum(300 * x[i] for i in 1..{n}) - 1000 * {n} * hub - hub * idle
        x[i]' = 1000 * hub - 300 * x[i] for i in 1..{n}\nidle' = -idle * hub\ny' = 5 * hub - y
        y(0) = 0\nidle(0) = 0\nhub(0) = 1\nx[i](0) = 0 for i in 1..{n}"""
    result = solved(write, text, "--at", 100, "--columns", "y")
    assert result["columns"]["y"] == pytest.approx([5 / (1 + n * 10 / 3)], rel=1e-6)
    assert result["statistics"]["steps"] < 1000 and result["warnings"] == []
