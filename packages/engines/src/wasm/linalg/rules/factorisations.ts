// Factorisations and solves of any size, by calls to the traced functions.
import { Call } from "./call.ts";
import { solveTridiagonal } from "../dense/band.ts";
import { fill } from "../dense/basic.ts";
import {
  applyReflectors,
  factorPivotedQr,
  factorQr,
  formQ,
  scratchForReflecting,
} from "../dense/householder.ts";
import { factorCholesky, factorLu, pivotsToPermutation, solveTriangular } from "../dense/solve.ts";
import { fromTheLeft, sides, type Solvers } from "./problem.ts";
import { when } from "../trace/control.ts";
import { NOT_A_NUMBER } from "../trace/memory.ts";

/** From this many right-hand sides on, lanes run across them, and not along each. */
const MANY_SIDES = 4;

export const FACTORISATIONS: Solvers = {
  cholesky(problem) {
    const [n] = sides(problem.operands[0]);
    const call = new Call(problem);
    // The lower triangle by rows is the upper one of the transpose, whose factor is L's transpose.
    const { lower } = problem.options;
    const a = call.update(problem.operands[0], lower);
    const info = call.run({ work: n ** 3 / 6 }, (at) =>
      factorCholesky(lower ? at(a).transpose() : at(a)),
    );
    return { a: call.result(a), info };
  },

  lu(problem) {
    const [m, n] = sides(problem.operands[0]);
    const call = new Call(problem);
    const [a, pivots] = [call.update(problem.operands[0]), call.output("i32", Math.min(m, n))];
    const info = call.run({ work: (m * n * Math.min(m, n)) / 3 }, (at) =>
      factorLu(at(a), at(pivots).list()),
    );
    return { a: call.result(a), pivots_from_zero: call.result(pivots), info };
  },

  pivots_to_permutation(problem) {
    const call = new Call(problem);
    const [pivots, rows] = [call.input(problem.operands[0]), call.output("i32", problem.length)];
    call.run({ work: 4 * problem.length }, (at) =>
      pivotsToPermutation(at(rows), at(pivots).list(), at(pivots).rows),
    );
    return { permutation: call.result(rows) };
  },

  triangular_solve(problem) {
    const { leftSide, unitDiagonal } = problem.options;
    const { transposes, conjugates, lower } = fromTheLeft(problem.options);
    const [m, n] = sides(problem.operands[1]);
    const [order, count] = leftSide ? [m, n] : [n, m];
    const call = new Call(problem);
    const a = call.input(problem.operands[0], true);
    const b = call.update(problem.operands[1], count >= MANY_SIDES === leftSide);
    call.run({ work: (order * m * n) / 2 }, (at) => {
      const triangle = conjugates ? at(a).conjugate() : at(a);
      const applied = transposes ? triangle.transpose() : triangle;
      const given = leftSide ? at(b) : at(b).transpose();
      solveTriangular(applied, given, lower, unitDiagonal);
    });
    return { b: call.result(b) };
  },

  tridiagonal_solve(problem) {
    const [n, count] = sides(problem.operands[3]);
    const call = new Call(problem);
    const slots = problem.operands.map((operand, i) => call.update(operand, i === 3));
    const info = call.run({ work: n * (20 + 4 * count) }, (at) => {
      const [dl, d, du, b] = slots.map(at);
      const status = solveTridiagonal(dl, d, du, b);
      // cuSPARSE's spelling has no `info`, so the solution itself must show the failure.
      when(status.ne(0), () => fill(b, NOT_A_NUMBER));
      return status;
    });
    const [dl, d, du, b] = slots.map((slot) => call.result(slot));
    return { dl, d, du, b, info };
  },

  qr(problem) {
    const [m, n] = sides(problem.operands[0]);
    const call = new Call(problem);
    const a = call.update(problem.operands[0]);
    const tau = call.output(a.dtype, Math.min(m, n));
    const needs = { work: m * n * Math.min(m, n), scratch: scratchForReflecting(m, n) };
    call.run(needs, (at) => factorQr(at(a), at(tau)));
    return { a: call.result(a), tau: call.result(tau) };
  },

  pivoted_qr(problem) {
    const [m, n] = sides(problem.operands[0]);
    const call = new Call(problem);
    const [a, jpvt] = problem.operands.map((operand) => call.update(operand));
    const tau = call.output(a.dtype, Math.min(m, n));
    call.run({ work: 2 * m * n * Math.min(m, n) }, (at) =>
      factorPivotedQr(at(a), at(jpvt).list(), at(tau)),
    );
    return { a: call.result(a), jpvt: call.result(jpvt), tau: call.result(tau) };
  },

  householder_product(problem) {
    const [m, n] = sides(problem.operands[0]);
    const call = new Call(problem);
    const [a, tau] = [call.update(problem.operands[0]), call.input(problem.operands[1])];
    call.run({ work: m * n * n, scratch: scratchForReflecting(m, n) }, (at) =>
      formQ(at(a), at(tau)),
    );
    return { a: call.result(a) };
  },

  householder_apply(problem) {
    const [m, n] = sides(problem.operands[2]);
    const call = new Call(problem);
    const [a, tau] = problem.operands.slice(0, 2).map((operand) => call.input(operand));
    const b = call.update(problem.operands[2]);
    const needs = { work: 2 * m * n * tau.core[0], scratch: scratchForReflecting(m, n) };
    const isAdjoint = problem.options.transpose !== "NO_TRANSPOSE";
    call.run(needs, (at) => applyReflectors(at(a), at(tau), at(b), isAdjoint));
    return { b: call.result(b) };
  },
};
