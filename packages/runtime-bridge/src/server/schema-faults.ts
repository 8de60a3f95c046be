import * as v from "valibot";

/** A line for each. Valibot's own words for a key are "Expected never" and "received undefined". */
export function listFaults(issues: readonly v.BaseIssue<unknown>[]): string {
  const lines = issues.map((issue) => {
    const path = JSON.stringify(v.getDotPath(issue) ?? "");
    if (issue.path?.at(-1)?.origin !== "key")
      return issue.path ? `${path}: ${issue.message}` : issue.message;
    return `${path} is ${issue.expected === "never" ? "not a known field" : "missing"}`;
  });
  return lines.join("\n");
}
