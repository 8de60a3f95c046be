import {
  checkSizes,
  costOf,
  type Dim,
  evaluateCost,
  formatDim,
  formatShape,
  type Port,
  sizeLimits,
  type Sizes,
  substitute,
} from "@refinery/ir";
import { insist, open } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { print, reporting } from "../report.ts";
