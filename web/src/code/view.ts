import { type Dim, throwOnErrors } from "@refinery/ir";
import { type Listing, listPython, shortType } from "@refinery/ir/python";
import { Cache } from "@refinery/runner";
import type { Problem } from "../store/problem.ts";
import type { Session } from "../worker/session.ts";

/** A name whose value the debugger can show, with the place in the source that defines it. */
export interface CodeName {
  readonly start: number;
  readonly end: number;
  readonly line: number;
  readonly column: number;
}

export interface CodeLine {
  readonly text: string;
  readonly shapes: readonly { type: string; dims: readonly Dim[] }[];
  /** The lines of the source whose ops it computes. The one that gives its value comes first. */
  readonly sources: readonly number[];
  readonly names: readonly CodeName[];
  /** It starts the definition of a library's function. */
  readonly isFolded: boolean;
}

export interface CodeView {
  readonly lines: readonly CodeLine[];
  /** Why it can be read but not run. */
  readonly refusals: readonly Problem[];
}

const listings = new Cache<Listing>();

export function listingOf({ model, analysis }: Session): Listing {
  throwOnErrors(model.diagnostics);
  return listings.get([analysis], () => listPython(analysis));
}

/** It does not depend on the sizes, so a slider never asks for it again. */
export function view(session: Session): CodeView {
  const { lines, refusals } = listingOf(session);
  const index = session.lines;
  return {
    lines: lines.map(({ text, shapes, spans, mentions, isFolded = false }) => ({
      text,
      shapes: shapes.map(({ dtype, dims }) => ({ type: shortType(dtype), dims })),
      sources: [...new Set(spans.map(({ start }) => index.position(start).line))],
      names: mentions.map(({ column: start, name, span }) => ({
        start,
        end: start + name.length,
        ...index.position(span.start),
      })),
      isFolded,
    })),
    refusals: session.locate(refusals),
  };
}
