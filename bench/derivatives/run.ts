// Gradients and fits, beside JAX and SciPy on one core. docs/reference/performance.md has the method.
import { existsSync } from "node:fs";
import { pythonRows, table } from "../measure.ts";

if (existsSync("../shared/models"))
  table("Derivatives and fits", pythonRows("bench/derivatives/beside.py", "../shared"));
else console.log("The derivatives benchmark needs the corpus of models in ../shared. Skipped.");
