// What the debugger found, in terms of the text and as plain data.
import type { Place } from "@refinery/engines/debug";
import { customCallTarget, type Op, type Value } from "@refinery/ir";
import {
  elementCount,
  formatElement,
  formatTensorType,
  statistics,
  type Tensor,
} from "@refinery/tensor";
import type { TextRange } from "../store/problem.ts";
import { formatNumber } from "../ui/format.ts";
import { origin } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";

export interface Spot {
  readonly op: string;
  readonly range: TextRange | undefined;
  /** Such as `model.py:17`. */
  readonly origin: string | undefined;
}

export interface Level extends Spot {
  readonly func: string;
  /** From 0, when the level is a loop's. */
  readonly iteration: number | undefined;
}

export function spotOf(session: Session, op: Op): Spot {
  const target = customCallTarget(op);
  return {
    op: target ? `@${target}` : op.name,
    range: op.span && session.range(op.span),
    origin: origin(op.location),
  };
}

export function levelsOf(session: Session, stack: readonly Place[]): Level[] {
  return stack.map(({ func, op, iteration }) => ({
    ...spotOf(session, op),
    func: func.name,
    iteration: iteration?.index,
  }));
}

export function nameOf({ name }: Value): string {
  return name === undefined ? "(unnamed)" : `%${name}`;
}

export interface Brief {
  readonly name: string;
  readonly type: string;
  /** The elements of a small tensor, or the range of a large one. */
  readonly text: string;
}

const LISTED = 4;

export function briefOf(name: string, tensor: Tensor): Brief {
  const count = elementCount(tensor.shape);
  const named = { name, type: formatTensorType(tensor) };
  if (count <= LISTED) {
    const text = Array.from({ length: count }, (_, i) => formatElement(tensor, i)).join(", ");
    return { ...named, text: tensor.shape.length > 0 ? `[${text}]` : text };
  }
  const { min, max, nans, infinities } = statistics(tensor);
  const parts = [
    !Number.isNaN(min) && `${formatNumber(min, 5)} to ${formatNumber(max, 5)}`,
    nans > 0 && `${nans} nan`,
    infinities > 0 && `${infinities} inf`,
  ];
  return { ...named, text: parts.filter(Boolean).join(", ") };
}
