// Monaco with only the features that the page uses. Import this module lazily: it is large.
import "./editor.css";
import "monaco-editor/editor/browser/coreCommands";
import "monaco-editor/editor/contrib/gotoSymbol/browser/goToCommands";
import "monaco-editor/features/bracketMatching/register";
import "monaco-editor/features/clipboard/register";
import "monaco-editor/features/codicon/register";
import "monaco-editor/features/comment/register";
import "monaco-editor/features/contextmenu/register";
import "monaco-editor/features/find/register";
import "monaco-editor/features/folding/register";
import "monaco-editor/features/gotoError/register";
import "monaco-editor/features/gotoLine/register";
import "monaco-editor/features/gotoSymbol/register";
import "monaco-editor/features/hover/register";
import "monaco-editor/features/linesOperations/register";
import "monaco-editor/features/multicursor/register";
import "monaco-editor/features/readOnlyMessage/register";
import "monaco-editor/features/wordOperations/register";
import * as monaco from "monaco-editor/editor";
// oxlint-disable-next-line import/default -- Vite makes it
import EditorWorker from "monaco-editor/editor/editor.worker?worker";
import { useTheme } from "../ui/theme.ts";
import { CONFIGURATION, LANGUAGE, theme, TOKENS } from "./language.ts";

export { monaco };
export type Editor = monaco.editor.IStandaloneCodeEditor;

self.MonacoEnvironment = { getWorker: () => new EditorWorker() };

monaco.languages.register({ id: LANGUAGE });
monaco.languages.setLanguageConfiguration(LANGUAGE, CONFIGURATION);
monaco.languages.setMonarchTokensProvider(LANGUAGE, TOKENS);
monaco.editor.defineTheme("light", theme(false));
monaco.editor.defineTheme("dark", theme(true));

const applyTheme = ({ dark }: { dark: boolean }) => monaco.editor.setTheme(dark ? "dark" : "light");
applyTheme(useTheme.getState());
useTheme.subscribe(applyTheme);

const FONT = "JetBrains Mono Variable";
// Monaco measures characters once, perhaps in the fallback font.
void document.fonts.load(`12px "${FONT}"`).then(() => monaco.editor.remeasureFonts());

export const OPTIONS: monaco.editor.IStandaloneEditorConstructionOptions = {
  language: LANGUAGE,
  automaticLayout: true,
  fontFamily: `"${FONT}", ui-monospace, monospace`,
  fontSize: 12,
  lineHeight: 20,
  tabSize: 2,
  // Tab moves on to the next control, so that the editor is no trap for the keyboard.
  tabFocusMode: true,
  padding: { top: 6, bottom: 6 },
  minimap: { enabled: false },
  guides: { indentation: false },
  bracketPairColorization: { enabled: false },
  overviewRulerBorder: false,
  hideCursorInOverviewRuler: true,
  scrollBeyondLastLine: false,
  scrollbar: { verticalScrollbarSize: 10, horizontalScrollbarSize: 10, useShadows: false },
  lineNumbersMinChars: 4,
  fixedOverflowWidgets: true,
  wordBasedSuggestions: "off",
};
