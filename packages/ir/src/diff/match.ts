import { diffArrays } from "diff";

/** The time of a diff grows with the square of the differences, so long lists go a window at a time. */
const WINDOW = 600;

function matchWindow(left: readonly string[], right: readonly string[]): [number, number][] {
  const pairs: [number, number][] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of diffArrays([...left], [...right])) {
    if (!added && !removed) for (let k = 0; k < count; k++) pairs.push([i + k, j + k]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return pairs;
}

/** The positions of a long common subsequence. */
export function matchKeys(left: readonly string[], right: readonly string[]): [number, number][] {
  const pairs: [number, number][] = [];
  const [inLeft, inRight] = [new Set(left), new Set(right)];
  const [xs, ys] = [
    [...left.keys()].filter((i) => inRight.has(left[i])),
    [...right.keys()].filter((j) => inLeft.has(right[j])),
  ];
  for (let [i, j] = [0, 0]; i < xs.length && j < ys.length;) {
    const found = matchWindow(
      xs.slice(i, i + WINDOW).map((at) => left[at]),
      ys.slice(j, j + WINDOW).map((at) => right[at]),
    );
    const isLast = i + WINDOW >= xs.length && j + WINDOW >= ys.length;
    // Near a window's end, a match may be one that more context would have bettered.
    const sure = isLast ? found : found.slice(0, Math.ceil(found.length / 2));
    for (const [x, y] of sure) pairs.push([xs[i + x], ys[j + y]]);
    if (isLast) break;
    const [x, y] =
      sure.at(-1) ?? (xs.length - i > ys.length - j ? [WINDOW - 1, -1] : [-1, WINDOW - 1]);
    [i, j] = [i + x + 1, j + y + 1];
  }
  return pairs;
}
