"""Modelica's classes, functions, connections and events, on small models with closed forms."""

import random
from math import exp, pi, sin

import pytest
from harness import odesmith

X = "Real x(start = 0, fixed = true);"
PIN = "connector Pin Real v; flow Real i; end Pin;"
SCALED = (
    "function scaled input Real u; input Real a = 1, b = 0; output Real y;"
    " algorithm y := a * u + b; end scaled;"
)
FLUID = (
    "connector Port Real p; flow Real m; stream Real h; end Port;"
    "model Source parameter Real m, h; Port a; equation a.m = -m; a.h = h; end Source;"
    "model Sink Port a; Real h = inStream(a.h); equation a.p = 0; a.h = 0; end Sink;"
)

# The body of a model, and values at t = 1.
VALID = {
    "conditional component": (
        f"{PIN} model Load Pin p; equation p.i = p.v; end Load; parameter Boolean on = false;"
        " model Supply Pin p; equation p.v = 2; end Supply; Supply s; Load a, b if on;"
        " equation connect(s.p, a.p); connect(s.p, b.p);",
        {"s.p.i": -2},
    ),
    "a redeclaration keeps the modifiers of its constraint": (
        "model A parameter Real k = 1, c = 0; Real y = k + c; end A;"
        " model B parameter Real k = 1, c = 0; Real y = k * c; end B;"
        " model C replaceable A part(k = 3, c = 2); end C; C c(redeclare B part(c = 5));",
        {"c.part.y": 15},
    ),
    "a redeclared function's own modifiers win": (
        f"{SCALED} model Gate replaceable function f = scaled(a = 2, b = 1);"
        " Real y = f(time); end Gate;"
        " Gate g(redeclare function f = scaled(a = 5));",
        {"g.y": 6},
    ),
    "a package extends what it redeclares": (
        "partial package Medium replaceable partial function rho input Real T;"
        " output Real d; end rho;"
        " end Medium; package Gas extends Medium; redeclare function extends rho"
        " algorithm d := 6 / T; end rho; end Gas;"
        " model Tank replaceable package M = Medium; Real d = M.rho(2); end Tank;"
        " Tank tank(redeclare package M = Gas);",
        {"tank.d": 3},
    ),
    "inner and outer": (
        "model Leaf outer Real g; Real y = 2 * g; end Leaf; model Twig Leaf l; end Twig;"
        " inner Real g = time; Twig b;",
        {"b.l.y": 2},
    ),
    "enumeration": (
        "type Gear = enumeration(low, high); parameter Real r[Gear] = {1, 4};"
        f" Gear g = if time < 0.5 then Gear.low else Gear.high; {X} equation der(x) = r[g];",
        {"x": 2.5, "g": 2},
    ),
    "records": (
        "record R Real a, b[2]; end R; function f input R r; output R s;"
        " algorithm s := r; s.b[2] := r.a + r.b[1]; end f; R r = f(R(time, {2, 0}));",
        {"r.b[2]": 3},
    ),
    "overloaded operator": (
        "operator record Z Real re, im; operator function '*' input Z a, b;"
        " output Z c = Z(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); end '*'; end Z;"
        " Z z = Z(1, time) * Z(1, time);",
        {"z.re": 0, "z.im": 2},
    ),
    "strings": (
        'parameter String s = "a" + String(12); Real y = if s == "a12" then 1 else 0;',
        {"y": 1},
    ),
    "a search that the run ends": (
        "function first input Real v[:], u; output Integer i = 1; algorithm"
        " while i < size(v, 1) loop if v[i] > u then return; end if; i := i +"
        " 1; end while; end first;"
        f" {X} equation der(x) = first({{0.2, 0.7, 5, 6}}, time);",
        {"x": 0.2 + 2 * 0.5 + 3 * 0.3},
    ),
    "break": (
        "Real y; algorithm y := 0; for i in 1:9 loop if i > 3.5 * time then break; end if;"
        " y := y + i; end for;",
        {"y": 6},
    ),
    "recursion": (
        "function fact input Real n; output Real y; algorithm"
        " y := if n < 1.5 then 1 else n * fact(n - 1); end fact; parameter"
        " Real n = 5; Real y = fact(n);",
        {"y": 120},
    ),
    "a function as an argument": (
        f"{SCALED} partial function F input Real u; output Real y; end F;"
        " function twice input F f; input Real u; output Real y = f(f(u)); end twice;"
        " Real y = twice(function scaled(a = 3), time);",
        {"y": 9},
    ),
    "when in an algorithm": (
        "Integer n(start = 0, fixed = true), m; algorithm"
        " when sample(0.1, 0.25) then n := n + 1; n := 2 * n; end when; m := n + 1;",
        {"n": 30, "m": 31},
    ),
    "initial algorithm": (
        "Real x; parameter Real k(fixed = false); initial algorithm k := 2; x := k + 1;"
        " equation der(x) = -k * x;",
        {"x": 3 * exp(-2)},
    ),
    "streams mix": (
        f"{FLUID} Source a(m = 1, h = 10), b(m = 3, h = 2); Sink s;"
        " equation connect(a.a, s.a); connect(b.a, s.a);",
        {"s.h": 4},
    ),
    "expandable connector": (
        "expandable connector Bus end Bus; connector In = input Real; connector Out = output Real;"
        " block A Bus bus; Out y = 3 * time; equation connect(y, bus.speed); end A;"
        " block Gain In u; Out y = 2 * u; end Gain;"
        " block B Bus bus; Gain g; equation connect(bus.speed, g.u); end B;"
        " A a; B b; equation connect(a.bus, b.bus);",
        {"b.g.y": 6},
    ),
    "delay": (
        f"Real u = 1 + time, d = delay(u, 0.5); {X} equation der(x) = d;",
        {"d": 1.5, "x": 1.125},
    ),
    "delay in feedback": (
        "Real x(start = 1, fixed = true); equation der(x) = -delay(x, 0.5);",
        {"x": 0.125},
    ),
    "homotopy": ("Real y = homotopy(actual = 2 * time, simplified = 0);", {"y": 2}),
    "ideal diode": (
        f"Real s, v, i; Boolean off = s < 0; {X} equation v = s * (if off then 1 else 0);"
        " i = s * (if off then 0 else 1); sin(2 * Modelica.Constants.pi *"
        " time) = v + 2 * i; der(x) = i;",
        {"x": 1 / (2 * pi)},
    ),
    "friction sticks and slips": (
        "Real v(start = 0, fixed = true), f, s; Boolean slips(start = false,"
        " fixed = true); equation"
        " slips = pre(slips) or s > 1; f = if slips then 1 else s;"
        " der(v) = if slips then s - 1 else 0; der(v) = 2 * time - f;",
        {"v": 0.25},
    ),
    "two reinits read the old states": (
        "Real a(start = 1, fixed = true), b(start = 2, fixed = true); equation"
        " der(a) = 0; der(b) = 0;"
        " when time > 0.5 then reinit(a, b); end when; when time > 0.5 then"
        " reinit(b, a); end when;",
        {"a": 2, "b": 1},
    ),
    "a preferred state keeps its value at a reinit": (
        "Real a(start = 1, fixed = true), b, d(start = 2, fixed = true,"
        " stateSelect = StateSelect.prefer), e;"
        " equation der(a) = 0; der(b) = e; der(d) = 0; d = b - a;"
        " when time > 0.5 then reinit(a, 0); end when;",
        {"b": 2},
    ),
    "a branch that is not taken makes no state": (
        "parameter Real m = 0; Real T; equation"
        " if m > 0 then time - T = m * der(T); else time - T = 0; end if;",
        {"T": 1},
    ),
    "a constraint that switches": (
        "Real a, b, u; equation a = sin(time); b * (1 + a^2) = if time < 2"
        " then a else 0; der(b) = u;",
        {"b": sin(1) / (1 + sin(1) ** 2)},
    ),
    "an unused class may hold anything": (
        'function c output Real y; external "C"; end c; model N Missing m; end N; Real y = 1;',
        {"y": 1},
    ),
}


def model(write, body):
    return write("M.mo", f"model M\n{body}\nend M;")


@pytest.mark.parametrize("name", VALID)
def test_valid(write, name):
    body, expected = VALID[name]
    run = odesmith("simulate", model(write, body), "--at", 1)
    assert run.stderr == ""
    found = {key: run.rows[0][key] for key in expected}
    assert found == pytest.approx(expected, rel=2e-6, abs=1e-9)


INVALID = {
    "model A final parameter Real k = 1; end A; A a(k = 2);": "final",
    "model A protected Real x = 1; end A; A a; Real y = a.x;": "protected",
    "model A Real x = 1; end A; A a(redeclare Integer x);": "not replaceable",
    "partial model A end A; A a;": "partial",
    "Boolean b = 1;": "expected a Boolean",
    "Integer n; equation n = time;": "no equation of its type",
    "Real x = 1 if true; Real y = x;": "conditional",
    "Real x = time, y = pre(x);": "'pre' of the continuous",
    "discrete Real x; equation when time > 1 then x = x + 1; end when;": "pre(x)",
    f"{PIN} connector Q Real v, i; end Q; Pin p; Q q; equation connect(p, q);": "flow",
    'function c output Real y; external "C" y = mine(); end c; Real y = c();': "'mine'",
    "Real x = previous(time);": "clocks",
    "function f input Real u; output Real y = if u > 0 then f(u - 1) else 0; end f;"
    " Real y = f(time);": "itself",
}


@pytest.mark.parametrize("body", INVALID)
def test_invalid(write, body):
    run = odesmith("simulate", model(write, body), status=2)
    assert "M.mo:2:" in run.stderr
    assert INVALID[body] in run.stderr


def test_a_failed_assertion_tells_its_values(write):
    body = 'Real h = 1 - 4 * time; equation assert(h > 0.5, "only " + String(h) + " is left");'
    run = odesmith("simulate", model(write, body), status=3)
    assert "M.mo:2 fails at t = 0.125: only 0.5 is left" in run.stderr


def test_an_assertion_may_only_warn(write):
    body = 'Real h = time; equation assert(h < 0.5, "high", AssertionLevel.warning);'
    run = odesmith("simulate", model(write, body))
    assert "t = 0.5: high" in run.stderr
    assert run.column("t")[-1] == 1


def test_an_instant_that_never_settles_names_a_variable(write):
    body = "Boolean flips(start = false, fixed = true); equation flips = not pre(flips);"
    assert "no values for 'flips'" in odesmith("simulate", model(write, body), status=3).stderr


def test_a_subscript_is_checked_during_the_run(write):
    body = "parameter Real u[2] = {1, 2}; Real y = u[1 + integer(4 * time)];"
    assert "t = 0.5: a subscript" in odesmith("simulate", model(write, body), status=3).stderr


def test_leaving_a_bound_is_reported_with_the_time(write):
    body = "Real h(start = 1, fixed = true, min = 0), decays(start = 1, fixed = true, min = 0);"
    run = odesmith(
        "simulate", model(write, f"{body} equation der(h) = -4; der(decays) = -99 * decays;")
    )
    assert "'h' goes below its 'min' of 0 near t = 0.25" in run.stderr
    assert "decays" not in run.stderr


def test_a_boolean_parameter_can_be_set(write):
    file = model(write, "parameter Boolean on = true; Real y = if on then time else 7;")
    assert odesmith("simulate", file, "--at", 1, "--set", "on=0").column("y") == [7]


def test_sensitivities_pass_through_the_event_iteration(write):
    """The rate is 1 until x = a, and then 2a. So x(1) = a + 2a(1 - a)."""
    body = (
        f"parameter Real a = 0.25; {X} discrete Real r(start = 1, fixed = true);"
        " equation der(x) = r; when x > a then r = 2 * x; end when;"
    )
    run = odesmith(
        "simulate", model(write, body), "--at", 1, "--columns", "x", "--sensitivity", "a"
    )
    assert list(run.rows[0].values()) == pytest.approx([1, 0.625, 2], rel=1e-6)


def test_ideal_diodes_pass_the_largest_voltage(write):
    generator = random.Random(3)
    for _ in range(6):
        n = generator.randint(2, 6)
        phases = [generator.uniform(0, 6) for _ in range(n)]
        body = (
            f"Real s[{n}], i[{n}], v; Boolean off[{n}]; parameter Real p[:] ="
            f" {{{str(phases)[1:-1]}}};"
            f" equation v = sum(i); for k in 1:{n} loop off[k] = s[k] < 0;"
            " sin(9 * time + p[k]) - v = s[k] * (if off[k] then 1 else 1e-8);"
            " i[k] = s[k] * (if off[k] then 1e-8 else 1); end for;"
        )
        for row in odesmith("simulate", model(write, body), "--columns", "v").rows:
            largest = max(0, *(sin(9 * row["t"] + phase) for phase in phases))
            assert row["v"] == pytest.approx(largest, abs=1e-6)
