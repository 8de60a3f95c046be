/** A header often gives the unit: `sigma (GeV)`, `flux[Jy]`, `t / s`. `x[0]` has none. */
export function withoutUnit(name: string): string {
  return name.replace(/(?<=\S)\s*(?:[([{](?![\d'"]+[\])]|['"])|\s\/\s|,\s).*$/s, "");
}

const PREFIXED =
  "m|g|s|sec|A|K|mol|Hz|N|Pa|J|W|C|V|F|Ω|[Oo]hm|S|T|G|H|Bq|Gy|Sv|eV|L|l|b|bar|rad|Jy|pc|yr|Torr";
const OTHER = String.raw`%|°[CF]?|deg|degC|sr|Å|c|min|h|ppm|dBm?|mag|rpm|cps|a\.u\.|arb\.?(?: ?units?)?`;
const FACTOR = String.raw`(?:[afpnuµμmchkMGT]?(?:${PREFIXED})|${OTHER})(?:\^?-?\d|⁻?[¹²³])?`;
const UNIT = new RegExp(
  String.raw`^(?:[[(].*[^\d\s.,+-].*[\])]|(?:1/)?${FACTOR}(?:[/*· ]${FACTOR}){0,5})$`,
);

/** A common unit, or anything but a number in brackets. */
export const isUnit = (cell: string): boolean => cell.length <= 40 && UNIT.test(cell);
