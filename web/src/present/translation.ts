// Stands for the runner's translation.ts in a presentation, since few models need what it loads.
import { type Model, type Module, needsTranslation, type Translation } from "@refinery/ir";

let loaded: typeof import("@refinery/ir/dialects") | undefined;

export async function loadTranslation({ model }: { readonly model: Model }): Promise<void> {
  if (!loaded && needsTranslation(model.module)) loaded = await import("@refinery/ir/dialects");
}

export function translate(module: Module): Translation {
  if (!loaded) throw new Error("a model was analysed before loadTranslation");
  return loaded.translate(module);
}
