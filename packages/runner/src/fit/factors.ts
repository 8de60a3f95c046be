import type { Engine } from "@refinery/engines";
import { eigh, factorQr, matrix, type Matrix, svd } from "@refinery/engines/linalg";
import { readText } from "@refinery/ir";
import { contiguous, fromStorage } from "@refinery/tensor";
import { Plan } from "../plan.ts";

// The factorisations of a fit. Small ones are over before the wasm engine could compile its own.

export type Vector = Float64Array;
type Columns = readonly Vector[];

/** Rows times columns squared, from which compiling pays. */
const LARGE_QR = 2e7;
const LARGE_ORDER = 80;
/** A tall matrix is taken in blocks of about this many entries, so it is never copied whole. */
const BLOCK = 2 ** 20;

function ofColumns(columns: Columns): Matrix {
  const whole = matrix(columns[0].length, columns.length, false);
  columns.forEach((column, j) => whole.re.set(column, j * whole.rows));
  return whole;
}

const split = (data: Vector, count: number): Vector[] =>
  Array.from({ length: count }, (_, j) =>
    data.subarray((j * data.length) / count, ((j + 1) * data.length) / count),
  );

const type = (...shape: number[]) => `tensor<${shape.join("x")}xf64>`;

/** LAPACK takes its matrices column by column. */
function call(
  routine: string,
  config: string,
  results: readonly (readonly number[])[],
  { rows, cols }: Matrix,
): string {
  const layout = ({ length }: readonly number[]) =>
    `dense<${["", "0", "[0, 1]"][length]}> : tensor<${length}xindex>`;
  const types = results.map((shape) => (shape.length > 0 ? type(...shape) : "tensor<i32>"));
  return `%f:${results.length} = stablehlo.custom_call @lapack_d${routine}_ffi(%a) {
    mhlo.backend_config = {${config}},
    operand_layouts = [${layout([rows, cols])}], result_layouts = [${results.map(layout).join()}]
  } : (${type(rows, cols)}) -> (${types.join()})`;
}

/** A module that calls LAPACK on `%a`. Its argument and results hold a column in each row. */
function moduleOf({ rows, cols }: Matrix, body: string, results: readonly string[]): string {
  return `func.func @main(%given: ${type(cols, rows)}) -> (${results.join()}) {
    %a = stablehlo.transpose %given, dims = [1, 0] : (${type(cols, rows)}) -> ${type(rows, cols)}
    ${body} : ${results.join()}
  }`;
}

export class Factors {
  private engine: Promise<Engine> | undefined;
  private readonly plans = new Map<string, Plan>();

  private async run(routine: string, text: string, a: Matrix): Promise<Vector[]> {
    this.engine ??= import("@refinery/engines/wasm/lean").then((it) => it.createLeanWasmEngine());
    let plan = this.plans.get(routine);
    // Bounds change the order as they are met.
    if (plan?.job.source.text !== text) {
      plan?.warm.cool();
      this.plans.set(routine, (plan = Plan.of(readText(text))));
    }
    const { executable } = await plan.compile(await this.engine);
    const { results } = await executable.run([fromStorage("f64", [a.cols, a.rows], a.re)]);
    return results.map((result) => contiguous(result).data as Vector);
  }

  /** The first square of LAPACK's packed QR. */
  private async packedQr(a: Matrix, isLarge: boolean): Promise<Vector[]> {
    const { rows, cols } = a;
    if (!isLarge) {
      factorQr(a);
      return split(a.re, cols).map((column) => column.slice(0, cols));
    }
    const [whole, square] = [type(rows, cols), type(cols, cols)];
    const body = `${call("geqrf", "", [[rows, cols], [cols]], a)}
      %top = stablehlo.slice %f#0 [0:${cols}, 0:${cols}] : (${whole}) -> ${square}
      %r = stablehlo.transpose %top, dims = [1, 0] : (${square}) -> ${square}
      return %r`;
    const [r] = await this.run("qr", moduleOf(a, body, [square]), a);
    return split(r, cols);
  }

  /** R of the QR, as a square. Each block of rows is factored under the R of those before it. */
  async triangle(columns: Columns): Promise<Vector[]> {
    const [count, total] = [columns.length, columns[0].length];
    const blocks = Math.ceil(total / Math.max(8 * count, BLOCK / count));
    const rows = Math.max(count, count + Math.ceil((total - count) / blocks));
    const a = matrix(rows, count, false);
    let r: Vector[] = [];
    for (let at = 0; at < total;) {
      const end = at + rows - r.length;
      a.re.fill(0);
      r.forEach((column, j) => a.re.set(column, j * rows));
      columns.forEach((column, j) => a.re.set(column.subarray(at, end), j * rows + r.length));
      r = await this.packedQr(a, total * count ** 2 > LARGE_QR);
      r.forEach((column, j) => column.fill(0, j + 1));
      at = end;
    }
    return r;
  }

  /** Of a square matrix. Undefined if it fails. */
  async svd(columns: Columns): Promise<{ values: Vector; u: Columns; v: Columns } | undefined> {
    const [a, n] = [ofColumns(columns), columns.length];
    if (n < LARGE_ORDER) {
      const found = svd(a, true, false);
      return found && { values: found.values, u: split(found.u!.re, n), v: split(found.v!.re, n) };
    }
    const [full, square, vector] = [[n, n], type(n, n), type(n)];
    const body = `${call("gesdd", "mode = 83 : ui8", [full, [n], full, full, []], a)}
      %u = stablehlo.transpose %f#2, dims = [1, 0] : (${square}) -> ${square}
      return %f#1, %u, %f#3`;
    const [values, u, v] = await this.run("svd", moduleOf(a, body, [vector, square, square]), a);
    return values.some(Number.isNaN) ? undefined : { values, u: split(u, n), v: split(v, n) };
  }

  /** Of a symmetric matrix. Undefined if it fails. */
  async eigh(columns: Columns): Promise<{ values: Vector; vectors: Columns } | undefined> {
    const [a, n] = [ofColumns(columns), columns.length];
    if (n < LARGE_ORDER) {
      const found = eigh(a, true, true);
      return found && { values: found.values, vectors: split(found.vectors!.re, n) };
    }
    const [full, square, vector] = [[n, n], type(n, n), type(n)];
    const body = `${call("syevd", "mode = 86 : ui8, uplo = 76 : ui8", [full, [n], []], a)}
      %v = stablehlo.transpose %f#0, dims = [1, 0] : (${square}) -> ${square}
      return %f#1, %v`;
    const [values, vectors] = await this.run("eigh", moduleOf(a, body, [vector, square]), a);
    return values.some(Number.isNaN) ? undefined : { values, vectors: split(vectors, n) };
  }

  dispose(): void {
    for (const plan of this.plans.values()) plan.warm.cool();
  }
}
