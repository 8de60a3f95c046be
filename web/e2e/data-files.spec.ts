import {
  arraysIn,
  downloaded,
  expect,
  menu,
  openFiles,
  resultArrays,
  settled,
  test,
  withModel,
} from "./support.ts";

const SHIFT = `module @shift {
func.func @main(%x: tensor<2x3xf64> loc("x")) -> tensor<2x3xf64> {
  %bias = stablehlo.constant dense<[[1.0, 1.0, 1.0], [2.0, 2.0, 2.0]]> : tensor<2x3xf64>
  %0 = stablehlo.add %x, %bias : tensor<2x3xf64>
  return %0 : tensor<2x3xf64>
}
}`;

test("a NetCDF file gives an input, and the weights are saved", async ({ page, site }) => {
  await withModel(page, site, SHIFT);
  await openFiles(page, ["fixtures/arrays/climate.nc"]);
  await expect(page.getByText("1 of its 6 values are marked as missing")).toBeVisible();
  await settled(page);
  expect(await resultArrays(page)).toEqual({ result0: [101, 101.5, 102, 103.5, 104, NaN] });
  const { bytes } = await downloaded(page, () => menu(page, "Download", /^Weights/));
  expect(arraysIn(bytes)).toEqual({ bias: [1, 1, 1, 2, 2, 2] });
});
