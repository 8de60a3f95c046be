export function spawn(): Worker {
  return new Worker(new URL("./main.ts", import.meta.url), { type: "module" });
}
