"""Choosing the sizes at which a model is exported and checked."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._errors import RefineryError

Sizes = dict[str, int]
Shape = tuple[int, ...]

# For one dimension. Each further one adds two.
EXPORTS = 6


def spread(low: int, high: int, count: int) -> list[int]:
    """From one end to the other in even ratios, with a new remainder by 6 at each step."""
    sizes = {low, high}
    for k in range(1, count - 1):
        size = max(round(low * (high / low) ** (k / (count - 1))), max(sizes - {high} or {low}) + 2)
        sizes.add(min(size + (low + k - size) % 6, high))
    return sorted(sizes)


def ladders(dims: Mapping[str, Sequence[int]]) -> dict[str, list[int]]:
    """The sizes to export each dimension at. Three numbers or more are those sizes."""
    found = {}
    for name, given in dims.items():
        sizes = sorted(set(map(operator.index, given)))
        if len(sizes) < 2 or sizes[0] < 1:
            raise RefineryError(f"Give the range of {name} as (least, greatest), from 1 up.")
        count = EXPORTS + 2 * (len(dims) - 1)
        found[name] = sizes if len(sizes) > 2 else spread(sizes[0], sizes[1], count)
    return found


def export_sizes(steps: Mapping[str, Sequence[int]]) -> list[Sizes]:
    """Each dimension climbs its ladder in another order, so that none can be taken for another."""
    count = max(map(len, steps.values()))
    strides = [s for s in range(1, 4 * count * len(steps)) if math.gcd(s, count) == 1]
    return [
        {
            name: ladder[(row * strides[k] + k) % count % len(ladder)]
            for k, (name, ladder) in enumerate(steps.items())
        }
        for row in range(count)
    ]


def unused_sizes(steps: Mapping[str, Sequence[int]]) -> list[Sizes]:
    """Two small sizes that no export had, a whole number of the exports' steps from them."""
    checks: list[Sizes] = [{}, {}]
    for k, (name, ladder) in enumerate(steps.items()):
        step = math.gcd(*(size - ladder[0] for size in ladder))
        between = range(ladder[0], ladder[-1] + 1, step)[: len(ladder) + 2 * k + 2]
        free = [size for size in between if size not in ladder] or list(ladder)
        checks[0][name], checks[1][name] = free[(2 * k + 1) % len(free)], free[2 * k % len(free)]
    return checks


def opening_sizes(steps: Mapping[str, Sequence[int]], given: Mapping[str, int], axes: int) -> Sizes:
    """Enough points for a plot, but no more than the middle of a range, where a run may be long.

    `axes` is the most free axes that any array has.
    """
    unknown = [name for name in given if name not in steps]
    if unknown:
        raise RefineryError(f"sizes has {unknown[0]}, but dims has {', '.join(steps) or 'none'}.")
    usual = 64 if axes < 3 else 32 if axes == 3 else 8
    found = {}
    for name, (low, *rest) in steps.items():
        step = math.gcd(*(size - low for size in rest))
        wanted = max(low, min(usual, math.isqrt(low * rest[-1])))
        found[name] = operator.index(given.get(name, wanted - (wanted - low) % step))
    return found


def linear_shapes(
    shapes_at: Callable[[Sizes], list[Shape]], steps: Mapping[str, Sequence[int]]
) -> Callable[[Mapping[str, Any]], list[tuple[object, ...]]] | None:
    """The shapes for any sizes or symbols, if each axis is a whole linear formula of them."""
    base = {name: ladder[0] for name, ladder in steps.items()}
    start = shapes_at(base)
    moved = {name: shapes_at(base | {name: ladder[1]}) for name, ladder in steps.items()}
    ranks = [len(shape) for shape in start]
    if any([len(shape) for shape in shapes] != ranks for shapes in moved.values()):
        raise RefineryError(
            "The example has other arrays, or ranks, at another size. Keep them the same."
        )

    def shapes(sizes: Mapping[str, Any]) -> list[tuple[object, ...]]:
        def size(i: int, axis: int) -> object:
            total: Any = start[i][axis]
            for name, ladder in steps.items():
                slope = (moved[name][i][axis] - start[i][axis]) // (ladder[1] - ladder[0])
                if slope:
                    total = total + slope * (sizes[name] - base[name])
            return total

        return [tuple(size(i, axis) for axis in range(rank)) for i, rank in enumerate(ranks)]

    trials = [*unused_sizes(steps), {name: ladder[1] for name, ladder in steps.items()}]
    return shapes if all(shapes(sizes) == shapes_at(sizes) for sizes in trials) else None
