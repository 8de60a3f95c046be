import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

interface Props extends ComponentProps<"button"> {
  readonly icon: LucideIcon;
  readonly label: string;
}

export function IconButton({ icon: Icon, label, ...rest }: Props): ReactNode {
  return (
    <button className="quiet icon" aria-label={label} title={label} {...rest}>
      <Icon aria-hidden />
    </button>
  );
}
