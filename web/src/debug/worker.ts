export { compare, findNaN, measure } from "./hunts.ts";
export { halt, held, idleLines, move } from "./stepping.ts";
export { watch } from "./watch.ts";
