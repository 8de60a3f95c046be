// Its core, without the extensions for chemistry and the like.
import temml from "temml/temml.js";
import "temml/dist/Temml-Local.css";

/** Builds MathML nodes. Without `trust`, TeX can make no link, image, class or style. */
export function renderTex(tex: string, displayMode: boolean, target: HTMLElement): void {
  try {
    temml.render(tex, target, {
      displayMode,
      trust: false,
      throwOnError: true,
      maxSize: [20, 200],
    });
  } catch (error) {
    target.textContent = tex;
    target.title = error instanceof Error ? error.message : "";
  }
}
