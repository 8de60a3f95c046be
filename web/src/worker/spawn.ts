export function spawn(): Worker {
  return new Worker(new URL("../tasks/main.ts", import.meta.url), { type: "module" });
}
