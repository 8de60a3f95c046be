// The header's ways into sharing. What they open is loaded on first use.
import "./share.css";
import { History } from "lucide-react";
import { lazy, type ReactNode } from "react";
import { IconButton } from "../ui/Button.tsx";
import { Popover } from "../ui/Popover.tsx";
import { analyst } from "../worker/client.ts";
import { useSaving } from "./autosave.ts";
import { Recent } from "./Recent.tsx";

const Share = lazy(() => import("./Share.tsx"));

/** Fetches the ways to get work out of the page, so that they outlive the server. */
export async function loadSharing(): Promise<void> {
  await Promise.allSettled([import("./Share.tsx"), import("./database.ts"), analyst.load("share")]);
}

export async function save(
  what: "downloadBundle" | "downloadPage" | "downloadScripts",
): Promise<void> {
  await (await import("./downloads.ts"))[what]();
}

export function ShareButton(): ReactNode {
  return (
    <Popover label="Share" align="start" trigger={<button className="quiet">Share</button>}>
      <Share />
    </Popover>
  );
}

export function RecentButton(): ReactNode {
  const unsaved = useSaving((state) => state.unsaved);
  return (
    <Popover
      label="Recent models"
      align="start"
      trigger={<IconButton icon={History} label="Recent models" data-unsaved={unsaved} />}
    >
      <Recent />
    </Popover>
  );
}
