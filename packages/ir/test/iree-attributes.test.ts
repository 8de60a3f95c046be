import { execFileSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { developmentPython } from "../../../scripts/tools.ts";
import { analyze, parseModule } from "../src/index.ts";
import {
  explainGpuAttribute,
  INTRINSICS,
  parsePipelineOptions,
  readGpuAttributes,
  tileFits,
} from "../src/iree/index.ts";

const ATTRIBUTES = [
  "#iree_gpu.pipeline_options<>",
  "#iree_gpu.pipeline_options<prefetch_num_stages = 2, no_reduce_shared_memory_bank_conflicts = true, use_igemm_convolution = false, reorder_workgroups_strategy = <Transpose>>",
  "#iree_gpu.pipeline_options<reorder_workgroups_strategy=#iree_gpu.reorder_workgroups_strategy<None>,\n prefetch_num_stages=0>",
  "#iree_gpu.pipeline_options<reorder_workgroups_strategy = Transpose>",
  "#iree_gpu.pipeline_options<prefetch_shared_memory = true>",
  "#iree_gpu.pipeline_options<use_igemm_convolution = 1>",
  "#iree_gpu.pipeline_options<use_igemm_convolution = true, use_igemm_convolution = true>",
  "#iree_gpu.pipeline_options<prefetch_num_stages = 2,>",
  "#iree_gpu.reorder_workgroups_strategy<Transpose>",
  "#iree_gpu<reorder_workgroups_strategy<None>>",
  "#iree_gpu.reorder_workgroups_strategy<Swizzle>",
  "#iree_gpu<mma_intrinsic MFMA_F32_32x32x8_F16>",
  "#iree_gpu.mma_intrinsic<MFMA_F32_32x32x8_F16>",
  "#iree_gpu.mma_layout<WMMAR3_F32_16x16x16_F16, col_major = true>",
  "#iree_gpu.mma_layout<MFMA_F32_32x32x9_F16>",
  "#iree_gpu.lowering_config<{workgroup = [64, 64, 0], reduction = [0, 0, 8], convert_acc_gemm, subgroup_basis = [[1, 2, 1], [0, 1, 2]], mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>}>",
  "#iree_gpu.lowering_config<[64]>",
];

const ORACLE = `
import json, sys
from iree.compiler import ir
from iree.compiler.dialects import iree_gpu as gpu

def read(text):
    try:
        a = ir.Attribute.parse(text)
    except ir.MLIRError:
        return None
    if gpu.PipelineOptionsAttr.isinstance(a):
        a = gpu.PipelineOptionsAttr(a)
        order = a.reorder_workgroups_strategy
        fields = {name: getattr(a, name) for name in ("prefetch_num_stages", "no_reduce_shared_memory_bank_conflicts", "use_igemm_convolution")}
        fields["reorder_workgroups_strategy"] = None if order is None else str(gpu.ReorderWorkgroupsStrategyAttr(order).value)
        return {"options": {name: value for name, value in fields.items() if value is not None}}
    if gpu.LoweringConfigAttr.isinstance(a):
        a = gpu.LoweringConfigAttr(a)
        items = lambda sizes: {"items": [{"value": size} for size in sizes]}
        return {"entries": {"workgroup": items(a.workgroup_tile_sizes), "reduction": items(a.reduction_tile_sizes)}}
    return {}

def describe(intrinsic):
    a = gpu.MMAAttr.get(intrinsic)
    laid_out = not intrinsic.name.startswith("NV_WMMA")
    return [intrinsic.name, list(a.mnk_shape), list(map(str, a.abc_element_types)), list(map(str, a.abc_vector_types)) if laid_out else None]

with ir.Context(), ir.Location.unknown():
    print(json.dumps({"intrinsics": list(map(describe, gpu.MMAIntrinsic)), "attributes": list(map(read, json.load(sys.stdin)))}))
`;

describe("beside IREE's own bindings", () => {
  let iree;
  beforeAll(async () => {
    const input = JSON.stringify(ATTRIBUTES);
    iree = JSON.parse(
      execFileSync(await developmentPython(), ["-c", ORACLE], { input }).toString(),
    );
  }, 600_000);

  test("every intrinsic has the same sizes and types, and there are no others", () => {
    const ours = [...INTRINSICS.values()].map(
      ({ name, m, n, k, blocks, elementTypes, vectorTypes }) => [
        name,
        // For an intrinsic with blocks, `mnk_shape` gives the first three of B, M, N and K.
        blocks > 1 ? [blocks, m, n] : [m, n, k],
        elementTypes,
        vectorTypes ?? null,
      ],
    );
    const byName = (a, b) => a[0].localeCompare(b[0]);
    expect(ours.sort(byName)).toEqual(iree.intrinsics.sort(byName));
  });

  test.each(ATTRIBUTES)("%s is read alike, or refused by both", (text) => {
    const theirs = iree.attributes[ATTRIBUTES.indexOf(text)];
    const { found, diagnostics } = readGpuAttributes(text);
    expect(diagnostics.length).toBe(theirs ? 0 : 1);
    if (!theirs) return;
    const plain = JSON.parse(
      JSON.stringify(found[0], (_, x) => (typeof x === "bigint" ? Number(x) : x)),
    );
    expect(plain).toMatchObject({ ...theirs, span: { start: 0, end: text.length } });
    expect(plain.options).toEqual(theirs.options);
  });
});

test.each([
  [
    "#iree_gpu.mma_layout<mfma_f32_32x32x8_f16>",
    "mfma_f32_32x32x8_f16",
    /nearest is MFMA_F32_32x32x8_F16/,
  ],
  [
    "#iree_gpu.pipeline_options<prefetch_shared_memory = true>",
    "prefetch_shared_memory",
    /prefetch_num_stages = 2/,
  ],
  ["#iree_gpu.lowering_config<{workgroup = 3}>", "workgroup = 3", /list of whole numbers/],
])("%s is marked at its fault", (text, marked, message) => {
  const [{ span, message: said }] = readGpuAttributes(text).diagnostics;
  expect([text.slice(span!.start, span!.end), said]).toEqual([
    marked,
    expect.stringMatching(message),
  ]);
});

test("strings and comments are passed over, and a nested attribute is found too", () => {
  const text = `"#iree_gpu.mma_layout<" // #iree_gpu.mma_layout<\n${ATTRIBUTES.at(-2)}`;
  const { found, diagnostics } = readGpuAttributes(text);
  expect([found.map(({ kind }) => kind), diagnostics]).toEqual([
    ["lowering_config", "mma_layout"],
    [],
  ]);
  expect(explainGpuAttribute(found[0])).toEqual(
    expect.arrayContaining([
      "workgroup = [64, 64, 0]: the tile of each workgroup.",
      "M = 16, N = 16, K = 16",
      "Each of a subgroup's 64 threads holds vector<4xf16> of A, vector<4xf16> of B and vector<4xf32> of C.",
    ]),
  );
});

test("pipeline options are taken whole or as bare fields", () => {
  const options = { prefetch_num_stages: 3, reorder_workgroups_strategy: "Transpose" };
  expect(
    parsePipelineOptions("prefetch_num_stages=3,reorder_workgroups_strategy=Transpose"),
  ).toEqual(options);
  expect(
    parsePipelineOptions(
      "#iree_gpu.pipeline_options<prefetch_num_stages = 3, reorder_workgroups_strategy = <Transpose>>",
    ),
  ).toEqual(options);
  expect(parsePipelineOptions(" ")).toEqual({});
  expect(() => parsePipelineOptions("stages = 3")).toThrow(/column 1: There is no option stages/);
});

test("a contraction's fit names the nearest sizes that fill", () => {
  const { module } = parseModule(`
    func.func @main(%a: tensor<2x?x3x20xf16>, %b: tensor<2x20x64xf16>) -> tensor<2x?x3x64xf32> {
      %0 = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [3] x [1]
        : (tensor<2x?x3x20xf16>, tensor<2x20x64xf16>) -> tensor<2x?x3x64xf32>
      return %0 : tensor<2x?x3x64xf32>
    }`);
  const [fit] = tileFits(analyze(module), { d0: 30 }, INTRINSICS.get("MFMA_F32_32x32x8_F16")!);
  expect(fit.axes).toEqual([
    {
      axis: "M",
      size: 90,
      tile: 32,
      fills: false,
      below: 64,
      above: 96,
      fix: { dimension: "d0", size: 32 },
    },
    { axis: "N", size: 64, tile: 32, fills: true, below: 64, above: 64, fix: undefined },
    { axis: "K", size: 20, tile: 8, fills: false, below: 16, above: 24, fix: undefined },
  ]);
  expect(fit.typesMatch).toBe(true);
  expect(fit.used).toBeCloseTo((90 / 96) * (20 / 24), 12);
});
