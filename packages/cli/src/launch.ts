import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import open from "open";
import { say } from "./report.ts";

const LAUNCH_FILE_MS = 60_000;

/**
 * Opens the link by way of a private file, since other users can read a browser's command line.
 * The file is in the home folder and not hidden, because a sandboxed browser sees nothing else.
 * Returns how to remove it early.
 */
export async function launch(link: string): Promise<() => Promise<void>> {
  let folder: string | undefined;
  const tidy = async (): Promise<void> => {
    if (folder) await rm(folder, { recursive: true, force: true });
  };
  try {
    folder = await mkdtemp(join(homedir(), "refinery-launch-"));
    const page = join(folder, "open.html");
    await writeFile(page, `<!doctype html><meta http-equiv="refresh" content="0; url=${link}">`);
    // Under WSL, `open` turns a path into one that a Windows browser can read, but not a URL.
    await open(page);
  } catch {
    say("note", "Could not open a browser. Open the link yourself.");
  }
  setTimeout(tidy, LAUNCH_FILE_MS).unref();
  return tidy;
}
