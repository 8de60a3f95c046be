import { existsSync, readdirSync, readFileSync } from "node:fs";
import { analyze, defaultSizes, errorsOf, parseModule, printModule, refine } from "@refinery/ir";
import { describe, expect, test } from "vitest";
import { PYTHON, python } from "../../tensor/test/python.ts";

const ROOT = new URL("../../../../shared/conformance/", import.meta.url);

function sources(folder) {
  const names = readdirSync(new URL(folder, ROOT), { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => name.endsWith(".mlir"))
    .map((name) => [name, readFileSync(new URL(`${folder}/${name}`, ROOT), "utf8")]);
}

function chunks() {
  return sources("syntax").flatMap(([file, whole]) => {
    let line = 1;
    return whole.split(/^\/\/ -----.*$/m).map((text) => {
      const name = `${file}:${line}`;
      line += text.split("\n").length - 1;
      return { name, text };
    });
  });
}

/** The errors of reading and verifying. A file of examples need have no entry function. */
function faults(text) {
  const { module, diagnostics } = parseModule(text);
  return errorsOf([...diagnostics, ...analyze(module).diagnostics])
    .filter(({ code }) => code !== "no-entry")
    .map(({ message }) => message);
}

function roundTrip(text) {
  const printed = printModule(parseModule(text).module);
  const again = parseModule(printed);
  return (
    again.diagnostics[0]?.message ??
    (printModule(again.module) === printed ? undefined : "prints differently")
  );
}

const ACCEPTS = `
from jax.interpreters import mlir
from jaxlib.mlir import ir
refused = {}
with mlir.make_ir_context():
    for name, text in given:
        try: ir.Module.parse(text)
        except Exception as error: refused[name] = str(error)[:300]
answer(refused)
`;

/** These files expect errors of a pass, not of the verifier. */
const PASS_TESTS =
  /^(shape_legalize_to_stablehlo|stablehlo_canonicalize_dynamism|stablehlo_refine_shapes)/;

describe.skipIf(!existsSync(ROOT))("upstream's syntax tests", () => {
  test("valid chunks verify and read back the same", () => {
    const valid = chunks().filter(({ text }) => !text.includes("expected-error"));
    const failed = valid
      .map(({ name, text }) => [name, faults(text)[0] ?? roundTrip(text)])
      .filter(([, why]) => why);
    expect(valid.length).toBeGreaterThan(400);
    // Upstream compares operands in pairs, and so misses that no sizes suit all three of this select's.
    expect(failed).toEqual([
      ["print_stablehlo.mlir:1", expect.stringMatching(/select: .* \[2, 2\] and \[2, 3\]/)],
    ]);
    expect(valid.filter(({ text }) => roundTrip(text)).map(({ name }) => name)).toEqual([]);
  });

  test("invalid chunks get a diagnostic", () => {
    const invalid = chunks().filter(
      ({ name, text }) => text.includes("expected-error") && !PASS_TESTS.test(name),
    );
    // A `?` that upstream forbids is an edit by hand here, and gets a warning if nothing settles it.
    const isPlaceholder = (text) =>
      analyze(parseModule(text).module).diagnostics.some(({ code }) => code === "open-placeholder");
    const missed = invalid.filter(({ text }) => faults(text).length === 0 && !isPlaceholder(text));
    expect(invalid.length).toBeGreaterThan(400);
    expect(missed.map(({ name, text }) => `${name} ${/expected-error.*/.exec(text)[0]}`)).toEqual(
      [],
    );
  });

  test("programs verify and read back the same, and jaxlib accepts what we print", () => {
    const programs = sources("programs");
    const failed = programs
      .map(([name, text]) => [name, faults(text)[0] ?? roundTrip(text)])
      .filter(([, why]) => why);
    expect(programs.length).toBeGreaterThan(1700);
    expect(failed).toEqual([]);
    if (PYTHON)
      expect(
        python(
          ACCEPTS,
          programs.map(([name, text]) => [name, printModule(parseModule(text).module)]),
        ),
      ).toEqual({});
  }, 300_000);

  test("dynamic programs without results refine to static ones", () => {
    for (const [name, text] of sources("dynamic-unanswered")) {
      const analysis = analyze(parseModule(text).module);
      const printed = printModule(refine(analysis, defaultSizes(analysis)).module);
      expect([name, printed.includes("?x"), faults(printed)]).toEqual([name, false, []]);
    }
  });
});
