import { calleeOf, walk } from "../core/module.ts";
import type { SizedOp, SizedRegion } from "../core/sized.ts";
import type { SizedFunc, SizedModule } from "../transform/sized/form.ts";
import { inlineCalls } from "../transform/sized/inline.ts";

// Which functions are written as functions. A name decides only that, never what is computed.

/** What exporters wrap code in, and the `jnp` functions that read better as their ops. */
const PLUMBING =
  /^(_.*|None|<?lambda>?|.*_call|.*wrap.*|checkpoint|remat\w*|dynamic_\w+_in_dim|.*_broadcast_scalar|arg(sort|min|max)|cholesky|clip|cum\w+|diag(onal)?|diff|divmod|eigh?|eigvalsh?|i?r?fft|floor_divide|inv|lu|lu_factor|lu_solve|norm|outer|qr|remainder|round|solve|sort|svd|take\w*|trace|tri[lu]|isinf|matmul)$/;
const RANDOM =
  /^_?(threefry\w*|uniform|normal(_real)?|randint|bernoulli|gamma\w*|poisson\w*|shuffle|truncated_normal|exponential|gumbel)$/;

/** A function of this many ops or fewer is written out at each call. */
const TINY = 3;
const SHORT = 80;

/** Without the number that tells its copies apart, or the dialect of the op that it stands for. */
export const stemOf = (name: string): string =>
  name.replace(/([_.]\d+)+$/, "").replace(/^enzymexla[._]\w+?[._](?=\w)/, "");

export const isLibraryFunction = (name: string): boolean => RANDOM.test(stemOf(name));

/** Gives its operands as they are. It outlasts a call that is written out, and has that call's place. */
export const CALL_SITE = "refinery.call_site";

function withCallSites(
  region: SizedRegion,
  isMarked: (callee: string | undefined) => boolean,
): SizedRegion {
  const ops = region.ops.flatMap((op): SizedOp | SizedOp[] => {
    if (!isMarked(calleeOf(op)))
      return { ...op, regions: op.regions.map((own) => withCallSites(own, isMarked)) };
    const results = op.results.map((value) => ({ ...value }));
    return [
      { ...op, results },
      { ...op, name: CALL_SITE, attributes: {}, operands: results },
    ];
  });
  return { ...region, ops };
}

interface Bodies {
  /** Of the entry or a function that stays, with the others written out in it. */
  readonly written: (name: string) => SizedRegion;
  readonly isCalledOnce: (name: string) => boolean;
}

export function bodiesToWrite(sized: SizedModule, limit: number): Bodies {
  const byName = new Map(sized.functions.map((func) => [func.name, func]));
  const [calls, sizes] = [new Map<string, number>(), new Map<string, number>()];
  for (const { body } of sized.functions)
    walk(body, (op) => {
      const name = calleeOf(op);
      if (name !== undefined) calls.set(name, (calls.get(name) ?? 0) + 1);
    });
  function sizeOf({ name, body }: SizedFunc): number {
    if (!sizes.has(name)) {
      let size = 0;
      walk(body, (op) => {
        const callee = byName.get(calleeOf(op) ?? "");
        if (callee) size += isInlined(callee) ? sizeOf(callee) : 1;
        else if (!/\.(constant|sizes|broadcast_in_dim|reshape|return)$/.test(op.name)) size++;
      });
      sizes.set(name, size);
    }
    return sizes.get(name)!;
  }
  function isInlined(func: SizedFunc): boolean {
    if (isLibraryFunction(func.name)) return false;
    const most = !PLUMBING.test(stemOf(func.name))
      ? TINY
      : calls.get(func.name) === 1
        ? Infinity
        : SHORT;
    return sizeOf(func) <= most;
  }
  /** A loop's counter and outputs must stay plain to see. */
  const isMarked = (name = "") =>
    (calls.get(name) ?? 0) > 1 && !/_call|^dynamic_/.test(name) && isInlined(byName.get(name)!);
  const marked = (func: SizedFunc) => ({ ...func, body: withCallSites(func.body, isMarked) });
  const inlined = sized.functions.slice(1).filter(isInlined).map(marked);
  return {
    written: (name) =>
      inlineCalls({ ...sized, functions: [marked(byName.get(name)!), ...inlined] }, limit, true),
    isCalledOnce: (name) => calls.get(name) === 1,
  };
}
