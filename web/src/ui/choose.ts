import { attempt } from "../store/store.ts";

/** Asks the user for files. Call it from a click or a key press. */
export function chooseFiles(use: (files: File[]) => Promise<void>): void {
  const input = document.createElement("input");
  input.type = "file";
  input.multiple = true;
  input.addEventListener("change", () => {
    if (input.files?.length) attempt(use([...input.files]));
  });
  input.click();
}

export async function readClipboard(): Promise<string> {
  // A page served over plain http has no clipboard.
  const text = await navigator.clipboard?.readText().catch(() => undefined);
  if (text !== undefined) return text;
  throw new Error("The browser does not let the page read the clipboard. Press Ctrl+V instead.");
}
