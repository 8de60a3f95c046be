import { Popover as Radix } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { Boundary } from "./Boundary.tsx";

interface Props {
  readonly label: string;
  readonly align?: "start" | "end";
  /** The button that opens it. */
  readonly trigger: ReactElement;
  /** Mounted only while it is open. */
  readonly children: ReactNode;
}

export function Popover({ label, align = "end", trigger, children }: Props): ReactNode {
  return (
    <Radix.Root>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          className="popover"
          aria-label={label}
          align={align}
          sideOffset={4}
          collisionPadding={8}
        >
          <Boundary>{children}</Boundary>
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
