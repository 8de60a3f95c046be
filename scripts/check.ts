// `npm run check`: every linter, formatter and type checker, all of them even when one fails.
import { developmentPython, passes } from "./tools.ts";

async function checkPython(): Promise<boolean[]> {
  const python = await developmentPython();
  return [
    await passes(python, "-m", "ruff", "format", "--check"),
    await passes(python, "-m", "ruff", "check"),
    await passes(python, "-m", "mypy"),
  ];
}

const checkTypeScript = async (): Promise<boolean[]> => [
  await passes("npm", "run", "-s", "format:check"),
  await passes("npm", "run", "-s", "typecheck"),
  await passes("npm", "run", "-s", "lint"),
];

const outcomes = await Promise.all([checkPython(), checkTypeScript()]);
process.exitCode = outcomes.flat().every(Boolean) ? 0 : 1;
