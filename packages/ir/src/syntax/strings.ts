const SIMPLE: Readonly<Record<string, string>> = { n: "\n", t: "\t" };
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const encoder = new TextEncoder();

const HEX_BYTES = Array.from({ length: 256 }, (_, byte) =>
  byte.toString(16).toUpperCase().padStart(2, "0"),
);

/** Strings such as `backend_config` may hold any bytes; see the `string` attribute. */
export function stringFromBytes(bytes: Uint8Array): string {
  const text = decoder.decode(bytes);
  if (!text.includes("\uFFFD")) return text;
  return Array.from(bytes, (byte) => String.fromCharCode(byte < 128 ? byte : 0xdc00 + byte)).join(
    "",
  );
}

export function unescapeString(raw: string): string {
  if (!raw.includes("\\")) return raw;
  return raw.replace(/(?:\\[0-9a-fA-F]{2}){1,65536}|\\[^]/g, (escape) =>
    escape.length === 2
      ? (SIMPLE[escape[1]] ?? escape[1])
      : stringFromBytes(Uint8Array.from(escape.slice(1).split("\\"), (hex) => parseInt(hex, 16))),
  );
}

export function quote(text: string): string {
  const escaped = text.replace(/[^ !#-[\]-~]/gu, (char) => {
    if (char === "\\") return "\\\\";
    const code = char.charCodeAt(0);
    const bytes = code >= 0xdc80 && code <= 0xdcff ? [code - 0xdc00] : encoder.encode(char);
    return Array.from(bytes, (byte) => `\\${HEX_BYTES[byte]}`).join("");
  });
  return `"${escaped}"`;
}

/** Bare where MLIR allows it, else quoted. */
export function printName(name: string): string {
  return /^[A-Za-z_][\w$.]*$/.test(name) ? name : quote(name);
}

const DIGITS = encoder.encode("0123456789ABCDEF");
const DIGIT_VALUES = new Int16Array(128).map((_, code) => {
  const value = parseInt(String.fromCharCode(code), 16);
  return Number.isNaN(value) ? -256 : value;
});

export function toHex(bytes: Uint8Array): string {
  const digits = new Uint8Array(bytes.length * 2);
  for (let i = 0; i < bytes.length; i++) {
    digits[2 * i] = DIGITS[bytes[i] >> 4];
    digits[2 * i + 1] = DIGITS[bytes[i] & 15];
  }
  return decoder.decode(digits);
}

/** Reads `0x…`, leaving out the first `skip` bytes. Undefined unless it is whole bytes of hex. */
export function fromHex(text: string, skip = 0): Uint8Array | undefined {
  const first = 2 + 2 * skip;
  if (!text.startsWith("0x") || text.length % 2 !== 0 || text.length < first) return undefined;
  const bytes = new Uint8Array((text.length - first) / 2);
  for (let i = 0, at = first; i < bytes.length; i++, at += 2) {
    const byte = DIGIT_VALUES[text.charCodeAt(at)] * 16 + DIGIT_VALUES[text.charCodeAt(at + 1)];
    if (!(byte >= 0)) return undefined;
    bytes[i] = byte;
  }
  return bytes;
}
