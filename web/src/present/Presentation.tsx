import "./present.css";
import type { Dimension } from "@refinery/ir";
import type { Label } from "@refinery/workspace";
import { type ComponentProps, lazy, type ReactNode, Suspense } from "react";
import { useDimension } from "../dimensions/useDimension.ts";
import { sliderOf } from "../inputs/range.ts";
import { Byline } from "../notes/Byline.tsx";
import { Notes } from "../notes/Notes.tsx";
import { slidersOf } from "../notes/sliders.ts";
import { Notices } from "../problems/Notices.tsx";
import { ProblemList } from "../problems/ProblemList.tsx";
import { openDocument, useStore } from "../store/store.ts";
import { formatNumber } from "../ui/format.ts";
import { Slider } from "../ui/Slider.tsx";
import { Stage } from "./Stage.tsx";

const LessonCode = lazy(() => import("../code/LessonCode.tsx"));

interface Named {
  readonly name: string;
  readonly meaning: Label | undefined;
}

function Control({
  name,
  meaning,
  ...slider
}: Named & Omit<ComponentProps<typeof Slider>, "label">): ReactNode {
  return (
    <li>
      <span className="row">
        <code>{name}</code>
        <span className="muted spacer">{meaning?.description}</span>
        <output aria-live="off">
          {formatNumber(slider.value)} {meaning?.unit}
        </output>
      </span>
      <Slider label={name} {...slider} />
    </li>
  );
}

function SizeControl({ dimension, ...named }: Named & { dimension: Dimension }): ReactNode {
  const constraints = useStore((state) => state.summary?.constraints);
  const { size, range, slide } = useDimension(dimension, constraints ?? []);
  return <Control {...named} whole value={size} range={range} onChange={slide} />;
}

function Controls(): ReactNode {
  const { document, opening, summary, sizing } = useStore();
  const sliders = slidersOf(document, summary).filter(({ shown }) => shown);
  const authors = opening.document;
  const isChanged = document.sizes !== authors.sizes || document.inputs !== authors.inputs;
  return (
    <>
      <ul className="lesson-sliders">
        {sliders.map(({ key, name, label, ...rest }) =>
          "dimension" in rest ? (
            <SizeControl key={key} name={name} meaning={label} dimension={rest.dimension} />
          ) : (
            <Control key={key} name={name} meaning={label} {...sliderOf(rest.port, rest.choice)} />
          ),
        )}
      </ul>
      {(sliders.length > 0 || isChanged) && (
        <button
          className="link lesson-back"
          disabled={!isChanged}
          onClick={() => openDocument(authors)}
        >
          Back to the author's settings
        </button>
      )}
      <ProblemList
        problems={sizing?.problems.filter(({ severity }) => severity === "error") ?? []}
      />
    </>
  );
}

/** Notes, sliders and plots, with no editor. */
export function Presentation({ workbench }: { workbench: string | undefined }): ReactNode {
  const title = useStore((state) => state.document.title);
  const notes = useStore((state) => state.document.notes);
  const showsCode = useStore((state) => state.document.showsCode);
  const isOpen = useStore((state) => state.opened > 0);
  return (
    <main className="lesson">
      {isOpen && (
        <>
          <header>
            <h1>{title}</h1>
            <Byline />
          </header>
          <Stage />
          <div className="lesson-side" tabIndex={0} role="group" aria-label="Sliders and notes">
            <Controls />
            <Suspense>{showsCode && <LessonCode />}</Suspense>
            <Notes text={notes} />
            {workbench && (
              <a href={workbench} target="_blank" rel="noreferrer">
                Open the model in Refinery
              </a>
            )}
          </div>
        </>
      )}
      <Notices />
    </main>
  );
}
