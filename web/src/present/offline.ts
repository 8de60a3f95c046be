// The entry of an offline page, which holds its own bundle: see `offlinePage`.
import { readBundle } from "@refinery/workspace";
import { base64 } from "@scure/base";
import { openDocument } from "../store/store.ts";
import { joinNotebook } from "./notebook.ts";
import { present } from "./start.tsx";

present(async () => {
  const bytes = base64.decode(document.getElementById("bundle")!.textContent);
  openDocument(readBundle([{ name: "page.refinery", bytes }])!);
});

// Only a parent that wrote this very page may steer it: not one that frames somebody's file.
if (location.href === "about:srcdoc") joinNotebook();
