import { Tabs as Radix } from "radix-ui";
import { Component, type ComponentType, type ReactNode, Suspense } from "react";

export interface Tab {
  readonly id: string;
  readonly label: string;
  /** Fills the panel: start from `className="pane"`. */
  readonly View: ComponentType;
  /** Stays mounted while another tab is in view. */
  readonly keep?: true;
}

/** A view that fails, or fails to load, leaves the rest of the page and the user's work alone. */
class Boundary extends Component<{ children: ReactNode }, { error?: Error | undefined }> {
  override state: { error?: Error | undefined } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <div className="empty" role="alert">
        <p>This view failed: {error.message}</p>
        <button onClick={() => this.setState({ error: undefined })}>Try again</button>
      </div>
    );
  }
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
            <Suspense fallback={<p className="empty">Loading…</p>}>
              <View />
            </Suspense>
          </Boundary>
        </Radix.Content>
      ))}
    </Radix.Root>
  );
}
