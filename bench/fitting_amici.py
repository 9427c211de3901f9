"""Likelihood plus gradient, and file to first result, against AMICI on the PEtab benchmarks.

    bench/run fitting_amici [--compile-only] [PROBLEM ...]

AMICI is built from source, which takes some minutes. Its compiled models are kept under
build/bench, with the processor time that each took to make.
"""

import argparse
import importlib
import json
import logging
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROBLEMS = ROOT.parent / "shared" / "petab" / "benchmarks"
CACHE = ROOT / "build" / "bench" / "amici"
RTOL, ATOL = 1e-8, 1e-8  # As in AMICI's own test of these problems.
REPEATS = 5


def yaml_of(name: str, folder: Path = PROBLEMS) -> Path:
    return folder / name / f"{name}.yaml"


def processor_seconds(*command: object) -> float:
    """Of a whole process with its children, so that a parallel build gains nothing."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], check=True, capture_output=True, cwd=ROOT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def load(name: str, folder: Path = PROBLEMS) -> tuple[Any, Any]:
    """The problem and its model, which is compiled unless it is in the cache."""
    os.environ["AMICI_PARALLEL_COMPILE"] = "1"
    os.environ["CCACHE_DISABLE"] = "1"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    logging.disable(logging.INFO)
    petab = importlib.import_module("petab.v1")
    problem = petab.Problem.from_yaml(yaml_of(name, folder))
    if petab.lint.measurement_table_has_timepoint_specific_mappings(
        problem.measurement_df, allow_scalar_numeric_noise_parameters=True
    ):
        petab.flatten_timepoint_specific_output_overrides(problem)
    importer = importlib.import_module("amici.importers.petab.v1")
    return problem, importer.import_petab_problem(problem, CACHE / name, model_name=name)


def amici_first_result(name: str) -> float:
    record = CACHE / f"{name}.seconds"
    if not record.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        seconds = processor_seconds(sys.executable, "-m", "bench.fitting_amici", "--first", name)
        record.write_text(str(seconds))
    return float(record.read_text())


def amici_gradient(name: str, folder: Path = PROBLEMS) -> tuple[float, float, str]:
    """The least time of its C++ core, by the faster of its two methods; the value; that method."""
    core = importlib.import_module("amici.sim.sundials")
    bridge = importlib.import_module("amici.sim.sundials.petab.v1")
    problem, model = load(name, folder)
    results = []
    for method in ("forward", "adjoint"):
        solver = model.create_solver()
        solver.set_relative_tolerance(RTOL)
        solver.set_absolute_tolerance(ATOL)
        solver.set_max_steps(100_000)
        solver.set_sensitivity_order(core.SensitivityOrder.first)
        solver.set_sensitivity_method(getattr(core.SensitivityMethod, method))
        solver.set_return_data_reporting_mode(core.RDataReporting.likelihood)
        conditions = bridge.simulate_petab(problem, amici_model=model, solver=solver)[bridge.EDATAS]
        times = []
        for _ in range(REPEATS):
            begin = time.process_time()
            runs = core.run_simulations(model, solver, conditions, failfast=False, num_threads=1)
            times.append(time.process_time() - begin)
        if all(run.status == core.AMICI_SUCCESS for run in runs):
            results.append((min(times), -sum(float(run.llh) for run in runs), method))
    return min(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--compile-only", action="store_true")
    parser.add_argument("--first", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--gradient", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, default=PROBLEMS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.gradient:
        print(json.dumps(amici_gradient(arguments.gradient, arguments.folder)))
        return
    names = arguments.problems or sorted(path.name for path in PROBLEMS.iterdir() if path.is_dir())
    if arguments.first:
        problem, model = load(names[0])
        bridge = importlib.import_module("amici.sim.sundials.petab.v1")
        bridge.simulate_petab(problem, amici_model=model)
        return
    first = {name: amici_first_result(name) for name in names}
    if arguments.compile_only:
        return
    subprocess.run(["cmake", "--build", ROOT / "build", "--target", "fitting_driver"], check=True)

    print(
        "| Problem | Gradient, ms | AMICI, ms | Ratio | NLL differs by | First result, ms |", end=""
    )
    print(" AMICI, s | Ratio |\n| --- |" + " --: |" * 7)
    ratios = []
    for name in names:
        command = [ROOT / "build" / "fitting_driver", "gradient", yaml_of(name), RTOL, ATOL]
        ours = json.loads(subprocess.check_output([str(word) for word in command]))
        seconds, nllh, method = amici_gradient(name)
        start = processor_seconds(ROOT / "build" / "odesmith", "fit", yaml_of(name), "--evaluate")
        ratios.append((seconds / ours["seconds"], first[name] / start))
        print(
            f"| {name.split('_')[0]} | {1e3 * ours['seconds']:.2f} | {1e3 * seconds:.2f} ({method})"
            f" | {ratios[-1][0]:.2f} | {abs(nllh - ours['nllh']):.0e} | {1e3 * start:.0f}"
            f" | {first[name]:.0f} | {ratios[-1][1]:.0f} |",
            flush=True,
        )
    gradient, result = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"| geometric mean | | | {gradient:.2f} | | | | {result:.0f} |")


if __name__ == "__main__":
    main()
