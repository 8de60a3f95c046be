import { LIMITS } from "@refinery/ir";
import { beginOpening, working } from "../store/store.ts";
import { formatBytes } from "../ui/format.ts";
import { openFiles } from "./open.ts";

export async function fetchFile(url: URL): Promise<File> {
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
  let size = 0;
  const counted = new TransformStream<Uint8Array, Uint8Array>({
    transform(part, stream) {
      size += part.length;
      if (size > LIMITS.bytecodeBytes) stream.error();
      else stream.enqueue(part);
    },
  });
  const blob = await new Response(response.body.pipeThrough(counted)).blob().catch(() => {
    const cause =
      size > LIMITS.bytecodeBytes
        ? `The file is over the limit of ${formatBytes(LIMITS.bytecodeBytes)} for a link.`
        : `${url.host} broke off before the end of the file.`;
    throw new Error(`${cause} ${advice}`);
  });
  return new File([blob], url.pathname.split("/").at(-1) || url.host);
}

export async function openHosted(url: URL): Promise<void> {
  const isLatest = beginOpening();
  const file = await working(`Fetching from ${url.host}`, fetchFile(url));
  if (isLatest()) await openFiles([file]);
}
