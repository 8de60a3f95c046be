import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { expectCase, model, PYTHON, scratch } from "./support.ts";

const at = scratch();
const SLOW = 480_000;
// What npm tells a script of its own package must not reach the npm that installs another.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(config_local_prefix|package|lifecycle)/i.test(name),
  ),
);
const shell = (command, cwd) => execSync(command, { cwd, env, stdio: "pipe" });

beforeAll(() => {
  const built = new Set(["node_modules", "dist", ".git", ".cache", ".mypy_cache", "test-results"]);
  cpSync(".", at("clone"), { recursive: true, filter: (path) => !built.has(basename(path)) });
  shell("git init -q && git add -A", at("clone"));
  shell(
    "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm test",
    at("clone"),
  );
});

function packed() {
  shell("npm pack", at("clone"));
  return at(
    "clone",
    readdirSync(at("clone")).find((name) => name.endsWith(".tgz")),
  );
}

test.each([
  ["a git URL", () => `git+${pathToFileURL(at("clone")).href}`],
  // npm installs from git by packing a clone, so this adds little for its second full build.
  ...(process.env.REFINERY_RUNS ? [["npm pack", packed]] : []),
])(
  "the package works from %s",
  async (name, source) => {
    const home = at(name);
    mkdirSync(home);
    writeFileSync(join(home, "package.json"), '{ "type": "module" }');
    shell(`npm install --no-audit --prefer-offline "${source()}"`, home);
    const node = (...args) => execFileSync(process.execPath, args, { cwd: home, encoding: "utf8" });

    for (const engine of ["wasm", "onnx", ...(PYTHON ? ["xla"] : [])]) {
      const [file, inputs] = [model("nbody"), model("nbody", "case0.inputs.npz")].map((path) =>
        resolve(path),
      );
      shell(
        `npx --no refinery run "${file}" --inputs "${inputs}" --engine ${engine} -o out.npz`,
        home,
      );
      expectCase("nbody", 0, join(home, "out.npz"));
    }

    cpSync("examples/library.mjs", join(home, "example.mjs"));
    expect(node("example.mjs")).toBe("Shape of x: n\nAt n = 1000: tensor<1000xf64>\nMean: 4\n");
    expect(() =>
      execFileSync(process.execPath, ["-e", 'import("hlo-refinery/dist/cli/refinery.js")'], {
        cwd: home,
        stdio: "pipe",
      }),
    ).toThrow(/NOT_EXPORTED/);
    const typed = [
      'import { infer, read } from "hlo-refinery";',
      'const shape: readonly string[] = infer(read("")).results[0].shape;',
      "// @ts-expect-error",
      "infer(shape);",
    ];
    writeFileSync(join(home, "typed.ts"), typed.join("\n"));
    node(
      resolve("node_modules/typescript/bin/tsc"),
      "--strict",
      "--noEmit",
      "--module",
      "nodenext",
      "typed.ts",
    );

    const root = join(home, "node_modules/hlo-refinery");
    const command = join(
      root,
      JSON.parse(readFileSync(join(root, "package.json"), "utf8")).bin.refinery,
    );
    const server = spawn(process.execPath, [command, "serve", "--no-open", "--port", "0"]);
    try {
      const [line] = await once(createInterface(server.stdout), "line");
      const address = /http:[^#]+/.exec(line)[0];
      const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(address)).text())[1];
      const served = await fetch(new URL(script, address));
      expect(served.headers.get("content-type")).toContain("javascript");
    } finally {
      server.kill();
    }
  },
  SLOW,
);
