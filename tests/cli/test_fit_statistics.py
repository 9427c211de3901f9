"""Intervals, noise models, priors and identifiability, against closed forms on synthetic data."""

import math
import os
import random
import statistics
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import EXAMPLES, odesmith
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

LINE = "y = a * t + b\na = 1\nb = 1\n"
LEVEL = "y = a + 0 * t\na = 1\n"
VALUES = [4.1, 5.3, 3.8, 6.0, 4.9, 5.5, 4.4, 5.2]
T_975_7 = 2.364624  # Student's t for 7 degrees of freedom.


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]) + "\n"


@pytest.fixture
def fit(write):
    def run(model, data, *options):
        return odesmith("fit", write("m.ode", model), write("d.csv", data), "--json", *options).json

    return run


def level_data(**more):
    return table(t=range(len(VALUES)), y=VALUES, **more)


SENSOR = {"r_si": 0.5, "r_ia": 0.1, "Ta": 21, "Ts(0)": 18.5, "Ti(0)": 17}


def fit_sensor(write, seed):
    fast, slow, room, sensor, housing = SENSOR.values()
    lag = (housing - room) * fast / (fast - slow)
    dice = random.Random(seed)
    readings = [
        room + lag * math.exp(-slow * t) + (sensor - room - lag) * math.exp(-fast * t)
        for t in range(61)
    ]
    data = write(f"{seed}.csv", table(t=range(61), Ts=[dice.gauss(y, 0.05) for y in readings]))
    options = ["--estimate", ",".join(SENSOR), "--json", "--threads", 1]
    return odesmith("fit", EXAMPLES / "sensor.ode", data, *options).json


def test_the_rates_of_the_sensor_can_be_exchanged(write):
    result = fit_sensor(write, 0)
    assert any("'r_si' can be exchanged with 'r_ia'" in text for text in result["warnings"])
    other = result["alternatives"][0]
    assert other["values"]["r_ia"] == pytest.approx(result["parameters"]["r_si"]["value"], rel=1e-4)
    assert other["nllh"] == pytest.approx(result["nllh"], abs=1e-4)


@pytest.mark.heavy
def test_intervals_cover_the_truth(write):
    count = int(os.environ.get("ODESMITH_DATA_SETS", 60))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda seed: fit_sensor(write, seed)["parameters"], range(count)))
    allowed = 3.08 * math.sqrt(0.95 * 0.05 / count)  # 3 % for 500.
    for name, truth in SENSOR.items():
        share = statistics.mean(
            one[name]["lower"] <= truth <= one[name]["upper"] for one in results
        )
        print(name, share)
        assert abs(share - 0.95) <= allowed, name


@pytest.mark.parametrize("options", [[], ["--profile"]])
def test_a_mean_gets_the_interval_of_student(fit, options):
    result = fit(LEVEL, level_data(), "--estimate", "a", *options)
    mean, error = statistics.mean(VALUES), statistics.stdev(VALUES) / math.sqrt(8)
    known = [mean, error, mean - T_975_7 * error, mean + T_975_7 * error]
    assert list(result["parameters"]["a"].values()) == pytest.approx(known, rel=1e-4)
    nllh = 4 * (math.log(2 * math.pi * statistics.pvariance(VALUES)) + 1)
    assert [result["nllh"], result["aic"]] == pytest.approx([nllh, 2 * nllh + 4])


def test_a_profile_follows_a_change_of_parameter(fit):
    model = "y = log(a) + 0 * t\na = 100 {min = 0}\n"
    found = fit(model, level_data(), "--estimate", "a", "--profile")["parameters"]["a"]
    mean, reach = statistics.mean(VALUES), T_975_7 * statistics.stdev(VALUES) / math.sqrt(8)
    known = [math.exp(mean - reach), math.exp(mean + reach)]
    assert [found["lower"], found["upper"]] == pytest.approx(known, rel=1e-3)


def test_correlation_of_slope_and_intercept(fit):
    result = fit(LINE, level_data(), "--estimate", "a,b")
    known = -3.5 / math.sqrt(statistics.mean(t * t for t in range(8)))
    assert result["correlation"][0][1] == pytest.approx(known)


def test_log_noise_gives_the_geometric_mean(fit):
    result = fit(LEVEL, level_data(), "--estimate", "a", "--noise", "log")
    assert result["parameters"]["a"]["value"] == pytest.approx(statistics.geometric_mean(VALUES))
    assert result["noise"]["y"]["sd_log"] == pytest.approx(statistics.pstdev(map(math.log, VALUES)))


def test_poisson_noise_gives_counts_over_exposure(fit):
    data = table(t=[1, 2, 3, 4], y=[0, 7, 8, 15])
    result = fit("y = a * t\na = 1\n", data, "--estimate", "a", "--noise", "poisson")
    found = result["parameters"]["a"]
    assert [found["value"], found["stderr"]] == pytest.approx([3, math.sqrt(30) / 10])


def test_proportional_noise_gives_the_mean_ratio(fit):
    data = table(t=range(1, 9), y=[value * (k + 1) for k, value in enumerate(VALUES)])
    result = fit("y = a * t\na = 1\n", data, "--estimate", "a", "--noise", "proportional")
    mean = statistics.mean(VALUES)
    assert result["parameters"]["a"]["value"] == pytest.approx(mean)
    assert result["noise"]["y"]["cv"] == pytest.approx(statistics.pstdev(VALUES) / mean)


def test_combined_noise_finds_both_levels(fit):
    dice = random.Random(1)
    times = [k / 100 for k in range(1000)]
    truth = [50 * math.exp(-0.8 * t) for t in times]
    data = table(t=times, y=[dice.gauss(y, math.hypot(0.2, 0.1 * y)) for y in truth])
    model = "y' = -k * y\ny(0) = 30\nk = 1\n"
    result = fit(model, data, "--estimate", "k,y.0", "--noise", "combined", "--starts", 1)
    assert result["noise"]["y"] == pytest.approx({"sd": 0.2, "cv": 0.1}, rel=0.12)
    assert result["parameters"]["k"]["value"] == pytest.approx(0.8, rel=0.02)


def test_separate_levels_and_the_warning_without_them(fit):
    model = "y = a + 0 * t\nz = b + 0 * t\na = 1\nb = 1\n"
    data = level_data(z=[1000 * value for value in VALUES])
    shared = fit(model, data, "--estimate", "a,b", "--noise", "shared")
    assert any("drowns" in text for text in shared["warnings"])
    result = fit(model, data, "--estimate", "a,b", "--noise", "separate")
    sd = statistics.pstdev(VALUES)
    assert [result["noise"][name]["sd"] for name in "yz"] == pytest.approx([sd, 1000 * sd])
    assert result["warnings"] == []


def test_a_column_of_deviations_gives_the_weighted_mean(fit):
    sds = [0.5, 1, 2, 1, 0.5, 1, 3, 1]
    found = fit(LEVEL, level_data(y_sd=sds), "--estimate", "a")["parameters"]["a"]
    total = sum(sd**-2 for sd in sds)
    mean = sum(value / sd**2 for value, sd in zip(VALUES, sds, strict=True)) / total
    assert [found["value"], found["stderr"]] == pytest.approx([mean, total**-0.5])


def test_a_normal_prior_gives_the_conjugate_posterior(fit):
    options = ["--estimate", "a", "--sigma", "y=0.8", "--prior", "a=normal:3:0.5"]
    found = fit(LEVEL, level_data(), *options)["parameters"]["a"]
    precision = 8 / 0.8**2 + 1 / 0.5**2
    mean = (sum(VALUES) / 0.8**2 + 3 / 0.5**2) / precision
    assert [found["value"], found["stderr"]] == pytest.approx([mean, precision**-0.5])


def test_a_lognormal_prior_is_normal_in_the_logarithm(fit):
    options = ["--estimate", "a", "--sigma", "y=0.8", "--prior", "a=lognormal:20:0.5"]
    found = fit("y = log(a) + 0 * t\na = 100\n", level_data(), *options)["parameters"]["a"]
    mean = (sum(VALUES) / 0.8**2 + math.log(20) / 0.5**2) / (8 / 0.8**2 + 1 / 0.5**2)
    assert found["value"] == pytest.approx(math.exp(mean), rel=1e-6)


def test_a_value_on_its_bound_is_named_and_gets_no_error(fit):
    result = fit(LEVEL, level_data(), "--estimate", "a", "--bounds", "a=:4")
    assert result["parameters"]["a"] == {"value": 4, "stderr": None, "lower": None, "upper": None}
    assert any("'a' ends on its bound" in text for text in result["warnings"])


@pytest.mark.parametrize(
    ("rate", "words"),
    [
        ("a * b", "only the product a·b (= 0.3)"),
        ("a / b", "only the ratio a/b (= 0.3)"),
        ("(a + b)", "only the sum a + b (= 0.3)"),
        ("a", "'b' has no effect"),
    ],
)
def test_says_how_values_are_not_identifiable(fit, rate, words):
    data = table(t=range(8), y=[math.exp(-0.3 * t) for t in range(8)])
    result = fit(f"y' = -{rate} * y\ny(0) = 1\na = 0.1\nb = 0.7\n", data, "--estimate", "a,b")
    assert words in " ".join(result["warnings"])
    assert result["parameters"]["b"]["stderr"] is None


def test_residuals_that_wander_or_stand_out_are_named(fit):
    curved = table(t=range(60), y=[t * t for t in range(60)])
    assert "correlated for 'y'" in fit(LINE, curved, "--estimate", "a,b")["warnings"][-1]
    spoilt = table(t=range(60), y=[50 if t == 20 else 5 + (-1) ** t for t in range(60)])
    assert "'y' = 50 at t = 20" in fit(LEVEL, spoilt, "--estimate", "a")["warnings"][0]
    tight = fit(LEVEL, level_data(), "--estimate", "a", "--sigma", "y=0.1")
    assert "exceed the given noise" in tight["warnings"][0]


def test_many_subjects_give_the_closed_form_of_parallel_lines(fit):
    """One slope and an intercept for each subject: the analysis of covariance."""
    rng = random.Random(5)
    subjects, times = 150, [0, 1, 2, 5]
    ys = [[0.7 * t + s / 10 + rng.gauss(0, 0.2) for t in times] for s in range(subjects)]
    data = table(
        id=[f"s{s}" for s in range(subjects) for _ in times],
        t=times * subjects,
        y=[y for row in ys for y in row],
    )
    result = fit(LINE, data, "--group", "id", "--estimate", "a", "--each", "b", "--starts", 2)

    centre, n = statistics.mean(times), len(times)
    spread = subjects * sum((t - centre) ** 2 for t in times)
    slope = sum((t - centre) * y for row in ys for t, y in zip(times, row, strict=True)) / spread
    intercepts = [statistics.mean(row) - slope * centre for row in ys]
    rss = sum(
        (y - slope * t - b) ** 2
        for row, b in zip(ys, intercepts, strict=True)
        for t, y in zip(times, row, strict=True)
    )
    variance = rss / (subjects * (n - 1) - 1)
    found = list(result["parameters"].values())
    assert [one["value"] for one in found] == pytest.approx([slope, *intercepts], abs=1e-7)
    common = centre**2 / spread
    errors = [math.sqrt(variance / spread)] + [math.sqrt(variance * (1 / n + common))] * subjects
    assert [one["stderr"] for one in found] == pytest.approx(errors, rel=1e-6)
    assert result["correlation"][1][2] == pytest.approx(common / (1 / n + common), rel=1e-6)


def test_a_shared_value_that_each_subject_can_make_up_for_is_not_identifiable(fit):
    times = [1, 2, 3] * 6
    ids = [f"s{k // 3}" for k in range(18)]
    values = [(2 + k // 3) * t + 0.1 * (-1) ** k for k, t in enumerate(times)]
    options = ["--group", "id", "--estimate", "a", "--each", "b"]
    result = fit("y = a * b * t\na = 1\nb = 1\n", table(id=ids, t=times, y=values), *options)
    assert all(one["stderr"] is None for one in result["parameters"].values())
    assert any(
        "not identifiable" in text and "fix 1 of them" in text for text in result["warnings"]
    )


def assert_covers(fit_one, count, truths):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(fit_one, range(count)))
    for name in truths:
        share = statistics.mean(
            found[name]["lower"] <= known[name] <= found[name]["upper"] for found, known in results
        )
        print(name, share)
        assert 0.93 <= share <= 0.97, name


@pytest.mark.heavy
@pytest.mark.parametrize("noise", [(2, 0.005), (0.05, 0.5), (0.3, 0.2)])
def test_intervals_cover_with_variables_of_unequal_size_and_noise(write, noise):
    model = write("m.ode", "A' = -k*A\nB' = k*A/20 - r*B\nA(0) = 90\nB(0) = 0\nk = 0.2\nr = 0.2\n")
    truth = {"k": 0.3, "r": 0.1, "A(0)": 100}

    def fit_one(seed):
        dice = random.Random(seed)
        times = range(1, 13)
        a = [dice.gauss(100 * math.exp(-0.3 * t), noise[0]) for t in times]
        b = [dice.gauss(7.5 * (math.exp(-0.1 * t) - math.exp(-0.3 * t)), noise[1]) for t in times]
        data = write(f"{seed}.csv", table(t=times, A=a, B=b))
        options = ["--estimate", ",".join(truth), "--starts", 2, "--threads", 1, "--json"]
        return odesmith("fit", model, data, *options).json["parameters"], truth

    assert_covers(fit_one, 1000, truth)


@pytest.mark.heavy
def test_intervals_cover_with_a_prior(write):
    model = write("m.ode", "y' = -k*y\ny(0) = 10\nk = 0.2\nc = F*y\nF = 1\n")

    def fit_one(seed):
        dice = random.Random(seed)
        truth = {"k": 0.3, "y(0)": 10, "F": dice.gauss(1, 0.02)}
        values = [dice.gauss(10 * truth["F"] * math.exp(-0.3 * t), 0.2) for t in range(8)]
        data = write(f"{seed}.csv", table(t=range(8), c=values))
        options = ["--estimate", "k,y.0,F", "--prior", "F=normal:1:0.02", "--starts", 1, "--json"]
        return odesmith("fit", model, data, *options).json["parameters"], truth

    assert_covers(fit_one, 1000, ["k", "y(0)", "F"])


@pytest.mark.parametrize("options", [[], ["--profile"]])
def test_a_value_that_only_its_prior_tells_gets_the_interval_of_that(fit, options):
    model = "y = a * b + 0 * t\na = 1\nb = 10\n"
    data = table(t=[0, 1, 2], y=[4, 5, 6.5])
    found = fit(model, data, "--estimate", "a,b", "--prior", "b=normal:10:1", *options)
    interval = [found["parameters"]["b"][end] for end in ("lower", "upper")]
    assert interval == pytest.approx([10 - 1.96, 10 + 1.96], rel=2e-3)


def test_only_a_value_that_may_be_negative_has_an_interval_below_zero(fit):
    data = table(t=range(4), y=[0.1, 1.4, 0.2, 0.9])
    mean = fit("y = a + 0 * t\na = 1\n", data, "--estimate", "a")["parameters"]["a"]
    assert mean["lower"] < 0
    volume = fit("y = 1 / V + 0 * t\nV = 1\n", data, "--estimate", "V")["parameters"]["V"]
    assert volume["lower"] == pytest.approx(1 / mean["upper"], rel=1e-2)
    assert volume["upper"] is None


def test_alike_variables_are_fitted_by_plain_least_squares(fit):
    model = "y = a + 0 * t\nz = a + 0 * t\na = 1\n"
    more = [5.9, 4.2, 5.0, 6.6, 4.1, 5.2, 6.1, 4.6]
    found = fit(model, level_data(z=more), "--estimate", "a")["parameters"]["a"]
    assert found["value"] == pytest.approx(statistics.mean(VALUES + more))


@pytest.mark.parametrize("seed", range(4))
def test_a_poor_fit_of_counts_is_no_second_optimum(fit, seed):
    model = "S' = -b*S*I/1e6\nI' = b*S*I/1e6 - g*I\nS(0) = 1e6\nI(0) = 10\nb = 3\ng = 2\n"
    times = range(0, 100, 2)
    path = solve_ivp(
        lambda t, y: [-0.5e-6 * y[0] * y[1], (0.5e-6 * y[0] - 0.2) * y[1]],
        (0, 100),
        [1e6, 10],
        t_eval=times,
        rtol=1e-9,
    )
    data = table(t=times, I=np.random.default_rng(seed).poisson(path.y[1]))
    result = fit(model, data, "--estimate", "b,g,I.0", "--noise", "poisson", "--seed", seed)
    assert result["parameters"]["b"]["value"] == pytest.approx(0.5, rel=1e-2)
    assert all(other["nllh"] < result["nllh"] + 2 for other in result["alternatives"])


@pytest.mark.parametrize("guess", [1e-20, 1e-12, 1e-3, 10, 1e5])
def test_a_guess_many_decades_off_finds_the_optimum(fit, guess):
    model = f"y' = b*y*(1e8 - y)\ny(0) = 1e4\nb = {guess}\n"
    data = table(t=range(20), y=[round(1e8 / (1 + 9999 * math.exp(-t)), -3) for t in range(20)])
    found = fit(model, data, "--estimate", "b")["parameters"]["b"]
    assert found["value"] == pytest.approx(1e-8, rel=1e-3, abs=0)


def test_an_optimum_on_a_kink_has_converged(fit):
    model = "y' = (if t < end then rate else 0) - k*y\ny(0) = 0\nend = 1.5\nrate = 8\nk = 0.3\n"
    times = [0.5, 1, 1.5, 2, 3, 4, 6, 8]

    def curve(k, t):
        return (1 - math.exp(-k * min(t, 2))) / k * math.exp(-k * max(t - 2, 0))

    # A sample at the peak that is too high holds the end of the infusion there.
    values = [10 * curve(0.4, t) + (1 if t == 2 else 0) for t in times]
    result = fit(model, table(t=times, y=values), "--estimate", "end,rate,k")
    known, _ = curve_fit(lambda ts, rate, k: [rate * curve(k, t) for t in ts], times, values)
    found = [result["parameters"][name]["value"] for name in ("end", "rate", "k")]
    assert result["converged"] and found == pytest.approx([2, *known], rel=1e-3)
