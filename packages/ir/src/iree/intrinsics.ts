// The matrix-multiply instructions that IREE 3.14 knows. Each computes C += A × B on one subgroup,
// with A of M×K, B of K×N and C of M×N.

export interface Intrinsic {
  readonly name: string;
  readonly m: number;
  readonly n: number;
  readonly k: number;
  /** How many independent products it makes at once. */
  readonly blocks: number;
  /** Of A, B and C. */
  readonly elementTypes: readonly [string, string, string];
  /** What each thread holds of A, B and C. Undefined where the layout is the driver's secret. */
  readonly vectorTypes: readonly [string, string, string] | undefined;
  readonly subgroupSize: number;
  readonly hardware: string;
}

const F8 = "F8E5M2 F8E5M2_F8E4M3FN F8E4M3FN F8E4M3FN_F8E5M2";
const F8_FNUZ = F8.replaceAll("FN", "").replaceAll(/M\d/g, "$&FNUZ");

/** A family, its accumulator type, and tiles that each take every one of the input types. */
const TABLE = [
  ["MFMA", "F64", "16x16x4 4x4x4x4B", "F64"],
  ["MFMA", "F32", "16x16x4 4x4x1x16B 16x16x1x4B 32x32x1x2B", "F32"],
  ["MFMA", "F32", "16x16x16 32x32x8 16x16x32 32x32x16 4x4x4x16B 16x16x4x4B 32x32x4x2B", "F16 BF16"],
  ["MFMA", "F32", "16x16x8 32x32x4", "BF16"],
  ["MFMA", "F32", "16x16x32 32x32x16", `${F8_FNUZ} ${F8}`],
  ["MFMA", "F32", "16x16x128 32x32x64", F8],
  ["MFMA", "I32", "16x16x16 32x32x8 16x16x32 32x32x16 16x16x64 32x32x32", "I8"],
  ["MFMA", "I32", "4x4x4x16B 16x16x4x4B 32x32x4x2B", "I8"],
  ["WMMAR3", "F32", "16x16x16", "F16 BF16"],
  ["WMMAR3", "F16", "16x16x16", "F16"],
  ["WMMAR3", "BF16", "16x16x16", "BF16"],
  ["WMMAR3", "I32", "16x16x16", "I8"],
  ["WMMAR4", "F32", "16x16x16", `F16 BF16 ${F8}`],
  ["WMMAR4", "F16", "16x16x16", "F16"],
  ["WMMAR4", "BF16", "16x16x16", "BF16"],
  ["WMMAR4", "I32", "16x16x16", "I8"],
  ["WMMA", "F32", "16x16x4", "F32"],
  ["WMMA", "F32", "16x16x32", "F16 BF16"],
  ["WMMA", "F16", "16x16x32", "F16"],
  ["WMMA", "BF16", "16x16x32", "BF16"],
  ["WMMA", "F32", "16x16x64 16x16x128", F8],
  ["WMMA", "F16", "16x16x64 16x16x128", F8],
  ["WMMA", "I32", "16x16x64", "I8"],
  ["NV_MMA_SYNC", "F32", "16x8x16", "F16 BF16"],
  ["NV_MMA_SYNC", "F16", "16x8x16", "F16"],
  ["NV_MMA_SYNC", "F32", "16x8x32", "F8E4M3FN F8E5M2"],
  ["NV_WMMA", "F32", "16x16x16", "F16"],
  ["NV_WMMA", "F16", "16x16x16", "F16"],
] as const;

type Family = (typeof TABLE)[number][0];

const HARDWARE: Record<Family, string> = {
  MFMA: "AMD CDNA",
  WMMAR3: "AMD RDNA 3",
  WMMAR4: "AMD RDNA 4",
  WMMA: "AMD gfx1250",
  NV_MMA_SYNC: "NVIDIA",
  NV_WMMA: "NVIDIA",
};

const typeNamed = (word: string): string => word.replace(/^[A-Z]+/, (kind) => kind.toLowerCase());

function define(family: Family, result: string, tile: string, inputs: string): Intrinsic {
  const [m, n, k, blocks = 1] = tile.split("x").map((size) => parseInt(size));
  const [a, b = a] = inputs.split("_").map(typeNamed);
  const c = typeNamed(result);
  const subgroupSize = family === "MFMA" ? 64 : 32;
  const share = (elements: number): number => (elements * blocks) / subgroupSize;
  // Each half of an RDNA 3 subgroup holds the whole of A and of B.
  const copies = family === "WMMAR3" ? 2 : 1;
  const [ofA, ofB, ofC] = [share(m * k) * copies, share(k * n) * copies, share(m * n)];
  const lanes =
    family === "NV_MMA_SYNC" ? [`4x${ofA / 4}`, `2x${ofB / 2}`, `2x${ofC / 2}`] : [ofA, ofB, ofC];
  const vector = (i: number, type: string): string => `vector<${lanes[i]}x${type}>`;
  return {
    name: `${family}_${result}_${tile}_${inputs}`,
    m,
    n,
    k,
    blocks,
    elementTypes: [a, b, c],
    vectorTypes: family === "NV_WMMA" ? undefined : [vector(0, a), vector(1, b), vector(2, c)],
    subgroupSize,
    hardware: HARDWARE[family],
  };
}

export const INTRINSICS: ReadonlyMap<string, Intrinsic> = new Map(
  TABLE.flatMap(([family, result, tiles, inputs]) =>
    tiles
      .split(" ")
      .flatMap((tile) => inputs.split(" ").map((types) => define(family, result, tile, types))),
  ).map((intrinsic) => [intrinsic.name, intrinsic]),
);
