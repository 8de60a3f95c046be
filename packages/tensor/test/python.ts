import { execFileSync } from "node:child_process";

export const PYTHON = process.env.REFINERY_PYTHON;

/** Runs a script that reads JSON as `given` and ends by calling `answer(value)`. */
export function python(script: string, given: unknown = null) {
  const prelude = `import base64, io, json, sys, numpy as np
given = json.load(sys.stdin)
def answer(value): print(json.dumps(value))
def b64(data): return base64.b64encode(data).decode()
`;
  const options = { input: JSON.stringify(given), maxBuffer: 1 << 28 };
  return JSON.parse(execFileSync(PYTHON!, ["-c", prelude + script], options).toString());
}

export const fromBase64 = (text: string) => new Uint8Array(Buffer.from(text, "base64"));
