import "./app.css";
import type { CSSProperties, ReactNode } from "react";
import { Group, Panel, Separator } from "react-resizable-panels";
import { Dimensions } from "../dimensions/Dimensions.tsx";
import { Inputs } from "../inputs/Inputs.tsx";
import { DropZone } from "../open/DropZone.tsx";
import { Notices } from "../problems/Notices.tsx";
import { Problems } from "../problems/Problems.tsx";
import { EntryPicker } from "../shapes/EntryPicker.tsx";
import { useStore } from "../store/store.ts";
import { Tabs } from "../ui/Tabs.tsx";
import { useMedia } from "../ui/useMedia.ts";
import { Header } from "./Header.tsx";
import { RESULT_TABS, SOURCE_TABS } from "./tabs.ts";

function SourceTabs(): ReactNode {
  const value = useStore((state) => state.sourceTab);
  return (
    <Tabs
      label="The module"
      tabs={SOURCE_TABS}
      value={value}
      onChange={(sourceTab) => useStore.setState({ sourceTab })}
    >
      <EntryPicker />
    </Tabs>
  );
}

function ResultTabs(): ReactNode {
  const value = useStore((state) => state.resultTab);
  return (
    <Tabs
      label="What it computes"
      tabs={RESULT_TABS}
      value={value}
      onChange={(resultTab) => useStore.setState({ resultTab })}
    />
  );
}

function Controls(): ReactNode {
  // Fields forget their drafts when another document opens.
  const opened = useStore((state) => state.opened);
  const longest = useStore(({ summary }) =>
    [...(summary?.dimensions ?? []), ...(summary?.arguments ?? [])].reduce(
      (most, { name }) => Math.max(most, name.length),
      0,
    ),
  );
  return (
    <div className="model-controls" key={opened} style={{ "--letters": longest } as CSSProperties}>
      <Dimensions />
      <Inputs />
    </div>
  );
}

function SourceHalf(): ReactNode {
  return (
    <div className="half">
      <SourceTabs />
      <Problems />
    </div>
  );
}

function Wide(): ReactNode {
  return (
    <Group orientation="horizontal">
      <Panel id="source" defaultSize="48" minSize={260} collapsible>
        <SourceHalf />
      </Panel>
      <Separator className="splitter" aria-label="Width of the source" />
      <Panel id="model" minSize={400}>
        <div className="half">
          <Controls />
          <ResultTabs />
        </div>
      </Panel>
    </Group>
  );
}

/** One half at a time, with the plot above the controls that move it. */
function Narrow(): ReactNode {
  const half = useStore((state) => state.half);
  const tab = useStore((state) => state.sourceTab);
  const part = half === "model" ? "Model" : tab === "notes" ? "Notes" : "Source";
  const parts = {
    Model: { half: "model" },
    Notes: { half: "source", sourceTab: "notes" },
    Source: { half: "source", sourceTab: tab === "notes" ? "code" : tab },
  } as const;
  return (
    <div className="narrow">
      {half === "source" ? (
        <SourceHalf />
      ) : (
        <div className="narrow-model">
          <ResultTabs />
          <Controls />
        </div>
      )}
      <div className="narrow-switch" role="group" aria-label="Part of the page">
        {Object.entries(parts).map(([name, view]) => (
          <button key={name} aria-pressed={name === part} onClick={() => useStore.setState(view)}>
            {name}
          </button>
        ))}
      </div>
    </div>
  );
}

export function App(): ReactNode {
  const narrow = useMedia("(max-width: 760px)");
  return (
    <>
      <Header />
      <main>
        {narrow ? <Narrow /> : <Wide />}
        <Notices />
        <DropZone />
      </main>
    </>
  );
}
