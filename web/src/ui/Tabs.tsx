import { Tabs as Radix } from "radix-ui";
import type { ComponentType, ReactNode } from "react";
import { Boundary } from "./Boundary.tsx";

export interface Tab {
  readonly id: string;
  readonly label: string;
  /** Fills the panel: start from `className="pane"`. */
  readonly View: ComponentType;
  /** Stays mounted while another tab is in view. */
  readonly keep?: true;
}

interface Props {
  readonly label: string;
  readonly tabs: readonly Tab[];
  readonly value: string;
  readonly onChange: (id: string) => void;
  /** Shown at the end of the bar. */
  readonly children?: ReactNode;
}

export function Tabs({ label, tabs, value, onChange, children }: Props): ReactNode {
  return (
    <Radix.Root className="tabs" value={value} onValueChange={onChange}>
      <div className="tabs-bar">
        <Radix.List aria-label={label}>
          {tabs.map((tab) => (
            <Radix.Trigger key={tab.id} value={tab.id}>
              {tab.label}
            </Radix.Trigger>
          ))}
        </Radix.List>
        {children}
      </div>
      {tabs.map(({ id, View, keep }) => (
        <Radix.Content
          key={id}
          className="fill"
          value={id}
          hidden={id !== value}
          tabIndex={-1}
          {...(keep && { forceMount: true })}
        >
          <Boundary>
            <View />
          </Boundary>
        </Radix.Content>
      ))}
    </Radix.Root>
  );
}
