export * from "./bytes.ts";
export * from "./dtype.ts";
export * from "./errors.ts";
export * from "./minifloat.ts";
export * from "./tensor.ts";
export * from "./views.ts";
