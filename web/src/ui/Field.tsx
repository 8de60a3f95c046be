import {
  type ComponentProps,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useRef,
  useState,
} from "react";
import type { Document } from "../store/document.ts";
import { holdDraft } from "../store/drafts.ts";
import { during, useStore } from "../store/store.ts";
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

interface Draft {
  readonly text: string;
  readonly fault?: string | undefined;
  /** The document as the commit of this text left it. */
  readonly left?: Document;
}

/**
 * A text field that commits on Enter, on leaving, after a pause, and before the document is read or
 * replaced. All that is typed up to Enter or leaving is one step of the history.
 */
export function Field({ label, value, onCommit, patient, ...rest }: Props): ReactNode {
  const [draft, setDraft] = useState<Draft>();
  const waiting = useRef<string>(undefined);
  const gesture = useRef({});
  // A change from elsewhere, such as an undo or a dropped file, outdates what was typed.
  const isOutdated = useStore(({ document }) => draft?.left && draft.left !== document);
  if (isOutdated) setDraft(undefined);

  function commit(final: boolean) {
    const text = waiting.current;
    waiting.current = undefined;
    const fault = text === undefined ? draft?.fault : during(gesture.current, () => onCommit(text));
    if (final) gesture.current = {};
    if (final && !fault) setDraft(undefined);
    else if (text !== undefined) {
      setDraft({ text, fault: fault || undefined, left: useStore.getState().document });
    }
  }
  const flush = useEffectEvent(() => commit(false));
  useEffect(() => {
    const unregister = holdDraft(flush);
    return () => {
      unregister();
      // A click outside a popover removes its fields before they lose the focus.
      flush();
    };
  }, []);
  useEffect(() => {
    if (patient || !waiting.current) return;
    const timer = setTimeout(flush, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft, patient]);

  function write(text: string | undefined) {
    waiting.current = text;
    setDraft(text === undefined ? undefined : { text });
  }

  return (
    <span className="field">
      <input
        aria-label={label}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        {...rest}
        aria-invalid={draft?.fault ? true : rest["aria-invalid"]}
        value={draft?.text ?? value}
        onChange={({ target }) => write(target.value)}
        onBlur={() => commit(true)}
        onKeyDown={({ key }) => {
          if (key === "Enter") commit(true);
          else if (key === "Escape") write(undefined);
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
