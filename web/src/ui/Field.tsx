import { type ComponentProps, type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { flushBeforeRun } from "../run/control.ts";
import { parseNumber } from "./format.ts";

/** Long enough that typing 1000 does not run the model at 1, 10 and 100. */
const PAUSE_MS = 450;

interface Props extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  readonly label: string;
  readonly value: string;
  /** Returns why the text cannot be taken, if it cannot. */
  readonly onCommit: (text: string) => string | void;
  /** Waits for Enter or for the focus to leave, not for a pause. */
  readonly patient?: boolean;
}

/** A text field that commits on Enter, on leaving, after a pause and before a run. */
export function Field({ label, value, onCommit, patient, ...rest }: Props): ReactNode {
  const [draft, setDraft] = useState<{ text: string; committed: boolean; fault?: string }>();
  const [input, setInput] = useState<HTMLInputElement | null>(null);
  const [shown, setShown] = useState(value);
  if (value !== shown) {
    setShown(value);
    if (document.activeElement !== input) setDraft(undefined);
  }

  function commit(final: boolean) {
    if (!draft) return;
    const fault = draft.committed ? draft.fault : onCommit(draft.text) || undefined;
    setDraft(final && !fault ? undefined : { text: draft.text, committed: true, fault });
  }
  const flush = useEffectEvent(() => commit(false));
  const waiting = draft && !draft.committed ? draft.text : undefined;
  useEffect(() => {
    if (waiting === undefined) return;
    const timer = patient || waiting === "" ? undefined : setTimeout(flush, PAUSE_MS);
    const unregister = flushBeforeRun(flush);
    return () => {
      clearTimeout(timer);
      unregister();
    };
  }, [waiting, patient]);

  return (
    <span className="field">
      <input
        ref={setInput}
        aria-label={label}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        {...rest}
        aria-invalid={draft?.fault ? true : rest["aria-invalid"]}
        value={draft?.text ?? value}
        onChange={({ target }) => setDraft({ text: target.value, committed: false })}
        onBlur={() => commit(true)}
        onKeyDown={({ key }) => {
          if (key === "Enter") commit(true);
          else if (key === "Escape") setDraft(undefined);
        }}
      />
      {draft?.fault && <span role="alert">{draft.fault}</span>}
    </span>
  );
}

interface NumberProps extends Omit<Props, "value" | "onCommit"> {
  readonly value: number | undefined;
  readonly onCommit: (value: number) => string | void;
}

export function NumberField({ value, onCommit, ...rest }: NumberProps): ReactNode {
  return (
    <Field
      {...rest}
      value={String(value ?? "")}
      onCommit={(text) => {
        const number = parseNumber(text);
        return number === undefined ? "Type a number, such as 0.5 or 1e-3." : onCommit(number);
      }}
    />
  );
}
