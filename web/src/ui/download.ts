/** The name that a download gets. */
export function savedName(name: string): string {
  return name.replace(/[^\p{L}\p{N}.=-]+/gu, "_").replace(/_+\./, ".");
}

export function download(name: string, content: Blob | Uint8Array | string): void {
  const blob = content instanceof Blob ? content : new Blob([content as BlobPart]);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = savedName(name);
  link.click();
  // The browser reads the blob after the click returns.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function stem(fileName: string): string {
  return fileName.replace(/^.*\//, "").replace(/\.[^.]*$/, "");
}

/** Saves the plot that an element holds. */
export async function downloadPicture(name: string, holder: Element | null): Promise<void> {
  const canvas = holder?.querySelector("canvas");
  const blob = canvas && (await new Promise<Blob | null>((resolve) => canvas.toBlob(resolve)));
  if (!blob) throw new Error("There is no picture to save.");
  download(`${name}.png`, blob);
}
