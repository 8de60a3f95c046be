export { compare, findNaN, measure } from "./hunts.ts";
export { halt, held, move } from "./stepping.ts";
export { watch } from "./watch.ts";
