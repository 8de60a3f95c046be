// To add to the source editor (a gutter, an action, decorations), add a line.
import { showDebugger } from "./debugger.ts";
import { showHints } from "./hints.ts";
import type { Editor } from "./monaco.ts";
import { answerQuestions } from "./navigation.ts";
import { takePastes } from "./paste.ts";
import { followStore } from "./sync.ts";

/** Called once the editor exists. Returns how to undo what outlives the editor. */
export type Extension = (editor: Editor) => (() => void) | void;

export const EXTENSIONS: readonly Extension[] = [
  followStore,
  takePastes,
  showHints,
  answerQuestions,
  showDebugger,
];
