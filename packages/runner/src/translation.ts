// In a file of its own, so that a presentation's build can put one in its place that loads it late.
export { translate } from "@refinery/ir/dialects";
