// The Python package's own cost. docs/reference/performance.md has the method.
import { pythonRows, table } from "../measure.ts";

table("A call from Python, in ms", pythonRows("bench/python/calls.py"));
