import { occupy } from "../run/control.ts";
import { jobAt } from "../run/on-screen.ts";
import type { Document } from "../store/document.ts";
import { isCancelled, problemsOf } from "../store/problem.ts";
import { attempt, notify, useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";
import { pinnedDocument } from "./pinned.ts";

export const fileName = ({ source }: Document, ending: string): string =>
  `${stem(source.name) || "model"}.${ending}`;

export async function downloadDraft(document: Document): Promise<void> {
  download(
    fileName(document, "refinery"),
    await working("Packing", analyst.call("share", "draft", document)),
  );
}

/** Runs the model, so that the bundle holds results to check against. */
export async function downloadBundle(): Promise<void> {
  const document = await pinnedDocument();
  await occupy("Packing", async ({ call }) => {
    try {
      download(
        fileName(document, "refinery"),
        await working("Running and packing", call("share", "bundle", document)),
      );
    } catch (error) {
      const cause = isCancelled(error) ? "The run was stopped." : problemsOf(error)[0].message;
      const run = () => attempt(downloadDraft({ ...document, reference: undefined }));
      notify({
        severity: "warning",
        message: `There are no results to put in a bundle. ${cause}`,
        actions: [{ label: "Download it without results", run }],
        until: "edit",
      });
    }
  });
}

async function fetchBuilt(name: string): Promise<string> {
  const response = await fetch(`${import.meta.env.BASE_URL}${name}`, { cache: "no-cache" }).catch(
    () => undefined,
  );
  if (!response?.ok) {
    throw new Error(
      `The site's file ${name} could not be fetched. If its server has stopped, start it again, or download a bundle instead.`,
    );
  }
  return response.text();
}

export async function downloadPage(): Promise<void> {
  const [document, script, style] = await Promise.all([
    pinnedDocument(),
    fetchBuilt("offline.js"),
    fetchBuilt("offline.css"),
  ]);
  download(
    fileName(document, "html"),
    await working("Packing", analyst.call("share", "page", document, script, style)),
  );
  if (useStore.getState().kernels.length > 0) {
    notify({
      severity: "warning",
      message: "Kernels are code, so the offline page does not hold them.",
    });
  }
}

export async function downloadScripts(): Promise<void> {
  const document = await pinnedDocument();
  download(
    fileName(document, "scripts.zip"),
    await working("Packing", analyst.callOn(jobAt(document.played), "share", "scripts")),
  );
}
