import { Cable } from "lucide-react";
import type { ReactNode } from "react";
import { labelOf } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { feedbackOf, sameType } from "./feedback.ts";

function Wires(): ReactNode {
  const summary = useStore((state) => state.summary);
  const wires = feedbackOf(
    useStore((state) => state.document.feedback),
    summary,
  );
  if (!summary) return null;
  function connect(argument: string, result: string) {
    const others = wires.filter((wire) => wire.argument !== argument);
    edit(() => ({ feedback: result ? [...others, { result, argument }] : others }));
  }
  return (
    <>
      <h2>At each step</h2>
      <div className="form">
        {summary.arguments.slice(0, 200).map((port) => {
          const sources = summary.results.filter((result) => sameType(result, port));
          if (sources.length === 0 || port.contents) return null;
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
    </>
  );
}

export function Wiring(): ReactNode {
  return (
    <Popover
      label="Wiring"
      trigger={<IconButton icon={Cable} label="Choose which results feed which inputs" />}
    >
      <Wires />
    </Popover>
  );
}
