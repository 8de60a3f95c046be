import type { ReactNode } from "react";
import { useStore } from "../store/store.ts";

export function Byline(): ReactNode {
  const { authors, license, citation } = useStore((state) => state.document);
  const parts = [authors?.join(", "), license, citation && `Cite as: ${citation}`].filter(Boolean);
  return parts.length > 0 && <p className="muted">{parts.join(" · ")}</p>;
}
