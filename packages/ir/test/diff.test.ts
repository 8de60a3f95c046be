import { diffModules, parseModule } from "@refinery/ir";
import { expect, test } from "vitest";
import { layeredModule } from "../../../bench/ir/module.ts";
import { main } from "./helpers.ts";

const T = "tensor<2xf32>";
const program = (ops, helper = "f") =>
  main(
    `%a: ${T}, %b: ${T}`,
    T,
    `${ops}\n%r = call @${helper}(%z) : (${T}) -> ${T}\nreturn %r : ${T}`,
    `func.func private @${helper}(%x: ${T}) -> ${T} {\nreturn %x : ${T}\n}`,
  );
const BASE = program(`%z = stablehlo.subtract %a, %b : ${T}`);
const changes = (a, b) =>
  diffModules(parseModule(a).module, parseModule(b).module)
    .filter(({ kind }) => kind !== "same")
    .map(({ kind, before, after, differences = [] }) =>
      [kind, /stablehlo\.\w+/.exec((after ?? before).text)?.[0], ...differences].join(" "),
    );

test("names and locations do not count", () => {
  expect(
    changes(
      BASE,
      program(`%z = stablehlo.subtract %a, %b : ${T} loc("here")`, "g").replaceAll("%a", "%first"),
    ),
  ).toEqual([]);
});

test("swapped operands count", () => {
  expect(changes(BASE, program(`%z = stablehlo.subtract %b, %a : ${T}`))).toEqual([
    "changed stablehlo.subtract operands",
  ]);
});

test("an inserted op shows, with the op that now uses it", () => {
  const longer = program(`%y = stablehlo.abs %a : ${T}\n%z = stablehlo.subtract %y, %b : ${T}`);
  expect(changes(BASE, longer)).toEqual([
    "added stablehlo.abs",
    "changed stablehlo.subtract operands",
  ]);
});

test("one element of a large constant counts", () => {
  const table = (last) =>
    main(
      "",
      "",
      `%0 = stablehlo.constant dense<[${"1, ".repeat(99)}${last}]> : tensor<100xi32>\nreturn`,
    );
  expect(changes(table(2), table(3))).toEqual(["changed stablehlo.constant attributes"]);
});

test("one edit is found among thousands of ops", () => {
  const text = layeredModule(4000);
  expect(changes(text, text.replace("%2019 = stablehlo.negate", "%2019 = stablehlo.abs"))).toEqual([
    "removed stablehlo.negate",
    "added stablehlo.abs",
    "changed stablehlo.dot_general operands",
    "changed stablehlo.add operands",
  ]);
});
