import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { faultOf } from "./cases.ts";
import { isCommon, PROGRAMS, programs } from "./programs.ts";
import { onnxEngine } from "./support.ts";
import { upstreamCase } from "./upstream.ts";

test.skipIf(!existsSync(PROGRAMS))(
  "upstream's programs pass or are refused",
  async () => {
    const engine = onnxEngine();
    const [passed, refused, wrong] = [[], [], {}];
    for (const [name, text] of programs()) {
      const given = await upstreamCase(name, text);
      if (engine.unsupported(given.module).length > 0) {
        refused.push(name);
        continue;
      }
      const message = await faultOf(given, engine);
      if (message) wrong[name] = message;
      else passed.push(name);
    }
    const common = (names: string[]) => names.filter(isCommon).length;
    console.log(
      `f32 and i32: ${common(passed)} passed, ${common(refused)} refused. All: ${passed.length} passed, ${refused.length} refused.`,
    );
    expect(wrong).toEqual({});
    expect(common(passed)).toBeGreaterThan(Math.max(350, 9 * common(refused)));
  },
  400_000,
);
