import { execFile } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { pythonIn } from "../../runtime-bridge/src/server/environment.ts";
import { PYTHON, scratch } from "./support.ts";

const at = scratch();

test.skipIf(!PYTHON)(
  "the wheel passes the Python package's tests in a fresh environment",
  async () => {
    const options = { cwd: at(), env: { ...process.env, REFINERY_BUILT: "1", PYTHONPATH: "" } };
    const run = (python, ...args) => promisify(execFile)(python, args, options);
    const packagesOf = async (python) =>
      (
        await run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
      ).stdout.trim();

    await run(PYTHON, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", resolve("."));
    const wheel = readdirSync(at()).find((name) => name.endsWith(".whl"));
    await run(PYTHON, "-m", "venv", "--without-pip", "home");
    const fresh = pythonIn(at("home"));
    await run(PYTHON, "-m", "pip", "--python", fresh, "install", "--no-deps", "--no-index", wheel);
    // It borrows NumPy and JAX, which would take a minute to install.
    writeFileSync(join(await packagesOf(fresh), "borrowed.pth"), await packagesOf(PYTHON));
    cpSync("python/test", at("test"), { recursive: true });
    const { stderr } = await run(fresh, "-m", "unittest", "discover", "-s", "test");
    expect(stderr).toMatch(/Ran [1-9]\d+ tests .*\s+OK\s*$/);
  },
  480_000,
);
