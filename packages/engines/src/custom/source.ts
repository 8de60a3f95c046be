import { InputError } from "@refinery/tensor";
import { type Transform, transform } from "sucrase";

function compile(source: string, transforms: Transform[]): string {
  try {
    return transform(source, { transforms, disableESTransforms: true }).code;
  } catch (fault) {
    if (!(fault instanceof SyntaxError)) throw fault;
    throw new InputError(`it is not TypeScript or JavaScript: ${fault.message}`);
  }
}

/** A kernel file, in TypeScript or JavaScript, as an address that `import()` takes. Runs none of it. */
export function kernelUrl(source: string): string {
  return `data:text/javascript;charset=utf-8,${encodeURIComponent(compile(source, ["typescript"]))}`;
}

/** The same as a script that fills `exports`, for a worker that may not import. */
export function kernelScript(source: string): string {
  return compile(source, ["typescript", "imports"]);
}
