// A comparison in words. NaN on both sides is no agreement: it leaves nothing to compare.
import { formatNumber } from "../ui/format.ts";
import type { Gap } from "./hunts.ts";

export function verdictOn({ absolute, tolerance, parted, spoilt }: Gap): string {
  if (spoilt && !parted) return "NaN or Inf in both";
  return absolute === 0 ? "equal" : `${parted ? "over" : "within"} ${formatNumber(tolerance, 2)}`;
}

/** Follows "f32 and f64". */
export function overallVerdict(results: readonly Gap[]): string {
  if (results.some(({ parted }) => parted)) return "differ.";
  const spoilt = results.filter((gap) => gap.spoilt).map(({ name }) => name);
  if (spoilt.length === 0) return "agree on every result.";
  return `both give NaN or Inf in ${spoilt.join(", ")}, where they cannot be compared. First NaN finds the cause.`;
}
