"""Uses each bundled library once; see scripts/test-wheel. Its argument names the back end."""

import math
import sys
from pathlib import Path

import odesmith
import xlsxwriter

decay = odesmith.Model("time from 0 to 2\nx' = -k * x\nx(0) = 1\nk = 1")
decay.export("decay.xml")
solution = odesmith.load("decay.xml").simulate(at=1)
assert math.isclose(solution["x"][0], math.exp(-1), rel_tol=1e-6)
assert solution.statistics["backend"].startswith(sys.argv[1])

# Only submodels need libSBML.
head, mark, rest = Path("decay.xml").read_text().partition("<model")
inner = rest[rest.index(">") + 1 : rest.index("</model>")]
comp = 'xmlns:comp="http://www.sbml.org/sbml/level3/version1/comp/version1" comp:required="true"'
Path("outer.xml").write_text(
    head.replace("<sbml ", f"<sbml {comp} ")
    + '<model id="outer"><comp:listOfSubmodels><comp:submodel comp:id="a" comp:modelRef="decay"/>'
    + "</comp:listOfSubmodels></model>"
    + '<comp:listOfModelDefinitions><comp:modelDefinition id="decay">'
    + f"{inner}</comp:modelDefinition></comp:listOfModelDefinitions></sbml>"
)
assert math.isclose(
    odesmith.load("outer.xml").simulate(at=1).values[0, 0], 1 / math.e, rel_tol=1e-6
)

synthetic = [(t, math.exp(-0.3 * t)) for t in (0.5, 1, 2)]
with xlsxwriter.Workbook("data.xlsx") as book:
    sheet = book.add_worksheet()
    for row, cells in enumerate([("t", "x"), *synthetic]):
        sheet.write_row(row, 0, cells)
assert math.isclose(decay.fit("data.xlsx", estimate="k").values["k"], 0.3, rel_tol=1e-5)

for name, encoding in (("µ", "windows-1252"), ("量", "shift_jis")):
    Path("m.ode").write_text(f"{name}' = 1\n{name}(0) = 0", encoding=encoding)
    assert len(odesmith.load("m.ode", encoding=encoding).simulate(at=1).names[0]) == 1

robertson = odesmith.load("examples/robertson.ode").simulate(at=40)
assert math.isclose(robertson.values[0, 0], 0.7158270687, rel_tol=1e-6)  # By SciPy's Radau.
runs = decay.sweep(vary={"k": "1:2:40"}, at=1)
assert math.isclose(runs["x"][-1, 0], math.exp(-2), rel_tol=1e-6)
swing = odesmith.solve_ivp(lambda t, y: [y[1], -y[0]], (0, 5), [0, 1])
assert math.isclose(swing.y[0, -1], math.sin(5), rel_tol=1e-6)

mapped = Path("/proc/self/maps").read_text()
assert not [name for name in Path("hidden").iterdir() if f"/{name.name}" in mapped]
print(f"The wheel works on the back end {solution.statistics['backend']}.")
