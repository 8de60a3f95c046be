// Its core, without the extensions for chemistry and the like.
import temml from "temml/temml.js";
import "temml/dist/Temml-Local.css";

/** Builds MathML nodes. Without `trust`, TeX can make no link, image, class or style. */
export async function renderTex(
  tex: string,
  displayMode: boolean,
  target: HTMLElement,
  signal: AbortSignal,
): Promise<void> {
  const options = { displayMode, trust: false, throwOnError: true };
  const render = async () => {
    if (!signal.aborted) temml.render(tex, target, { ...options, maxSize: [20, 200] });
  };
  try {
    await render().catch(() => import("./tex-rest.ts").then(render));
  } catch (error) {
    if (signal.aborted) return;
    target.textContent = tex;
    target.title = error instanceof Error ? error.message : "";
  }
}
