import { readFragment } from "@refinery/workspace";
import { openExample } from "../gallery/open.ts";
import { attempt, beginOpening, notify, openDocument } from "../store/store.ts";

/** Opens what a link names. A hosted file waits for the user's consent. */
export async function openFragment(fragment: string): Promise<void> {
  const target = readFragment(fragment);
  if (target && "document" in target) {
    beginOpening();
    return openDocument(target.document);
  }
  if (target) {
    const { url } = target;
    const open = async () => (await import("./hosted.ts")).openHosted(url);
    return notify({
      severity: "note",
      message: `This link names a model at ${url.href}. Fetching it tells ${url.host} your address.`,
      actions: [{ label: "Fetch and open it", run: () => attempt(open()) }],
    });
  }
  const id = new URLSearchParams(fragment).get("example");
  if (id === null) return;
  // On demand, since a presentation of one's own model has no use for them.
  const { EXAMPLES } = await import("../gallery/examples.ts");
  const example = EXAMPLES.find((each) => each.id === id);
  if (example) await openExample(example);
  else throw new Error("The link names an example that this release does not have.");
}
