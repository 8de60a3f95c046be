import { LIMITS } from "@refinery/ir";
import { openFiles } from "../open/open.ts";
import { working } from "../store/store.ts";
import { formatBytes } from "../ui/format.ts";

async function fetchFile(url: URL): Promise<File> {
  const advice = "Download it and open the file instead.";
  const response = await fetch(url, { credentials: "omit", referrerPolicy: "no-referrer" }).catch(
    () => {
      throw new Error(
        `${url.host} did not answer, is not https, or does not let other sites read the file (CORS). ${advice}`,
      );
    },
  );
  if (!response.ok || !response.body)
    throw new Error(`${url.host} answered with status ${response.status}. Check the address.`);
  const parts: BlobPart[] = [];
  let size = 0;
  for await (const part of response.body) {
    size += part.length;
    if (size > LIMITS.bytecodeBytes)
      throw new Error(
        `The file is over the limit of ${formatBytes(LIMITS.bytecodeBytes)} for a link. ${advice}`,
      );
    parts.push(part);
  }
  return new File(parts, url.pathname.split("/").at(-1) || url.host);
}

export async function openHosted(url: URL): Promise<void> {
  await openFiles([await working(`Fetching from ${url.host}`, fetchFile(url))]);
}
