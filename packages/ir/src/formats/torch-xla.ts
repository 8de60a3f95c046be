import { InputError, readArrays, type Tensor } from "@refinery/tensor";
import type { InputFile, Model } from "./model.ts";

// PyTorch/XLA saves functions/forward.bytecode and forward.meta, with a .npy file without extension
// for each weight in data/ and each constant in constants/. The weights are arguments of the module.

interface InputLocation {
  readonly type_?: unknown;
  readonly name?: unknown;
  readonly position?: unknown;
}

function inputLocations({ name, bytes }: InputFile): readonly (InputLocation | null)[] {
  try {
    const meta = JSON.parse(new TextDecoder().decode(bytes)) as {
      input_locations?: unknown;
    } | null;
    if (Array.isArray(meta?.input_locations)) return meta.input_locations as InputLocation[];
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw new InputError(`${name}: it does not list the function's inputs. Save the program again.`);
}

export function isTorchMeta({ name, bytes }: InputFile): boolean {
  return name.endsWith(".meta") && bytes[0] === 0x7b;
}

/** Names the arguments, and gives each weight its argument's name. Returns the files that it used. */
export function withTorchWeights(model: Model, meta: InputFile, files: readonly InputFile[]) {
  const byName = new Map<string, InputFile>();
  for (const file of files) {
    const parts = file.name.split(/[/\\]/);
    // Dropped files come without their folders.
    byName.set(parts.slice(-1)[0], file).set(parts.slice(-2).join("/"), file);
  }
  const used = new Set<InputFile>();
  const arrays = new Map<string, Tensor>();
  const argumentNames = inputLocations(meta).map((location) => {
    const position = String(location?.position);
    if (location?.type_ === "input_arg") return `input${position}`;
    const isParameter = location?.type_ === "parameter";
    const key = isParameter ? String(location.name) : position;
    const name = isParameter ? key : `constant${position}`;
    const file = byName.get(`${isParameter ? "data" : "constants"}/${key}`) ?? byName.get(key);
    if (file) {
      used.add(file);
      for (const tensor of readArrays(file.name, file.bytes).values()) arrays.set(name, tensor);
    }
    return name;
  });
  // The whole state is saved, whether the function uses it or not.
  for (const file of files) if (/(?:^|[/\\])data[/\\][^/\\]+$/.test(file.name)) used.add(file);
  return { model: { ...model, arrays, hints: { ...model.hints, argumentNames } }, used };
}
