import { Marked, type MarkedToken, type Token, type TokenizerExtension } from "marked";
import { createElement, Fragment, type ReactNode, useEffect, useMemo, useRef } from "react";
import "./notes.css";

// Notes come from strangers. Markdown's tokens become React elements and never HTML, so markup
// stays text and nothing remote is loaded.

/** Past this, notes are shown unformatted, since some Markdown takes quadratic time to read. */
const MAX_LENGTH = 30_000;
const MAX_DEPTH = 32;

interface Formula {
  readonly type: "formula";
  readonly text: string;
  readonly display: boolean;
}

/** As in Pandoc, a dollar sign beside a space or before a digit is money. */
const FORMULA = /^(?:\$\$([^]+?)\$\$|\$(?!\s)((?:\\.|[^\\$])+?)(?<!\s)\$(?!\d))/;

function formulas(level: TokenizerExtension["level"]): TokenizerExtension {
  return {
    name: "formula",
    level,
    start: (source) => (level === "inline" ? source.indexOf("$") : undefined),
    tokenizer(source) {
      const [raw, display, inline] = FORMULA.exec(source) ?? [];
      if (raw === undefined || (level === "block" && display === undefined)) return undefined;
      return { type: "formula", raw, text: display ?? inline, display: display !== undefined };
    },
  };
}

const markdown = new Marked({ extensions: [formulas("block"), formulas("inline")] });

/** Any smaller is hard to read. */
const LEAST_SCALE = 0.75;

/** Shrinks a formula that is too wide for the notes. What is still too wide scrolls. */
function fit(formula: HTMLElement): void {
  formula.style.fontSize = "";
  const scale = (formula.clientWidth - 2) / formula.scrollWidth;
  if (formula.scrollWidth <= formula.clientWidth + 1) return formula.removeAttribute("tabindex");
  formula.style.fontSize = `${Math.max(scale, LEAST_SCALE)}em`;
  if (scale < LEAST_SCALE) formula.tabIndex = 0;
}

function Tex({ text, display }: Formula): ReactNode {
  const span = useRef<HTMLSpanElement>(null);
  useEffect(() => {
    const target = span.current;
    if (!target) return;
    target.textContent = text;
    // Fitting changes the notes' height, which an observer may not do in its own frame.
    const resizing = new ResizeObserver(() => requestAnimationFrame(() => fit(target)));
    const shown = new AbortController();
    void import("./tex.ts").then(async ({ renderTex }) => {
      await renderTex(text, display, target, shown.signal);
      fit(target);
    });
    resizing.observe(target.closest(".notes")!);
    return () => {
      shown.abort();
      resizing.disconnect();
    };
  }, [text, display]);
  return <span ref={span} className={display ? "notes-formula" : "notes-inline-formula"} />;
}

/** The lexer leaves `&amp;` and its kin as they were typed. A parsed document runs and loads nothing. */
function decoded(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    return new DOMParser().parseFromString(entity, "text/html").body.textContent || entity;
  });
}

function link(href: string, content: ReactNode): ReactNode {
  if (!/^(?:https?:\/\/|mailto:)/i.test(href)) return content;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {content}
    </a>
  );
}

function render(token: MarkedToken | Formula, depth: number): ReactNode {
  const inner = (tokens: readonly Token[] = []): ReactNode => renderAll(tokens, depth + 1);
  switch (token.type) {
    case "formula":
      return <Tex {...token} />;
    case "heading":
      // The page's title is its only h1.
      return createElement(`h${Math.min(Math.max(token.depth, 2), 6)}`, null, inner(token.tokens));
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, inner(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "code":
      return <pre tabIndex={0}>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "list": {
      const items = token.items.map((item, i) => <li key={i}>{inner(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <table>
          <tbody>
            {[token.header, ...token.rows].map((row, i) => (
              <tr key={i}>
                {row.map(({ tokens, header, align }, key) =>
                  createElement(
                    header ? "th" : "td",
                    { key, style: { textAlign: align } },
                    inner(tokens),
                  ),
                )}
              </tr>
            ))}
          </tbody>
        </table>
      );
    case "link":
      return link(token.href, inner(token.tokens));
    case "image":
      return /^data:image\/(?:png|jpeg|gif|webp);base64,/.test(token.href) ? (
        <img src={token.href} alt={token.text} />
      ) : (
        link(token.href, `[image: ${token.text || token.href}]`)
      );
    case "text":
      return "tokens" in token && token.tokens ? inner(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

function renderAll(tokens: readonly Token[], depth: number): ReactNode {
  return tokens.map((token, i) => (
    <Fragment key={i}>
      {depth > MAX_DEPTH ? token.raw : render(token as MarkedToken, depth)}
    </Fragment>
  ));
}

function formatted(text: string): ReactNode {
  const plain = <p className="notes-plain">{text}</p>;
  if (text.length > MAX_LENGTH) return plain;
  try {
    return renderAll(markdown.lexer(text), 0);
  } catch (error) {
    // Thousands of nested quotes overflow the lexer's stack.
    if (error instanceof RangeError) return plain;
    throw error;
  }
}

export function Notes({ text }: { readonly text: string }): ReactNode {
  return <div className="notes">{useMemo(() => formatted(text), [text])}</div>;
}
