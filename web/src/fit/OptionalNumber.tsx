import type { ReactNode } from "react";
import { Field } from "../ui/Field.tsx";
import { parseNumber } from "../ui/format.ts";

interface Props {
  readonly label: string;
  readonly placeholder: string;
  readonly value: number | undefined;
  /** Returns why the number cannot be taken, if it cannot. */
  readonly onCommit: (value: number | undefined) => string | void;
}

/** A number field that may be left empty. */
export function OptionalNumber({ value, onCommit, ...rest }: Props): ReactNode {
  function commit(text: string) {
    const number = parseNumber(text);
    const isNone = /^\s*([-+−]?(inf(inity)?|∞))?\s*$/i.test(text);
    return number === undefined && !isNone ? "Type a number, or nothing." : onCommit(number);
  }
  return <Field {...rest} value={String(value ?? "")} onCommit={commit} />;
}
