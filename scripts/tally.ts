// One count of the tests, from the JSON reports of Vitest and Playwright.
import { readFileSync } from "node:fs";
import type { JSONReport, JSONReportSuite } from "@playwright/test/reporter";
import type { JsonTestResults } from "vitest/reporters";

export interface Verdict {
  readonly status: "passed" | "failed" | "skipped";
  /** The file, and the suite if there is one. */
  readonly suite: string;
}

const reportAt = <Report>(path: string) => JSON.parse(readFileSync(path, "utf8")) as Report;

export function vitestVerdicts(path: string): Verdict[] {
  return reportAt<JsonTestResults>(path).testResults.flatMap(({ name, assertionResults }) =>
    assertionResults.map(({ status, ancestorTitles }) => ({
      status: status === "passed" || status === "failed" ? status : "skipped",
      suite: [name, ...ancestorTitles].join(" > "),
    })),
  );
}

export function playwrightVerdicts(path: string): Verdict[] {
  const statuses = {
    expected: "passed",
    skipped: "skipped",
    unexpected: "failed",
    flaky: "failed",
  } as const;
  const within = ({ specs, suites = [], file }: JSONReportSuite): Verdict[] => [
    ...specs.flatMap(({ tests }) =>
      tests.map(({ status }) => ({ status: statuses[status], suite: file })),
    ),
    ...suites.flatMap(within),
  ];
  return reportAt<JSONReport>(path).suites.flatMap(within);
}

/** The suites that skipped tests, and then the count. */
export function summary(verdicts: readonly Verdict[]): string {
  const having = (wanted: Verdict["status"]) => verdicts.filter(({ status }) => status === wanted);
  const skipped = new Set(having("skipped").map(({ suite }) => `Skipped in ${suite}`));
  const counts = (["passed", "failed", "skipped"] as const).map(
    (status) => `${having(status).length} ${status}`,
  );
  return [...skipped, counts.join(", ")].join("\n");
}
