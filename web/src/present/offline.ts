// The entry of an offline page, which holds its own bundle: see share/offline.ts.
import { readBundle } from "@refinery/workspace";
import { base64 } from "@scure/base";
import { openDocument } from "../store/store.ts";
import { present } from "./start.tsx";

present(async () => {
  const bytes = base64.decode(document.getElementById("bundle")!.textContent);
  openDocument(readBundle([{ name: "page.refinery", bytes }])!);
});
