import { ChevronDown, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";
import { attempt } from "../store/store.ts";
import { IconButton } from "./Button.tsx";

interface MenuProps {
  readonly label: string;
  /** Stands for the label. */
  readonly icon?: LucideIcon;
  readonly children: ReactNode;
}

export function Menu({ label, icon, children }: MenuProps): ReactNode {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        {icon ? (
          <IconButton icon={icon} label={label} />
        ) : (
          <button className="quiet">
            {label}
            <ChevronDown className="muted" aria-hidden />
          </button>
        )}
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          className="menu"
          align={icon ? "end" : "start"}
          sideOffset={4}
          collisionPadding={8}
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

interface ItemProps {
  /** If it fails, the user is told why. */
  readonly run: () => unknown;
  readonly detail?: string | undefined;
  readonly disabled?: boolean;
  readonly children: ReactNode;
}

export function MenuItem({ run, detail, disabled = false, children }: ItemProps): ReactNode {
  return (
    <DropdownMenu.Item disabled={disabled} onSelect={() => attempt((async () => run())())}>
      <span>{children}</span>
      {detail && <small>{detail}</small>}
    </DropdownMenu.Item>
  );
}

export const MenuSeparator = DropdownMenu.Separator;
