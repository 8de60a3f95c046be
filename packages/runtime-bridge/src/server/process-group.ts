/** Ends a detached child, and all that it started. Windows has no such groups. */
export function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch {
    // The group has already gone.
  }
}
