/** The value to the second digit of its error, as `238.9 ± 2.7` or `(5.502 ± 0.073)e-4`. */
export function formatEstimate(value: number, error: number | undefined): string {
  if (!error || !Number.isFinite(error + value))
    return String(Number(value.toPrecision(error === 0 ? 15 : 6)));
  const power = (x: number) => Math.floor(Math.log10(Math.abs(x)));
  const lead = Math.max(power(value), power(error));
  const exponent = lead < -3 || lead > 5 ? lead : 0;
  const decimals = Math.min(Math.max(exponent - power(error) + 1, 0), 20);
  const [a, b] = [value, error].map((x) => (x / 10 ** exponent).toFixed(decimals));
  return exponent === 0 ? `${a} ± ${b}` : `(${a} ± ${b})e${exponent}`;
}
