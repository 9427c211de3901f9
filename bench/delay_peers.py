"""deSolve's `dede` with a compiled model, and JiTCDDE. Neither's time includes compiling."""

import contextlib
import math
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from bench.delay_problems import ROWS, DelayProblem
from bench.measure import Point, PointAt
from bench.problems import ROOT

ATOL_SHARE = 0.01  # Of rtol times a state's size, as odesmith has it.
DEDE_METHODS = ("lsoda", "vode", "radau")

C_MODEL = """
#include <math.h>
#include <time.h>
#include <R.h>
#include <R_ext/Rdynload.h>
static const double start[] = {%s};
static void (*lagvalue)(double, int*, int, double*);
static double past(int i, double t) {
  double value = start[i];
  if (t > 0) lagvalue(t, &i, 1, &value);
  return value;
}
static double began, ended;
static double clock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}
void seconds(double* result) { *result = ended - began; began = 0; }
#define y(i) state[i]
void rates(int* n, double* time, double* state, double* rate, double* out, int* ip) {
  const double t = *time;
  if (began == 0) began = clock_now();
  if (t >= %s) ended = clock_now();
  if (!lagvalue) lagvalue = (void*)R_GetCCallable("deSolve", "lagvalue");
  %s
}
"""

# The time runs from the model's first evaluation to its last, so R's own work does not count.
# The second least is kept, since the clock of a virtual machine can stand still.
R_SERVER = """
suppressMessages(library(deSolve)); dyn.load("model.so")
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  call <- eval(parse(text = line))
  solve <- function(times) dede(call$start, times, "rates", NULL, call$method, dllname = "model",
    initfunc = NULL, rtol = call$rtol, atol = call$atol, hmax = call$hmax, maxsteps = 1e6,
    control = list(mxhist = call$kept, interpol = call$interpol))
  least <- function() sort(replicate(7, { solve(call$times); .C("seconds", 0)[[1]] }))[2]
  capture.output(answer <- tryCatch(suppressWarnings(c(least(), t(solve(call$times)[-1, -1]))),
    error = function(e) 0))
  cat(format(answer, digits = 17), "\\n"); flush(stdout())
}
"""


class Dede:
    def __init__(self, problem: DelayProblem, folder: Path) -> None:
        self.problem = problem
        rates = " ".join(f"rate[{i}] = {rate};" for i, rate in enumerate(problem.rates))
        (folder / "model.c").write_text(
            C_MODEL % (", ".join(map(str, problem.start)), problem.end, rates)
        )
        (folder / "Makevars").write_text("PKG_CFLAGS = -O3 -march=native")
        (folder / "server.R").write_text(R_SERVER)
        subprocess.run(
            ["R", "CMD", "SHLIB", "model.c"], cwd=folder, check=True, capture_output=True
        )
        self.server = subprocess.Popen(
            ["Rscript", "server.R"], cwd=folder, stdin=-1, stdout=-1, text=True
        )

    def solvers(self) -> dict[str, PointAt]:
        """Each method with Hermite's interpolation, and with its own."""

        def solver(method: str, interpol: int) -> PointAt:
            return lambda rtol: self.point(method, interpol, rtol)

        return {f"dede {m}/{k}": solver(m, k) for m in DEDE_METHODS for k in (1, 2)}

    def point(self, method: str, interpol: int, rtol: float) -> Point:
        def vector(values: list[float]) -> str:
            return f"c({', '.join(map(repr, values))})"

        problem = self.problem
        atol = [ATOL_SHARE * rtol * size for size in problem.sizes]
        assert self.server.stdin and self.server.stdout
        print(
            f"list(start = {vector(list(problem.start))}, times = {vector([0, *problem.times])},",
            f"method = '{method}', interpol = {interpol}, rtol = {rtol}, atol = {vector(atol)},",
            f"hmax = {problem.grid}, kept = 1e4)",
            file=self.server.stdin,
            flush=True,
        )
        seconds, *values = (
            float(w.replace("NA", "nan")) for w in self.server.stdout.readline().split()
        )
        if len(values) != problem.reference.size:
            return Point(rtol, math.inf, 0)
        return Point(rtol, problem.error(np.reshape(values, (ROWS, -1))), seconds)

    def close(self) -> None:
        self.server.communicate()


def jitcdde_solver(problem: DelayProblem, folder: Path) -> PointAt:
    sys.path.append(str(ROOT / "build" / "jitcdde"))
    from jitcdde import UnsuccessfulIntegration, jitcdde, t, y

    warnings.simplefilter("ignore")
    rates = problem.evaluate({"t": t, "y": y, "past": y})
    solver = jitcdde(rates, max_delay=problem.longest_delay, verbose=False)
    with contextlib.chdir(folder):  # Its build would read our pyproject.toml.
        solver.compile_C(simplify=False)

    def point(rtol: float) -> Point:
        solver.purge_past()
        solver.constant_past(problem.start)
        atol = ATOL_SHARE * rtol * min(problem.sizes)
        solver.set_integration_parameters(rtol=rtol, atol=atol, first_step=1e-4, min_step=1e-14)
        solver.adjust_diff(1e-10)
        began = time.perf_counter()
        try:
            rows = [solver.integrate(moment) for moment in problem.times]
        except UnsuccessfulIntegration:
            return Point(rtol, math.inf, 0)
        return Point(rtol, problem.error(np.array(rows)), time.perf_counter() - began)

    return point
