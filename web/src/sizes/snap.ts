import { type Constraint, evaluate, type Sizes } from "@refinery/ir";
import { mentions } from "./mentions.ts";

const SEARCH = 1024;

function holds({ left, relation, right }: Constraint, sizes: Sizes): boolean {
  const a = evaluate(left, sizes);
  const b = evaluate(right, sizes);
  if (a === undefined || b === undefined) return true;
  return relation === ">=" ? a >= b : (a === b) === (relation === "==");
}

export function constraintsOn(constraints: readonly Constraint[], name: string): Constraint[] {
  return constraints.filter(({ left, right }) => mentions(left, name) || mentions(right, name));
}

/**
 * The nearest size that the constraints allow, so that a drag passes only through sizes that run.
 * With a `direction`, it looks that way first. With none nearby, the size stays and is reported.
 */
export function snap(
  constraints: readonly Constraint[],
  sizes: Sizes,
  name: string,
  size: number,
  direction: number,
): number {
  const valid = (candidate: number) =>
    candidate >= 0 && constraints.every((each) => holds(each, { ...sizes, [name]: candidate }));
  for (const signs of direction === 0 ? [[-1, 1]] : [[direction], [-direction]]) {
    for (let distance = 0; distance <= SEARCH; distance++) {
      const sign = signs.find((way) => valid(size + way * distance));
      if (sign) return size + sign * distance;
    }
  }
  return size;
}
