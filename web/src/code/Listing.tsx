import "./code.css";
import { evaluate, formatDim, type Sizes } from "@refinery/ir";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { useStore } from "../store/store.ts";
import { formatExtents } from "../ui/format.ts";
import type { CodeLine, CodeName } from "./view.ts";

/** What the workbench adds to a listing. Lines are counted from 0. */
export interface Controls {
  readonly gutter: (index: number) => ReactNode;
  readonly classOf: (index: number) => string;
  /** Shown under a line. */
  readonly remark: (index: number) => ReactNode;
  readonly onName: (name: CodeName) => void;
  readonly onLine: (index: number) => void;
  readonly onHover: (index: number) => void;
  /** The line to keep in view. */
  readonly shown: number | undefined;
}

const TOKENS =
  /(?<string>"[^"]*")|(?<keyword>\b(?:def|return|lambda|with|assert|and|import|from|as|for|in|None|True|False)\b)|(?<number>(?<![\p{L}\w])\d[\d.]*(?:e[-+]?\d+)?j?)|(?<library>\b(?:jnp|lax|jax|np)\.)|[\p{L}\w]+|[^\p{L}\w"]+|"/gu;

function Text({
  line,
  onName,
}: {
  line: CodeLine;
  onName: Controls["onName"] | undefined;
}): ReactNode {
  return Array.from(line.text.matchAll(TOKENS), ({ 0: text, index, groups = {} }) => {
    const name = onName && line.names.find(({ start }) => start === index);
    if (name)
      return (
        <span key={index} className="code-name" onClick={() => onName(name)}>
          {text}
        </span>
      );
    const kind = Object.keys(groups).find((key) => groups[key] !== undefined);
    return kind ? (
      <span key={index} className={`code-${kind}`}>
        {text}
      </span>
    ) : (
      text
    );
  });
}

function shapeText({ type, dims }: CodeLine["shapes"][number], sizes: Sizes): string {
  if (dims.length === 0) return type;
  const formula = `${type}[${dims.map(formatDim).join(", ")}]`;
  const isFixed = dims.every((dim) => typeof dim === "number");
  return isFixed
    ? formula
    : `${formula} = ${formatExtents(dims.map((dim) => evaluate(dim, sizes)))}`;
}

function Shapes({ shapes }: Pick<CodeLine, "shapes">): ReactNode {
  const sizes = useStore((state) => state.sizing?.sizes);
  return shapes.map((shape, i) => (
    <span key={i} className="code-shape">
      {shapeText(shape, sizes ?? {})}
    </span>
  ));
}

interface Props {
  readonly lines: readonly CodeLine[];
  readonly controls?: Controls | undefined;
}

/** Far from the screen it is one text node, which the browser can still search and copy. */
function Block({ lines, controls, from, to }: Props & { from: number; to: number }): ReactNode {
  const element = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(from === 0);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => setNear(entries.at(-1)!.isIntersecting),
      {
        root: element.current!.closest(".code-listing"),
        rootMargin: "600px",
      },
    );
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  const shown = controls?.shown ?? -1;
  const holdsShown = shown >= from && shown < to;
  useEffect(() => {
    if (!holdsShown) return;
    element.current!.closest("details")?.setAttribute("open", "");
    element.current!.children[shown - from].scrollIntoView({ block: "nearest" });
  }, [holdsShown, shown, from]);
  const own = useMemo(() => lines.slice(from, to), [lines, from, to]);
  const plain = useMemo(() => own.map(({ text }) => text).join("\n"), [own]);
  if (!isNear && !holdsShown)
    return (
      <div ref={element} className="code-far" style={{ containIntrinsicHeight: `${own.length}lh` }}>
        {plain}
      </div>
    );
  return (
    <div ref={element}>
      {own.map((line, i) => (
        <div
          key={i}
          className={`code-line ${controls?.classOf(from + i) ?? ""}`}
          onClick={() => controls?.onLine(from + i)}
          onPointerEnter={() => controls?.onHover(from + i)}
        >
          {controls?.gutter(from + i)}
          <code>
            <Text line={line} onName={controls?.onName} />
            {line.text === "" ? <br /> : <Shapes shapes={line.shapes} />}
          </code>
          {controls?.remark(from + i)}
        </div>
      ))}
    </div>
  );
}

const BLOCK = 60;

/** Runs of lines. A folded one is a definition: its first line, and those that are indented further. */
function blocksOf(lines: readonly CodeLine[]): { from: number; to: number; isFolded: boolean }[] {
  const indentOf = (i: number) => (lines[i].text === "" ? Infinity : lines[i].text.search(/\S/));
  const blocks = [];
  for (let from = 0, to = 1; from < lines.length; from = to++) {
    const { isFolded } = lines[from];
    const goesOn = () =>
      isFolded ? indentOf(to) > indentOf(from) : to - from < BLOCK && !lines[to].isFolded;
    while (to < lines.length && goesOn()) to++;
    while (isFolded && lines[to - 1].text === "") to--;
    blocks.push({ from, to, isFolded });
  }
  return blocks;
}

/** Python with the shape of each line, at the current sizes. */
export function Listing(props: Props): ReactNode {
  const { lines } = props;
  const blocks = useMemo(() => blocksOf(lines), [lines]);
  return blocks.map(({ from, to, isFolded }) =>
    isFolded ? (
      <details key={from}>
        <summary>
          <Text line={lines[from]} onName={undefined} />
        </summary>
        <Block {...props} from={from + 1} to={to} />
      </details>
    ) : (
      <Block key={from} {...props} from={from} to={to} />
    ),
  );
}
