"""`converge`, `exact` and the plots of sweeps and arrays in Python, against closed forms."""

import matplotlib
import numpy as np
import odesmith
import pytest
from test_plots import array_model

matplotlib.use("Agg")
DECAY = odesmith.Model("time from 0 to 2\ny' = -k * y\ny(0) = 1\nk = 1")


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "m.mo").write_text(text)
        return odesmith.load(tmp_path / "m.mo")

    return read


def meshes(figure):
    """The values of each heat map, without the colour bars."""
    maps = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    return [mesh.get_array() for axes in maps for mesh in axes.collections]


def test_converge():
    result = odesmith.converge(
        DECAY, ["euler", "ab3"], steps=[0.02, 0.01], exact={"y": "exp(-k*t)"}
    )
    assert result.order == pytest.approx({"euler": 1, "ab3": 3}, abs=0.05)
    assert result.rows["euler"][0]["value"] == pytest.approx(0.98**100)
    assert "in theory" in str(result) and "<svg" in result._repr_html_()
    with pytest.raises(odesmith.InputError, match="`method` with a fixed step"):
        odesmith.converge(DECAY, "tsit5")


def test_stable_steps():
    assert DECAY.diagnose(set={"k": 4}).stable_step["euler"] == pytest.approx(0.5)


def test_exact():
    general = odesmith.exact("y'' = -y")
    assert (general.solution["y"], general.constants) == ("C1*cos(t) + C2*sin(t)", ["C1", "C2"])
    assert odesmith.exact("y' = -y\ny(0) = y0").solution == {"y": "y0*exp(-t)"}
    with pytest.raises(odesmith.SolveError, match="no solution"):
        odesmith.Model("y'' = -y\ny(0) = 0\ny(pi) = 1").exact()


def test_a_few_runs_are_labelled_curves():
    lines = DECAY.sweep(vary={"k": [1, 2]}).plot().axes[0].lines
    assert [line.get_label() for line in lines] == ["k = 1", "k = 2"]
    assert lines[1].get_ydata() == pytest.approx(np.exp(-2 * lines[1].get_xdata()), rel=1e-5)


def test_one_time_is_a_response():
    (axes,) = DECAY.sweep(vary={"y.0": [1, 2], "k": "0.01:10:4:log"}, at=1).plot().axes
    assert (axes.get_xlabel(), axes.get_xscale(), axes.lines[1].get_label()) == (
        "k",
        "log",
        "y.0 = 2",
    )
    assert axes.lines[1].get_ydata() == pytest.approx(2 * np.exp(-np.logspace(-2, 1, 4)), rel=1e-5)


def test_an_array_keeps_a_narrow_peak(load):
    solution = load(array_model([1000], "x * (if i == 377 then 1 else 0.1)")).simulate(points=1000)
    figure = solution.plot()
    (mesh,) = meshes(figure)
    assert mesh.size < 50_000 and mesh.max() == pytest.approx(1, abs=0.01)
    assert mesh[:, -1].argmax() / len(mesh) == pytest.approx(0.377, abs=0.01)
    assert figure.axes[1].get_ylabel() == "u [K]" and len(figure.axes[1].lines) == 6
    assert solution._repr_html_().count("<th>") == 20


def test_a_sheet_in_a_sweep(load):
    sweep = load(array_model([4, 3], "k * x * (10 * i + j)")).sweep(vary={"k": [1, 2]})
    expected = np.add.outer(np.arange(1, 4), 10 * np.arange(1, 5))
    assert np.array(meshes(sweep.plot())) == pytest.approx(np.array([expected, 2 * expected]))


def test_a_fit_draws_measured_elements_and_the_array(load):
    t = np.linspace(0, 1, 5)
    fit = load(array_model([10], "exp(-k * x)")).fit({"t": t, "u[4]": np.exp(-3 * t)}, estimate="k")
    figure = fit.plot()
    assert figure.axes[1].get_ylabel() == "u[4] [K]"
    assert meshes(figure)[0].min() == pytest.approx(np.exp(-3), rel=0.02)
