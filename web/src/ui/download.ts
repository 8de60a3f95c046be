export function download(name: string, content: Blob | Uint8Array | string): void {
  const blob = content instanceof Blob ? content : new Blob([content as BlobPart]);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name.replace(/[^\p{L}\p{N}.=-]+/gu, "_").replace(/_+\./, ".");
  link.click();
  // The browser reads the blob after the click returns.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function stem(fileName: string): string {
  return fileName.replace(/^.*\//, "").replace(/\.[^.]*$/, "");
}
