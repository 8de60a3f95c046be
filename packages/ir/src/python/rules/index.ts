import { each } from "../../ops/rules.ts";
import type { Rules } from "../site.ts";
import { CONTRACTIONS } from "./contraction.ts";
import { CONTROL } from "./control.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { INDEXING } from "./indexing.ts";
import { MOVEMENT } from "./movement.ts";
import { REDUCTIONS } from "./reduction.ts";
import { LIBRARY } from "./routines.ts";
import { SORTING } from "./sorting.ts";

export const RULES: Rules = {
  ...ELEMENTWISE,
  ...MOVEMENT,
  ...INDEXING,
  ...REDUCTIONS,
  ...SORTING,
  ...CONTRACTIONS,
  ...CONTROL,
  ...LIBRARY,
  ...each(["check.eq", "check.expect_eq", "check.expect_almost_eq", "check.expect_close"], () => ({
    refused: "belongs to StableHLO's test harness",
  })),
};
