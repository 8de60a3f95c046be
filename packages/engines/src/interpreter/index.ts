export { createInterpreter, type InterpreterOptions } from "./engine.ts";
export { evaluateOp } from "./evaluate.ts";
