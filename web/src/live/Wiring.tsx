import { canFeed, inOrder } from "@refinery/runner";
import { Cable, Play } from "lucide-react";
import type { ReactNode } from "react";
import { labelOf } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { describeWires, type WiringProps } from "./Play.tsx";

function Wires({ wires }: WiringProps): ReactNode {
  const summary = useStore((state) => state.summary);
  if (!summary) return null;
  function connect(argument: string, result: string) {
    const others = wires.filter((wire) => wire.argument !== argument);
    edit(() => ({ feedback: result ? [...others, { result, argument }] : others }));
  }
  const ordered = inOrder(summary);
  return (
    <>
      <h2>At each step</h2>
      {wires.length === 0 && (
        <p className="muted">
          Play runs the model again and again. Choose which results it feeds back.
        </p>
      )}
      <div className="form">
        {summary.arguments.slice(0, 200).map((port) => {
          const sources = summary.results.filter((result) => canFeed(result, port));
          if (sources.length === 0) return null;
          return (
            <label key={port.name}>
              <span className="mono">{port.name}</span>
              <Select
                label={`What feeds ${port.name}`}
                value={wires.find(({ argument }) => argument === port.name)?.result ?? ""}
                options={[
                  ["", "stays as it is"],
                  ...sources.map(
                    ({ name }) => [name, `takes the result ${labelOf(name)}`] as const,
                  ),
                ]}
                onChange={(result) => connect(port.name, result)}
              />
            </label>
          );
        })}
      </div>
      {wires.length === 0 && ordered.length > 0 && (
        <button onClick={() => edit(() => ({ feedback: ordered }))}>
          <span className="clip">In order: {describeWires(ordered)}</span>
        </button>
      )}
    </>
  );
}

/** Until something is wired, it stands in for the Play button and asks. */
export function Wiring({ wires }: WiringProps): ReactNode {
  const isWired = wires.length > 0;
  const label = "Choose which results feed which inputs";
  return (
    <Popover
      label="Wiring"
      trigger={
        isWired ? (
          <IconButton icon={Cable} label={label} />
        ) : (
          <button title={label}>
            <Play aria-hidden />
            Play…
          </button>
        )
      }
    >
      <Wires wires={wires} />
    </Popover>
  );
}
