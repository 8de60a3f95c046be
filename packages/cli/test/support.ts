import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compareTensors, readArrays } from "@refinery/tensor";
import { afterAll, expect } from "vitest";

export const PYTHON = process.env.REFINERY_PYTHON;

/** Runs the built command, which must end with `status` and print no stack trace. */
export function refinery(args: string[], status = 0, input?: string) {
  const done = spawnSync(process.execPath, ["dist/cli/refinery.js", ...args], {
    encoding: "utf8",
    input,
  });
  expect(done.status, done.stderr).toBe(status);
  expect(done.stderr).not.toMatch(/^\s+at .*:\d+:\d+|^Traceback/m);
  return done;
}

/** Gives paths in a folder that goes when the file's tests end. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "refinery-test-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (...names: string[]) => join(folder, ...names);
}

export const arraysIn = (path: string) => [
  ...readArrays(path, new Uint8Array(readFileSync(path))).values(),
];
export const model = (name: string, file = "model.mlir") => `fixtures/models/${name}/${file}`;

export function expectArrays(path: string, expectedPath: string, tolerance) {
  const expected = arraysIn(expectedPath);
  const messages = arraysIn(path).map(
    (result, i) => compareTensors(result, expected[i], tolerance).message,
  );
  expect(messages).toEqual(expected.map(() => ""));
}

/** That a file holds what XLA gave for the model's case. */
export function expectCase(name: string, index: number, path: string) {
  const manifest = JSON.parse(readFileSync(model(name, "manifest.json"), "utf8"));
  expectArrays(path, model(name, manifest.cases[index].outputs), manifest);
}
