const HEAD = 1 << 16;
const NUMBER = /^[-+−(]?(\d|\.\d|nan$|inf|true$|false$)/i;

export function mentionsModule(text: string): boolean {
  return /func\.func|\b(stablehlo|mhlo)\.|\bHloModule\b|\bmodule\s*[@{]|ML([^ -~]|\\xef)R/.test(
    text.slice(0, HEAD),
  );
}

/** Whether text is mostly numbers, as a table, a list or JSON is under any title and header. */
export function looksLikeData(text: string): boolean {
  if (mentionsModule(text)) return false;
  const rows = text
    .slice(0, HEAD)
    .split(/[\r\n]+/)
    .map((line) => line.split(/[\s,;|:"[\]{}]+/).filter(Boolean))
    .filter((cells) => cells.length > 0 && !/^(#|```)/.test(cells[0]));
  const numeric = rows.filter(
    (cells) => 3 * cells.filter((cell) => NUMBER.test(cell)).length >= cells.length,
  );
  return numeric.length > 0 && 3 * numeric.length >= rows.length;
}
