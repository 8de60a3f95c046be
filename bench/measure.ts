// What the benchmarks share. Each figure is a ratio of two measurements from the same run.
import { execFileSync } from "node:child_process";

export function timed<Result>(work: () => Result): [ms: number, result: Result] {
  const start = performance.now();
  const result = work();
  return [performance.now() - start, result];
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function python(): string {
  const path = process.env.REFINERY_PYTHON;
  if (!path) throw new Error("Use `npm run bench`, or set REFINERY_PYTHON to a Python with JAX.");
  return path;
}

/** `most` is the greatest ratio that meets the target. */
export type Row = readonly [work: string, ours: number, beside: number, most: number];

export function table(heading: string, rows: readonly Row[]): void {
  const figure = (value: number): string => String(Number(value.toPrecision(3)));
  console.log(
    `\n${heading}\n\n| Work | Ours | Beside | Ratio | Target | |\n| --- | --- | --- | --- | --- | --- |`,
  );
  for (const [work, ours, beside, most] of rows) {
    const verdict = ours / beside <= most ? "holds" : "MISSED";
    console.log(
      `| ${work} | ${figure(ours)} | ${figure(beside)} | ${figure(ours / beside)} | ${most} | ${verdict} |`,
    );
  }
}

/** Runs a script with the Python package on its path. It prints a row a line, in JSON. */
export function pythonRows(...args: string[]): Row[] {
  const env = { ...process.env, PYTHONPATH: "python", PYTHONDONTWRITEBYTECODE: "1" };
  const printed = execFileSync(python(), args, { env, stdio: ["ignore", "pipe", "inherit"] });
  return printed
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line) as Row);
}
