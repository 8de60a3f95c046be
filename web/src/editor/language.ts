import type { editor, languages } from "monaco-editor/editor";

export const LANGUAGE = "stablehlo";

export const CONFIGURATION: languages.LanguageConfiguration = {
  comments: { lineComment: "//" },
  brackets: [
    ["{", "}"],
    ["[", "]"],
    ["(", ")"],
  ],
  wordPattern: /[%@#!^]?[\w$.]+/,
};

export const TOKENS: languages.IMonarchLanguage = {
  tokenizer: {
    root: [
      [/\/\/.*/, "comment"],
      // Locations are half of a JAX export, and the least of its meaning.
      [/^#loc\d* = .*/, "location"],
      [/\bloc\(/, "location", "@location"],
      [/"(?:stablehlo|chlo|mhlo|vhlo|func|builtin)\.\w+"/, "op"],
      [/"(?:[^"\\]|\\.)*"/, "string"],
      [/%[\w$.-]+(?:#\d+)?/, "value"],
      [/@(?:[\w$.]+|"[^"]*")/, "symbol"],
      [/\b(?:tensor|tuple|complex)</, "type", "@type"],
      [/\b(?:[su]?i\d+|b?f\d+\w*|index)\b|![\w.]+/, "type"],
      [/\b(?:module|func\.func|public|private|attributes|return|cond|do|reducer)\b/, "keyword"],
      [
        /\b(?:(?:stablehlo|chlo|mhlo|vhlo|func|shape|arith|tensor|check)\.\w+|call)\b(?!\s*=)/,
        "op",
      ],
      [/[#a-zA-Z_][\w$.]*/, "attribute"],
      [/-?(?:0x[\da-fA-F]+|\d+\.?\d*(?:[eE][+-]?\d+)?)/, "number"],
    ],
    // Both end with their line, so that one left open does not colour the rest of the module.
    type: [
      [/.$/, "type", "@popall"],
      [/\?/, "placeholder"],
      [/</, "type", "@push"],
      [/>/, "type", "@pop"],
      [/[^<>?]+?(?=[<>?]|.$)/, "type"],
    ],
    location: [
      [/.$/, "location", "@popall"],
      [/"(?:[^"\\]|\\.)*"(?=.)/, "location"],
      [/\(/, "location", "@push"],
      [/\)/, "location", "@pop"],
      [/./, "location"],
    ],
  },
};

/** Light, then dark. Each has a contrast of 4.5 or more on its background. */
const COLORS = {
  "": ["39414d", "c3cad4"],
  comment: ["677180", "8590a0"],
  location: ["6e7784", "7b8594"],
  string: ["677180", "8e99a8"],
  attribute: ["58616e", "9da7b5"],
  keyword: ["7a3fb5", "c49cf0"],
  op: ["1a1f27", "e9edf2"],
  value: ["39414d", "c3cad4"],
  symbol: ["7a3fb5", "c49cf0"],
  type: ["0b7261", "5cc2ad"],
  placeholder: ["b84a00", "ffab5e"],
  number: ["8a5700", "dcb567"],
};

export function theme(dark: boolean): editor.IStandaloneThemeData {
  const pick = (light: string, other: string) => (dark ? other : light);
  return {
    base: dark ? "vs-dark" : "vs",
    inherit: false,
    rules: Object.entries(COLORS).map(([token, pair]) => ({
      token,
      foreground: pair[Number(dark)],
      fontStyle: token === "placeholder" ? "bold" : "",
    })),
    colors: {
      "editor.background": pick("#ffffff", "#14171c"),
      "editor.foreground": `#${COLORS[""][Number(dark)]}`,
      "editor.lineHighlightBackground": pick("#f7f8fa", "#1a1e24"),
      "editor.lineHighlightBorder": "#00000000",
      "editor.selectionBackground": pick("#cfe2fa", "#27456a"),
      "editorLineNumber.foreground": pick("#6e7784", "#7b8594"),
      "editorLineNumber.activeForeground": pick("#1a1f27", "#e3e7ed"),
      "editorWidget.background": pick("#ffffff", "#1a1e24"),
      "editorWidget.border": pick("#c6ccd5", "#414956"),
      ...Object.fromEntries(
        [1, 2, 3].map((depth) => [
          `editorBracketHighlight.foreground${depth}`,
          `#${COLORS.attribute[Number(dark)]}`,
        ]),
      ),
      "scrollbar.shadow": "#00000000",
    },
  };
}
