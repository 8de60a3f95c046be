"""Prints src/special/series.ts: Chebyshev series for the special functions. Needs mpmath."""

from collections.abc import Callable
from typing import Any

import mpmath as mp  # type: ignore[import-untyped,import-not-found,unused-ignore]

mp.mp.dps = 50
NODES = 64
Real = Any


def series(name: str, doc: str, low: float, high: float, f: Callable[[Real], Real]) -> str:
    angles = [mp.pi * (j + mp.mpf(0.5)) / NODES for j in range(NODES)]
    values = [f(low + (mp.mpf(high) - low) * (mp.cos(a) + 1) / 2) for a in angles]
    terms = [
        mp.fdot(values, [mp.cos(k * a) for a in angles]) * (2 if k else 1) / NODES
        for k in range(NODES)
    ]
    while abs(terms[-1]) < min(map(abs, values)) * 1e-17:
        terms.pop()
    listed = ", ".join(repr(float(term)) for term in terms)
    value = f"{{ low: {low}, high: {high}, terms: [{listed}] }}"
    return f"/** {doc} */\nexport const {name}: Series = {value};\n"


def scaled_erfc(t: Real) -> Real:
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def erf_inv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def i1e(x: Real) -> Real:
    return mp.besseli(1, x) * mp.exp(-x)


def main() -> None:
    root = mp.findroot(mp.digamma, 1.46)
    print("// Written by tools/fit_special.py.\n")
    print('import type { Series } from "./chebyshev.ts";\n')
    for fitted in (
        series("ERF", "erf(x) / x, in x^2.", 0, 1, lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s)),
        series("ERFC", "(1 + 2x) exp(x^2) erfc(x), in (x - 4) / (x + 4).", -1, 1, scaled_erfc),
        series("ERF_INV", "erf_inv(x) / x, in w = -log(1 - x^2).", 0, 6.25, erf_inv_ratio),
        series("ERF_INV_TAIL", "The same, in sqrt(w).", 2.5, 6.25, lambda r: erf_inv_ratio(r * r)),
        series(
            "LGAMMA",
            "lgamma(x) / ((x - 1)(x - 2)).",
            1,
            3,
            lambda x: mp.loggamma(x) / ((x - 1) * (x - 2)),
        ),
        series("DIGAMMA", "digamma(x) / (x - root).", 1, 2, lambda x: mp.digamma(x) / (x - root)),
        series("I1E", "(1 + x) i1e(x) / x.", 0, 8, lambda x: (1 + x) * i1e(x) / x),
        series(
            "I1E_TAIL", "sqrt(x) i1e(x), in 8 / x.", 0, 1, lambda t: mp.sqrt(8 / t) * i1e(8 / t)
        ),
    ):
        print(fitted)
    print("/** The positive zero of digamma, as the sum of two doubles. */")
    print(
        f"export const DIGAMMA_ROOT = [{float(root)!r}, {float(root - float(root))!r}] as const;\n"
    )
    print("/** B_2, B_4, ... */")
    print(f"export const BERNOULLI = {[float(mp.bernoulli(2 * j)) for j in range(1, 13)]};")


if __name__ == "__main__":
    main()
