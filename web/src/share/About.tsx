import "./share.css";
import type { Label, Labels } from "@refinery/workspace";
import { type ReactNode, useState } from "react";
import { Byline } from "../notes/Byline.tsx";
import { Notes } from "../notes/Notes.tsx";
import { slidersOf } from "../notes/sliders.ts";
import { labelOf, own } from "../store/document.ts";
import { bursts } from "../store/history.ts";
import { during, edit, useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { Name } from "../ui/Name.tsx";
import { Reproduce } from "./Reproduce.tsx";

const MAX_LABELS = 60;
const typing = bursts();

function Details(): ReactNode {
  const {
    title,
    authors = [],
    license = "",
    citation = "",
    notes,
  } = useStore((state) => state.document);
  const row = (
    label: string,
    value: string,
    change: (text: string) => Parameters<typeof edit>[0],
  ) => (
    <label>
      <span>{label}</span>
      <Field label={label} value={value} onCommit={(text) => edit(change(text.trim()))} />
    </label>
  );
  return (
    <div className="form">
      {row("Title", title, (text) => () => ({ title: text || "Untitled" }))}
      {row("Authors", authors.join("; "), (text) => () => ({
        authors: text ? text.split(/\s*;\s*/) : undefined,
      }))}
      {row("Licence", license, (text) => () => ({ license: text || undefined }))}
      {row("Citation", citation, (text) => () => ({ citation: text || undefined }))}
      <textarea
        className="wide"
        aria-label="Notes"
        placeholder="Markdown, with formulas between dollar signs"
        rows={8}
        value={notes}
        onChange={({ target }) => during(typing(), () => edit(() => ({ notes: target.value })))}
      />
    </div>
  );
}

function Meanings({ editing }: { editing: boolean }): ReactNode {
  const summary = useStore((state) => state.summary);
  const labels = useStore((state) => state.document.labels);
  const set = (kind: keyof Labels, name: string, change: Label) =>
    edit(({ labels: all }) => ({
      labels: {
        ...all,
        [kind]: { ...all?.[kind], [name]: { ...own(all?.[kind] ?? {}, name), ...change } },
      },
    }));
  const rows = (["dimensions", "arguments", "results"] as const)
    .flatMap((kind) =>
      (summary?.[kind] ?? [])
        .slice(0, MAX_LABELS)
        .map(({ name }) => ({ kind, name, ...own(labels?.[kind] ?? {}, name) })),
    )
    .filter(({ description, unit }) => editing || description || unit);
  if (rows.length === 0) return null;
  return (
    <section className="about-section" aria-label="Meanings">
      <h2>Meanings and units</h2>
      <div className="meanings">
        {rows.flatMap(({ kind, name, description = "", unit = "" }) => [
          <code key={kind + name} title={name}>
            <Name>{(kind === "results" ? "→\u00a0" : "") + labelOf(name)}</Name>
          </code>,
          ...Object.entries({ description, unit }).map(([part, text]) =>
            editing ? (
              <Field
                key={kind + name + part}
                label={`${part} of ${name}`}
                placeholder={part}
                value={text}
                onCommit={(next) => set(kind, name, { [part]: next.trim() || undefined })}
              />
            ) : (
              <span key={kind + name + part}>{text}</span>
            ),
          ),
        ])}
      </div>
    </section>
  );
}

function SliderChoice(): ReactNode {
  const document = useStore((state) => state.document);
  const all = slidersOf(
    document,
    useStore((state) => state.summary),
  );
  const toggle = (key: string, on: boolean) =>
    edit(() => ({
      sliders: all.filter((each) => (each.key === key ? on : each.shown)).map((each) => each.key),
    }));
  if (all.length === 0) return null;
  return (
    <section className="about-section" aria-label="Sliders in the presentation">
      <h2>Sliders in the presentation</h2>
      <div className="slider-choice">
        {all.map(({ key, name, shown }) => (
          <label key={key} className="row mono">
            <input
              type="checkbox"
              checked={shown}
              onChange={({ target }) => toggle(key, target.checked)}
            />
            {name}
          </label>
        ))}
      </div>
    </section>
  );
}

function CodeChoice(): ReactNode {
  const showsCode = useStore((state) => state.document.showsCode);
  return (
    <label className="row">
      <input
        type="checkbox"
        checked={showsCode === true}
        onChange={({ target }) => edit(() => ({ showsCode: target.checked || undefined }))}
      />
      Show the code in the presentation
    </label>
  );
}

/** What the author says of the model, to read or to write. */
export default function About(): ReactNode {
  const { title, notes, reference } = useStore((state) => state.document);
  const opened = useStore((state) => state.opened);
  const [editing, setEditing] = useState(false);
  return (
    <div
      className="pane scroll about"
      key={opened}
      tabIndex={0}
      role="group"
      aria-label="About the model"
    >
      <header className="row">
        <h2 className="spacer">{title}</h2>
        <button onClick={() => setEditing(!editing)}>{editing ? "Done" : "Edit"}</button>
      </header>
      {editing ? <Details /> : <Byline />}
      {notes ? (
        <Notes text={notes} />
      ) : (
        !editing && (
          <p className="muted">
            Press Edit to write notes. They travel with links, bundles and presentations.
          </p>
        )
      )}
      {editing && <SliderChoice />}
      {editing && <CodeChoice />}
      <Meanings editing={editing} />
      {reference && <Reproduce reference={reference} />}
    </div>
  );
}
