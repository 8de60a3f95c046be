import type { InputFile } from "@refinery/ir";
import { type Document, newDocument } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import {
  attempt,
  beginOpening,
  edit,
  notify,
  openDocument,
  undo,
  useStore,
  working,
} from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { assign, loadData, pasteTable } from "./arrays.ts";
import { looksLikeData, mentionsModule } from "./tables.ts";
import { upgraded } from "./upgrade.ts";
import type { Opened } from "./worker.ts";

/** Whether a document holds anything besides its module. */
function hasWork({ notes, inputs, sizes, plots, labels }: Document): boolean {
  return notes !== "" || Object.keys({ ...inputs, ...sizes, ...plots, ...labels }).length > 0;
}

function enterModel(document: Document, { notes, arrays }: Opened): void {
  openDocument(document, notes);
  if (arrays.size === 0) return;
  // The model is open whether or not its arrays fit.
  attempt(assign(arrays, "opened with the model", { gesture: useStore.getState().opening }));
}

/** Another version of the open model keeps its notes and choices. Either way, the user may differ. */
export function show(opened: Opened, overwrites = false): void {
  if (opened.document) return openDocument(opened.document);
  flushEdits();
  const { source, original, name, kinship } = opened;
  const before = useStore.getState().document;
  const title = original?.name ?? name?.replace(/^jit_+/, "") ?? "Pasted model";
  const fresh = { ...newDocument(source), title, original };
  const carried = { ...before, source, original };
  const isVersion = kinship === "version";
  if (isVersion && overwrites) {
    edit(() => carried);
    opened.notes.forEach(notify);
  } else enterModel(isVersion ? carried : fresh, opened);
  if (kinship === "stranger" || !hasWork(before) || useStore.getState().document === before) return;

  const instead = () => {
    undo();
    enterModel(isVersion ? fresh : carried, opened);
  };
  notify({
    severity: "note",
    message: isVersion
      ? `This is a version of “${before.title}”, so its inputs, plots and notes are kept.`
      : `This opened as a new model. “${before.title}” is under Recent models.`,
    actions: [{ label: isVersion ? "Start afresh" : "Keep its inputs and notes", run: instead }],
    until: "edit",
  });
}

/** Says whether it took the files, as exports of one model at several sizes. */
type ExportTaker = (
  files: readonly (File | InputFile)[],
  isLatest: () => boolean,
) => Promise<boolean>;

let takeExports: ExportTaker | undefined;

export function claimExports(take: ExportTaker): void {
  takeExports = take;
}

/** Opens a model with any arrays that came along, or gives arrays alone to the open model. */
export async function openFiles(files: readonly (File | InputFile)[]): Promise<void> {
  if (files.length === 0) return;
  const isLatest = beginOpening();
  flushEdits();
  const isLifting = useStore.getState().sourceTab === "lift";
  if (isLifting && (await takeExports?.(files, isLatest))) return;
  let opened;
  try {
    opened = await working(`Opening ${files[0].name}`, analyst.call("open", "readFiles", files));
  } catch (error) {
    // Several modules do not open as one model.
    if (files.length > 1 && !isLifting && (await takeExports?.(files, isLatest))) return;
    throw error;
  }
  if (!opened) return loadData(files);
  const document = opened.document && (await upgraded(opened.document));
  if (isLatest()) show({ ...opened, document });
}

/** Follows a pasted link, and says whether the text was one. */
async function follow(text: string): Promise<boolean> {
  if (mentionsModule(text) && !/^\s*(https?|file):\S*\s*$/.test(text)) return false;
  // A terminal's line has words around the bridge's link.
  const bridge = /https?:\/\/\S{1,200}#token=[\w%-]+/.exec(text.slice(0, 2000))?.[0];
  if (bridge) {
    const fault = (await import("../engine/bridge.ts")).connectTo(bridge);
    if (fault) throw new Error(fault);
    const message = `This page now uses the bridge at ${new URL(bridge).host}. Its devices are under Engine.`;
    notify({ severity: "note", message, until: "edit" });
    return true;
  }
  // A colleague's link may name a Refinery that only they can reach.
  const fragment = /^\s*(?:https?|file):\S*?#((?:document|url|example)=[^]*)/.exec(text)?.[1];
  const hosted = /^\s*(https?:\/\/\S+)\s*$/.exec(text)?.[1];
  const target = fragment?.trim() ?? (hosted && new URLSearchParams({ url: hosted }).toString());
  if (target) await (await import("./links.ts")).openFragment(target);
  return target !== undefined;
}

/** Clearing the editor for a paste must not cost the old model its module, or the new one its work. */
function refillEmptied(): void {
  const { document, history, opening } = useStore.getState();
  if (document.source.text.trim()) return;
  const last = history.past.findLast(
    (moment) => moment.opening === opening && mentionsModule(moment.document.source.text),
  );
  if (last) edit(() => ({ source: last.document.source, original: last.document.original }));
}

/**
 * Opens a paste: a link, a table or a module. Anything else leaves the open model alone.
 * `overwrites` is for a paste in place of the editor's text.
 */
export async function openText(text: string, overwrites = false): Promise<void> {
  if (await follow(text)) return;
  if (looksLikeData(text)) return pasteTable(text);
  const isLatest = beginOpening();
  flushEdits();
  refillEmptied();
  const reading = analyst.call("open", "readPaste", text, overwrites);
  const opened = await working("Reading the paste", reading);
  if (!isLatest()) return;
  show(opened, overwrites);
  if (!opened.document && useStore.getState().sourceTab === "code")
    useStore.setState({ sourceTab: "source" });
}

/** Takes large constants out of text that is on its way into the editor. */
export async function editLarge(text: string): Promise<void> {
  const before = useStore.getState().document.source;
  const { source, notes } = await working("Reading the paste", analyst.call("open", "fold", text));
  if (useStore.getState().document.source !== before) {
    throw new Error("The module changed while the paste was read. Paste it again.");
  }
  edit(() => ({ source, original: undefined }));
  notes.forEach(notify);
}
