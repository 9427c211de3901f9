"""Solve and fit ordinary differential equations: fast, and never silently wrong."""

from odesmith._analysis import Check, ClosedForm, Convergence, Diagnosis
from odesmith._bvp import solve_bvp
from odesmith._core import version as __version__
from odesmith._errors import InputError, OdesmithWarning
from odesmith._fit import Estimate, Fit
from odesmith._ivp import solve_ivp
from odesmith._likelihood import Likelihood
from odesmith._model import Model, fit_petab, load, petab_likelihood
from odesmith._odeint import odeint
from odesmith._petab import PetabSimulation, simulate_petab
from odesmith._solution import Solution, SolveError
from odesmith._sweep import Sweep
from odesmith._textbook import converge, exact

__all__ = [
    "Check",
    "ClosedForm",
    "Convergence",
    "Diagnosis",
    "Estimate",
    "Fit",
    "InputError",
    "Likelihood",
    "Model",
    "OdesmithWarning",
    "PetabSimulation",
    "Solution",
    "SolveError",
    "Sweep",
    "__version__",
    "converge",
    "exact",
    "fit_petab",
    "load",
    "odeint",
    "petab_likelihood",
    "simulate_petab",
    "solve_bvp",
    "solve_ivp",
]
