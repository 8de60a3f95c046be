"""Prints test/fixtures/special-values.json: values from mpmath, as [arguments, result]."""

import json
import math
import random
from collections.abc import Callable, Iterable
from typing import Any

import mpmath as mp  # type: ignore[import-untyped,import-not-found,unused-ignore]

Rows = list[list[list[float]]]
rng = random.Random(1)


def uniform(low: float, high: float, count: int = 12) -> list[float]:
    return [rng.uniform(low, high) for _ in range(count)]


def powers(low: float, high: float, count: int = 8) -> list[float]:
    return [10**x for x in uniform(low, high, count)]


def parts(values: Iterable[Any], split: bool) -> list[float]:
    return [float(p) for v in values for p in ((v.real, v.imag) if split else (v.real,))]


def table(f: Callable[..., Any], points: Iterable[Any], split: bool = False) -> Rows:
    rows = []
    for point in points:
        arguments = point if isinstance(point, tuple) else (point,)
        result = parts([f(*map(mp.mpmathify, arguments))], split)
        if all(map(math.isfinite, result)):
            rows.append([parts(arguments, split), result])
    return rows


def real_functions() -> dict[str, Rows]:
    mp.mp.dps = 120
    gamma = [*uniform(0, 12, 30), *powers(-300, 300), 1 + 1e-9, 1 - 1e-9, 2 + 1e-9, 1.4616321449]
    gamma += [-1e-8, -0.3, -0.7, -1.5, -3.000001, -20.25, -1e6 - 0.5]
    orders = [(n, x) for n in (1.0, 2.0, 5.0, 30.0) for x in (1e-3, 0.7, 12.3, 4e4, -2.3, -400.6)]
    return {
        "erf": table(mp.erf, [*uniform(-6, 6, 30), *powers(-300, 0)]),
        "erfc": table(mp.erfc, [*uniform(-3, 3, 20), *uniform(3, 26.5)]),
        "erf_inv": table(
            mp.erfinv, [*uniform(-1, 1), *powers(-30, 0), *(1 - x for x in powers(-16, 0, 20))]
        ),
        "lgamma": table(mp.loggamma, gamma),
        "digamma": table(mp.digamma, gamma),
        "bessel_i1e": table(
            lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), [*uniform(-12, 12, 24), *powers(-30, 30)]
        ),
        "zeta": table(
            mp.zeta,
            [(s, q) for s in (1.0001, 1.5, 4.0, 10.5, 33.0) for q in (0.01, 1.0, 9.5, 30.0, 1e3)],
        ),
        "polygamma": table(lambda n, x: mp.psi(int(n), x), orders),
    }


def complex_functions() -> dict[str, Rows]:
    mp.mp.dps = 1300
    plain = [complex(x, y) for x, y in zip(uniform(-3, 3, 8), uniform(-3, 3, 8), strict=True)]
    hard = [
        1e-200 - 3e-201j,
        3e-9 + 1e-9j,
        0.6 + 0.8j,
        -1 + 1e-170j,
        1 - 1e-9j,
        1e-9 + 1j,
        -2e-5 + 6.3e-3j,
    ]
    hard += [710.2 + 0.8j, -0.8 + 710.2j, -30 + 2j, -7 - 1e-12j]
    wide = [1.5e308 + 1.2e308j, -1e200 + 1e-50j, 1e-310 + 2e-310j]
    bounded = {
        name: getattr(mp, name)
        for name in ("exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    }
    bounded["logistic"] = lambda z: 1 / (1 + mp.exp(-z))
    names = ("sqrt", "cbrt", "log", "sign", "asin", "acos", "atan", "asinh", "acosh", "atanh")
    unbounded = {name: getattr(mp, name) for name in names}
    unbounded |= {"rsqrt": lambda z: 1 / mp.sqrt(z), "log1p": lambda z: mp.log(1 + z)}
    pairs = list(zip(plain, reversed(plain), strict=True))
    extremes = [(a, b) for a in (*wide, hard[0], 1 + 1j) for b in (*wide, hard[0])]
    return {
        **{name: table(f, plain + hard, True) for name, f in bounded.items()},
        **{name: table(f, plain + hard + wide, True) for name, f in unbounded.items()},
        "divide": table(lambda a, b: a / b, pairs + extremes, True),
        "pow": table(
            mp.power, [*pairs, (1j, 2 + 0j), (1.1 - 2j, -7 + 0j), (-8 + 0j, 0.5 + 0j)], True
        ),
        "atan2": table(
            lambda y, x: -1j * mp.log((x + 1j * y) / mp.sqrt(x * x + y * y)),
            [*pairs, (1e200 + 2e200j, 3e200 - 1e200j)],
            True,
        ),
    }


if __name__ == "__main__":
    print(json.dumps({"real": real_functions(), "complex": complex_functions()}))
