// A presentation's build puts a file in the place of this one, which loads `translate` late.
import type { Model } from "@refinery/ir";

export { translate } from "@refinery/ir/dialects";

/** To be awaited before a plan's analysis, where `translate` may not be loaded yet. */
export async function loadTranslation(_plan: { readonly model: Model }): Promise<void> {}
