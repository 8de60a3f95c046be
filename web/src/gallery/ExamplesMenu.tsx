import type { ReactNode } from "react";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { EXAMPLES } from "./examples.ts";
import { openExample } from "./open.ts";

export function ExamplesMenu(): ReactNode {
  return (
    <Menu label="Examples">
      {EXAMPLES.map((example) => (
        <MenuItem key={example.id} detail={example.summary} run={() => openExample(example)}>
          {example.title}
        </MenuItem>
      ))}
    </Menu>
  );
}
