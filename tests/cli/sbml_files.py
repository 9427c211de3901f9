"""Writes small SBML files and PEtab problems, with formulas in Python's syntax."""

import ast

OPERATORS = {
    **{ast.Add: "plus", ast.Sub: "minus", ast.USub: "minus", ast.Mult: "times", ast.Div: "divide"},
    **{ast.Pow: "power", ast.Lt: "lt", ast.LtE: "leq", ast.Gt: "gt", ast.GtE: "geq", ast.Eq: "eq"},
}
CORE = "http://www.sbml.org/sbml/level3/version1/core"


def csymbol(name):
    return f'<csymbol definitionURL="http://www.sbml.org/sbml/symbols/{name}">{name}</csymbol>'


def mathml(node):
    if isinstance(node, ast.Constant):
        return f"<cn>{node.value}</cn>"
    if isinstance(node, ast.Name):
        return csymbol("time") if node.id == "time" else f"<ci>{node.id}</ci>"
    if isinstance(node, ast.IfExp):
        piece = f"<piece>{mathml(node.body)}{mathml(node.test)}</piece>"
        return f"<piecewise>{piece}<otherwise>{mathml(node.orelse)}</otherwise></piecewise>"
    if isinstance(node, ast.Call):
        name, parts = node.func.id, node.args
        head = csymbol(name) if name in ("delay", "rateOf") else f"<{name.rstrip('_')}/>"
    elif isinstance(node, ast.Compare):
        head, parts = f"<{OPERATORS[type(node.ops[0])]}/>", [node.left, *node.comparators]
    else:
        head = f"<{OPERATORS[type(node.op)]}/>"
        parts = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
    return f"<apply>{head}{''.join(map(mathml, parts))}</apply>"


def math(formula):
    body = mathml(ast.parse(str(formula), mode="eval").body)
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{body}</math>'


def word(value):
    return str(bool(value)).lower()


def given(attribute, value):
    return "" if value is None else f' {attribute}="{value}"'


# Each of these gives the name of its list, and its element.


def compartment(name, size, constant=True):
    text = f'<compartment id="{name}"{given("size", size)} constant="{word(constant)}"/>'
    return "Compartments", text


def species(name, value, boundary=False, place="cell"):
    return "Species", (
        f'<species id="{name}" compartment="{place}"{given("initialConcentration", value)}'
        f' hasOnlySubstanceUnits="false" boundaryCondition="{word(boundary)}" constant="false"/>'
    )


def parameter(name, value, constant=True):
    text = f'<parameter id="{name}"{given("value", value)} constant="{word(constant)}"/>'
    return "Parameters", text


def initial(name, formula):
    text = f'<initialAssignment symbol="{name}">{math(formula)}</initialAssignment>'
    return "InitialAssignments", text


def rule(kind, name, formula):
    return "Rules", f"<{kind}Rule{given('variable', name)}>{math(formula)}</{kind}Rule>"


def reaction(name, scheme, law, fast=False):
    sides = ""
    for kind, side in zip(("Reactants", "Products"), scheme.split("->"), strict=True):
        items = "".join(
            f'<speciesReference species="{one}" stoichiometry="1" constant="true"/>'
            for one in side.split()
        )
        sides += f"<listOf{kind}>{items}</listOf{kind}>" if items else ""
    return "Reactions", (
        f'<reaction id="{name}" reversible="true" fast="{word(fast)}">{sides}'
        f"<kineticLaw>{math(law)}</kineticLaw></reaction>"
    )


def event(trigger, delay=None, at_start=False, **changes):
    items = "".join(
        f'<eventAssignment variable="{name}">{math(formula)}</eventAssignment>'
        for name, formula in changes.items()
    )
    return "Events", (
        '<event useValuesFromTriggerTime="true">'
        f'<trigger initialValue="{word(not at_start)}" persistent="true">{math(trigger)}</trigger>'
        + ("" if delay is None else f"<delay>{math(delay)}</delay>")
        + f"<listOfEventAssignments>{items}</listOfEventAssignments></event>"
    )


def state(name, value, rate):
    return [parameter(name, value, constant=False), rule("rate", name, rate)]


def lists(parts):
    order = "Compartments Species Parameters InitialAssignments Rules Reactions Events".split()
    bodies = {name: "\n".join(text for kind, text in parts if kind == name) for name in order}
    return "".join(f"<listOf{k}>\n{body}\n</listOf{k}>\n" for k, body in bodies.items() if body)


def sbml(*parts, root="", inner="", outer=""):
    """`root` has more attributes; `inner` and `outer` stand in the model and after it."""
    head = f'<sbml xmlns="{CORE}" level="3" version="1" {root}>'
    return f'{head}\n<model id="m">\n{lists(parts)}{inner}</model>{outer}</sbml>\n'


DECAY = (
    compartment("cell", 2),
    species("S", 3),
    species("P", 0),
    parameter("k", 0.5),
    reaction("conversion", "S -> P", "cell * k * S"),
)


def petab(folder, model, version=2, **tables):
    """Writes a problem, and returns its YAML file. A table is rows with | between the cells."""
    (folder / "model.xml").write_text(model)
    for name, rows in tables.items():
        (folder / f"{name}.tsv").write_text(
            "".join(row.replace("|", "\t").replace(" \t\t ", " || ") + "\n" for row in rows)
        )
    names = [f"{name}_files: [{name}.tsv]" for name in tables]
    if version == 2:
        lines = ["model_files: {m: {language: sbml, location: model.xml}}", *names]
    else:
        inner = ", ".join(name for name in names if not name.startswith("parameter"))
        lines = [
            "parameter_file: parameter.tsv",
            f"problems: [{{sbml_files: [model.xml], {inner}}}]",
        ]
    path = folder / "problem.yaml"
    path.write_text("\n".join([f"format_version: {version}", *lines, ""]))
    return path
