import { analyst } from "../worker/client.ts";
import { LANGUAGE } from "./language.ts";
import { type Editor, monaco } from "./monaco.ts";
import { flushTyping } from "./sync.ts";

/** Hover and go to definition. */
export function answerQuestions(editor: Editor): () => void {
  const providers = [
    monaco.languages.registerHoverProvider(LANGUAGE, {
      async provideHover(model, { lineNumber, column }) {
        if (model !== editor.getModel()) return undefined;
        flushTyping();
        const found =
          (await analyst.call("editor", "hover", lineNumber, column)) ??
          (await analyst.call("iree", "hover", lineNumber, column));
        // Indented lines are a code block that no name in the module can close.
        const code = found?.lines.join("\n").replace(/^/gm, "    ");
        return found && { range: found.range, contents: [{ value: code ?? "" }] };
      },
    }),
    monaco.languages.registerDefinitionProvider(LANGUAGE, {
      async provideDefinition(model, { lineNumber, column }) {
        if (model !== editor.getModel()) return undefined;
        flushTyping();
        const range = await analyst.call("editor", "definition", lineNumber, column);
        return range && { uri: model.uri, range };
      },
    }),
  ];
  return () => providers.forEach((provider) => provider.dispose());
}
