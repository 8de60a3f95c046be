// Branches and loops of traced code.
import { here, Scope, within } from "./scope.ts";
import { int, type Operand, Value, variable } from "./value.ts";

/** Leaves a loop or a function at once. */
export type Exit = () => void;

export function when(test: Value, then: () => void, otherwise?: () => void): void {
  const outer = here();
  test.push(outer.code).open("if");
  for (const branch of otherwise ? [then, otherwise] : [then]) {
    const scope = new Scope(outer.fn, outer);
    within(scope, branch);
    (branch === then ? outer.code : outer.code.op("else")).append(scope.code);
  }
  outer.code.end();
}

/** If `enter` holds, runs `trip` and goes on for as long as what it returns does. */
function loop(enter: Value, trip: (exit: Exit) => Value): void {
  const outer = here();
  const scope = new Scope(outer.fn, outer, true);
  const exit = (): void => void here().code.with("br", here().depth - scope.depth + 1);
  within(scope, () => trip(exit).push(scope.code).with("br_if", 0));
  enter.push(outer.code).open("if").open("loop").append(scope.code).end().end();
}

export function whileTrue(test: () => Value, body: (exit: Exit) => void): void {
  loop(int(1), (exit) => {
    when(test().not(), exit);
    body(exit);
    return int(1);
  });
}

/** From `first` up to but without `end`, or down to it if `step` is negative. */
export function forEach(
  first: Operand,
  end: Operand,
  body: (index: Value, exit: Exit) => void,
  step = 1,
): void {
  const [counter, limit] = [variable(int(first)), int(end)];
  const remains = (): Value => (step > 0 ? counter.lt(limit) : counter.gt(limit));
  loop(remains(), (exit) => {
    body(counter.fixed(), exit);
    counter.set(counter.add(step));
    return remains();
  });
}

/** Covers `count` indices in blocks of `size`, of which the last may be shorter. */
export function inBlocks(
  count: Value,
  size: number,
  body: (first: Value, length: Value) => void,
): void {
  forEach(0, count, (first) => body(first, count.sub(first).min(size)), size);
}

/** Covers them in groups of `size` and then singly, so that each group's width is known. */
export function inGroups(
  count: Value,
  size: number,
  body: (first: Value, width: number) => void,
): void {
  const whole = count.div(size).mul(size);
  forEach(0, whole, (first) => body(first, size), size);
  forEach(whole, count, (first) => body(first, 1));
}

export function blockCount(count: Value, size: number): Value {
  return count.add(size - 1).div(size);
}
