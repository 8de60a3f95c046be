// `npm run check`: every linter, formatter and type checker, all of them even when one fails.
import { developmentPython, passes } from "./tools.ts";

const python = await developmentPython();
const outcomes = [
  passes("npm", "run", "-s", "format:check"),
  passes("npm", "run", "-s", "typecheck"),
  passes("npm", "run", "-s", "lint"),
  passes(python, "-m", "ruff", "format", "--check"),
  passes(python, "-m", "ruff", "check"),
  passes(python, "-m", "mypy"),
];
process.exitCode = outcomes.every(Boolean) ? 0 : 1;
