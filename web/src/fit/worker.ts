export { measure, readTable } from "./columns.ts";
export { begin, proceed, profile, slopes } from "./search.ts";
