"""Fits with many unknowns, against closed forms. All data are synthetic."""

import math
import random

import pytest
from harness import odesmith

TIMES = [0.02, 0.1, 0.3, 0.7, 1.5]


def decays(write, count, extra=""):
    """x_i = a_i exp(-k_i t), with guesses that are off by up to a factor of 2."""
    dice = random.Random(count)
    truth, lines = {}, []
    for i in range(count):
        truth |= {f"k{i}": 10 ** dice.uniform(-0.5, 1), f"a{i}": dice.uniform(1, 2)}
        lines += [f"x{i}' = -k{i} * x{i}", f"x{i}(0) = a{i}"]
    lines += [f"{name} = {value * 2 ** dice.uniform(-1, 1)}" for name, value in truth.items()]
    rows = ["t," + ",".join(f"x{i}" for i in range(count))]
    for t in TIMES:
        values = (truth[f"a{i}"] * math.exp(-truth[f"k{i}"] * t) for i in range(count))
        rows.append(",".join(map(str, [t, *values])))
    files = [write("m.ode", "\n".join(lines) + "\n" + extra), write("d.csv", "\n".join(rows))]
    sigmas = [word for i in range(count) for word in ("--sigma", f"x{i}=0.001")]
    return truth, [*files, *sigmas, "--estimate", ",".join(truth), "--starts", 1, "--json"]


# The last model slides, so its sensitivities are carried as more states.
@pytest.mark.parametrize(
    ("count", "extra"), [(10, ""), (41, ""), (10, "y' = if y > 0 then -k0 else k0\ny(0) = 0.1\n")]
)
def test_estimates_and_errors_are_those_of_the_closed_form(write, count, extra):
    truth, arguments = decays(write, count, extra)
    found = odesmith("fit", *arguments).json["parameters"]
    for i in range(count):
        a, k = truth[f"a{i}"], truth[f"k{i}"]
        aa, ak, kk = (
            sum((-a * t) ** power * math.exp(-2 * k * t) for t in TIMES) for power in range(3)
        )
        error = 0.001 * math.sqrt(aa / (aa * kk - ak**2))
        assert found[f"k{i}"]["value"] == pytest.approx(k, abs=0.05 * error)
        assert found[f"k{i}"]["stderr"] == pytest.approx(error, rel=1e-3)


def test_a_bound_holds_one_of_many(write):
    truth, arguments = decays(write, 41)
    low = 1.2 * truth["k3"]
    run = odesmith("fit", *arguments, "--bounds", f"k3={low}:", "--set", f"k3={2 * low}")
    assert run.json["parameters"]["k3"]["value"] == pytest.approx(low, rel=1e-12)
    assert run.json["parameters"]["k4"]["value"] == pytest.approx(truth["k4"], rel=1e-3)


def test_a_product_among_many_is_not_identifiable(write):
    _, arguments = decays(write, 41)
    model = arguments[0]
    model.write_text(model.read_text().replace("-k0 * x0", "-k0 * c * x0") + "c = 1\n")
    arguments[arguments.index("--estimate") + 1] += ",c"
    assert "not identifiable: only the product" in odesmith("fit", *arguments).stderr


@pytest.mark.heavy
def test_thousands_of_unknowns_are_fitted_without_a_jacobian(write):
    truth, arguments = decays(write, 1260)
    result = odesmith("fit", *arguments).json
    assert "gives no standard errors" in " ".join(result["warnings"])
    for name, value in truth.items():
        assert result["parameters"][name]["value"] == pytest.approx(value, rel=0.01)
