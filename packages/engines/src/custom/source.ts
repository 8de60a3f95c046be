import { InputError } from "@refinery/tensor";
import { transform } from "sucrase";

/** A kernel file, in TypeScript or JavaScript, as an address that `import()` takes. Runs none of it. */
export function kernelUrl(source: string): string {
  try {
    const { code } = transform(source, { transforms: ["typescript"], disableESTransforms: true });
    return `data:text/javascript;charset=utf-8,${encodeURIComponent(code)}`;
  } catch (fault) {
    if (!(fault instanceof SyntaxError)) throw fault;
    throw new InputError(`it is not TypeScript or JavaScript: ${fault.message}`);
  }
}
