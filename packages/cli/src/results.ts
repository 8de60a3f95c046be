import { extname } from "node:path";
import type { Analysis } from "@refinery/ir";
import { listed, type Run } from "@refinery/runner";
import {
  elementCount,
  formatElement,
  formatTensorType,
  isComplex,
  statistics,
  type Tensor,
  writeCsv,
  writeNpy,
  writeNpz,
} from "@refinery/tensor";
import { UsageError } from "./report.ts";
import { printTable } from "./table.ts";

const SHOWN_WHOLE = 8;

type Writer = (results: readonly Tensor[]) => Uint8Array | string;

/** Chosen before the run, so that a wrong file name costs no result. */
export function resultWriter(path: string, count: number): Writer {
  const extension = extname(path).toLowerCase();
  if (extension === ".npz" || path === "-") {
    return (results) => writeNpz(results.map((tensor, i) => [`result${i}`, tensor]));
  }
  if (count === 1 && extension === ".npy") return ([tensor]) => writeNpy(tensor);
  if (count === 1 && extension === ".csv") return ([tensor]) => writeCsv(tensor);
  const kinds = count === 1 ? ".npz, .npy or .csv" : `.npz, since the model has ${count} results`;
  throw new UsageError(`The name ${path} should end in ${kinds}.`);
}

function summary(tensor: Tensor): string {
  const count = elementCount(tensor.shape);
  if (count <= SHOWN_WHOLE) {
    return Array.from({ length: count }, (_, i) => formatElement(tensor, i)).join(", ");
  }
  const { nans, infinities, min, max, mean } = statistics(tensor);
  const short = (value: number) => String(Number(value.toPrecision(6)));
  const parts =
    nans + infinities < count
      ? [`min ${short(min)}`, `mean ${short(mean)}`, `max ${short(max)}`]
      : [];
  if (nans > 0) parts.push(`${nans} NaN`);
  if (infinities > 0) parts.push(`${infinities} infinite`);
  return (isComplex(tensor.dtype) ? "magnitudes: " : "") + parts.join(", ");
}

export function printResults(analysis: Analysis, { results, generated }: Run): void {
  const names = analysis.results.map(({ name }) => name);
  printTable(
    generated.length > 0 ? `Results, on generated ${listed(generated)}` : "Results",
    results.map((tensor, i) => [
      `result${i}`,
      // The exporter's name, when it says more than the number.
      /^result(\[?\d+\]?)?$/.test(names[i]) ? "" : names[i],
      formatTensorType(tensor),
      summary(tensor),
    ]),
  );
}
