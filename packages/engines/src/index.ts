export * from "./compile.ts";
export * from "./engine.ts";
