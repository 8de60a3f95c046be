// `npm run test:webgpu`: every case on Chromium's WebGPU adapter. docs/reference/onnx-and-iree.md has its figures.
import { chromium } from "@playwright/test";
import { chromium as findChromium } from "../../../../scripts/tools.ts";
import { isCommon, programs } from "./programs.ts";
import { openCases, type Verdict } from "./webgpu.ts";

const browser = await chromium.launch({
  executablePath: await findChromium(),
  args: ["--enable-unsafe-webgpu"],
});
const call = await openCases(await browser.newPage());

function report(title: string, verdicts: Verdict[]) {
  const wrong = verdicts.filter(({ fault }) => fault);
  const refused = verdicts.filter(({ isRefused }) => isRefused).length;
  const right = verdicts.length - wrong.length - refused;
  const onGpu = verdicts.filter(({ usedGpu }) => usedGpu).length;
  console.log(
    `${title}: ${right} right, ${refused} refused, ${wrong.length} wrong; ${onGpu} ran shaders`,
  );
  for (const { name, fault } of wrong) console.log(`  ${name}: ${fault}`);
  if (wrong.length > 0 || onGpu === 0) process.exitCode = 1;
}

report("Special products", await call("products", "specialProducts"));
report("Products in blocks", await call("products", "blockedProducts"));
report("Sums of -0", await call("products", "sumsOfNegativeZeros"));
report("Long sums", await call("products", "longSums", 2_000_000));
report("Random products", await call("products", "productGraphs", 30));
report("Special values in f32", await call("others", "specialValues", "f32"));
report("Edge cases in i32", await call("others", "specialValues", "i32"));
report("Special values, moved and combined", await call("others", "specialGraphs", 6));
const verdicts = [];
for (const [name, text] of programs().filter(([file]) => isCommon(file)))
  verdicts.push(...(await call("program", name, text)));
report("Upstream's programs in f32 and i32", verdicts);
await browser.close();
