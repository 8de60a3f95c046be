// Whether an incoming module is another version of the open one, and so may keep its title, notes
// and inputs. A name says little: half of all exports are `jit_f` or `jit__lambda_`.
import { type Analysis, walk } from "@refinery/ir";

/** A `relative` could use the same inputs, but only the user can say whether it should. */
export type Kinship = "version" | "relative" | "stranger";

/** Of their arithmetic, what two versions have in common. */
const LEAST_SHARE = 0.7;
/** One or two ops replaced are much of a small module. */
const SMALL_EDIT = 4;

/** Every export is full of these, whatever it computes. */
const PLUMBING = /constant|broadcast_in_dim|reshape|convert|return|dimension_size|^shape\.|^func\./;

function arithmetic({ module }: Analysis): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { body } of module.functions) {
    walk(body, ({ name, results }) => {
      const type = results.at(0)?.type;
      if (type?.kind !== "tensor" || PLUMBING.test(name)) return;
      const isSize =
        /^u?i\d/.test(type.dtype) && type.shape.every((dim) => Number(dim) > 0 && Number(dim) <= 8);
      if (!isSize) counts.set(name, (counts.get(name) ?? 0) + 1);
    });
  }
  return counts;
}

const signature = ({ arguments: ports }: Analysis) =>
  ports.map(({ name, shape }) => `${name} ${shape.length}`);

/** `overwrites` is for text that the user put in place of the open module's own. */
export function kinship(open: Analysis, incoming: Analysis, overwrites: boolean): Kinship {
  const [before, after] = [signature(open), new Set(signature(incoming))];
  const kept = before.filter((argument) => after.has(argument)).length;
  const [a, b] = [arithmetic(open), arithmetic(incoming)];
  let [shared, total] = [0, 0];
  for (const name of new Set([...a.keys(), ...b.keys()])) {
    const counts = [a.get(name) ?? 0, b.get(name) ?? 0];
    shared += 2 * Math.min(...counts);
    total += counts[0] + counts[1];
  }
  const sameName = open.module.name === incoming.module.name;
  const isAlike = total > 0 && shared >= LEAST_SHARE * total && 2 * kept >= before.length;
  const sameArguments = kept === before.length && kept === after.size;
  const isSmallEdit = overwrites && sameArguments && total - shared <= SMALL_EDIT;
  if (sameName && (isAlike || isSmallEdit)) return "version";
  return isAlike || (sameName && (kept > 0 || overwrites)) ? "relative" : "stranger";
}
