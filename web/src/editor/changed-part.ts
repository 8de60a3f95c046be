/** The stretch of `before` to replace, and its new text, that leave both ends alone. */
export function changedPart(before: string, after: string) {
  const shorter = Math.min(before.length, after.length);
  let [start, tail] = [0, 0];
  while (start < shorter && before[start] === after[start]) start++;
  while (start + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  // The editor cannot cut between the halves of a surrogate pair.
  if (/[\ud800-\udbff]/.test(before.charAt(start - 1))) start--;
  if (/[\udc00-\udfff]/.test(before.charAt(before.length - tail))) tail--;
  return { start, end: before.length - tail, text: after.slice(start, after.length - tail) };
}
