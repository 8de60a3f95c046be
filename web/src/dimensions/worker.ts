import type { Session } from "../worker/session.ts";

export interface Limit {
  readonly size: number;
  /** Reads on with "up to 32,766". */
  readonly reason: string;
}

export function limits(_session: Session): Record<string, Limit> {
  return {};
}
