/** Input past these is refused. The manual lists them in docs/reference/limits.md. */
export const LIMITS = {
  bytecodeBytes: 2 ** 30,
  textBytes: 2 ** 28,
  /** With its hex constants, which never become part of a string. */
  textFileBytes: 2_000_000_000,
  ops: 2_000_000,
  /** Regions, types, attributes and locations, each within its own kind. */
  nesting: 256,
  callDepth: 256,
  rank: 64,
} as const;
