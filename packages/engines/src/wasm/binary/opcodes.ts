/** Instruction encodings by mnemonic, from the WebAssembly core specification. */
export const OPCODES = new Map<string, readonly number[]>();

/** Numbers `names` in order from `first`; "-" skips a code. */
function define(prefix: readonly number[], type: string, first: number, names: string): void {
  names.split(" ").forEach((name, i) => {
    const code = first + i;
    const bytes = prefix.length > 0 && code > 0x7f ? [(code & 0x7f) | 0x80, code >> 7] : [code];
    if (name !== "-") OPCODES.set(type ? `${type}.${name}` : name, [...prefix, ...bytes]);
  });
}

const core = define.bind(null, []);
const misc = define.bind(null, [0xfc]);
const simd = define.bind(null, [0xfd]);

const INT_COMPARE = "eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u";
const FLOAT_COMPARE = "eq ne lt gt le ge";
const INT_MATH =
  "clz ctz popcnt add sub mul div_s div_u rem_s rem_u and or xor shl shr_s shr_u rotl";
const FLOAT_MATH = "abs neg ceil floor trunc nearest sqrt add sub mul div min max copysign";
const FROM_INT = "convert_i32_s convert_i32_u convert_i64_s convert_i64_u";
const FROM_FLOAT = "trunc_sat_f32_s trunc_sat_f32_u trunc_sat_f64_s trunc_sat_f64_u";
const VECTOR_FLOAT_MATH = "abs neg - sqrt add sub mul div min max pmin pmax";

core("", 0x00, "unreachable - block loop if else - - - - - end br br_if br_table return call");
core("", 0x1a, "drop select - - - - local.get local.set local.tee global.get global.set");
core("", 0x28, "i32.load i64.load f32.load f64.load");
core("i32", 0x2c, "load8_s load8_u load16_s load16_u");
core("", 0x36, "i32.store i64.store f32.store f64.store i32.store8 i32.store16");
core("", 0x41, "i32.const i64.const f32.const f64.const");
core("i32", 0x45, `eqz ${INT_COMPARE}`);
core("i64", 0x50, `eqz ${INT_COMPARE}`);
core("f32", 0x5b, FLOAT_COMPARE);
core("f64", 0x61, FLOAT_COMPARE);
core("i32", 0x67, INT_MATH);
core("i64", 0x79, INT_MATH);
core("f32", 0x8b, FLOAT_MATH);
core("f64", 0x99, FLOAT_MATH);
core("i32", 0xa7, "wrap_i64");
core("i64", 0xac, "extend_i32_s extend_i32_u");
core("f32", 0xb2, `${FROM_INT} demote_f64`);
core("f64", 0xb7, `${FROM_INT} promote_f32`);
core("", 0xbc, "i32.reinterpret_f32 i64.reinterpret_f64 f32.reinterpret_i32 f64.reinterpret_i64");
misc("i32", 0, FROM_FLOAT);
misc("i64", 4, FROM_FLOAT);
OPCODES.set("memory.copy", [0xfc, 0x0a, 0, 0]);

simd("v128", 0x00, "load load8x8_s load8x8_u load16x4_s load16x4_u");
simd("v128", 0x09, "load32_splat load64_splat store const");
simd("", 0x0d, "i8x16.shuffle - - - i32x4.splat i64x2.splat f32x4.splat f64x2.splat");
["i32x4", "i64x2", "f32x4", "f64x2"].forEach((shape, i) =>
  simd(shape, 0x1b + 2 * i, "extract_lane replace_lane"),
);
simd("i32x4", 0x37, INT_COMPARE);
simd("f32x4", 0x41, FLOAT_COMPARE);
simd("f64x2", 0x47, FLOAT_COMPARE);
simd("v128", 0x4d, "not and andnot or xor bitselect any_true - - load32_lane load64_lane");
simd("v128", 0x58, "store8_lane store16_lane store32_lane store64_lane load32_zero load64_zero");
simd("", 0x5e, "f32x4.demote_f64x2_zero f64x2.promote_low_f32x4");
simd("f32x4", 0x67, "ceil floor trunc nearest");
simd("f64x2", 0x74, "ceil floor - - - - trunc");
simd("f64x2", 0x94, "nearest");
simd("i16x8", 0x87, "extend_low_i8x16_s - extend_low_i8x16_u");
simd("i32x4", 0xa1, "neg");
simd("i32x4", 0xa7, "extend_low_i16x8_s - extend_low_i16x8_u - shl shr_s shr_u add - - sub");
simd("i32x4", 0xb5, "mul min_s min_u max_s max_u");
simd(
  "i64x2",
  0xc7,
  "extend_low_i32x4_s extend_high_i32x4_s extend_low_i32x4_u extend_high_i32x4_u",
);
simd("i64x2", 0xcb, "shl shr_s shr_u add - - sub - - - mul eq ne lt_s gt_s le_s ge_s");
simd("f32x4", 0xe0, VECTOR_FLOAT_MATH);
simd("f64x2", 0xec, VECTOR_FLOAT_MATH);
simd("i32x4", 0xf8, "trunc_sat_f32x4_s trunc_sat_f32x4_u");
simd("f32x4", 0xfa, "convert_i32x4_s convert_i32x4_u");
simd("i32x4", 0xfc, "trunc_sat_f64x2_s_zero trunc_sat_f64x2_u_zero");
simd("f64x2", 0xfe, "convert_low_i32x4_s convert_low_i32x4_u");
simd("f32x4", 0x105, "relaxed_madd relaxed_nmadd");
simd("f64x2", 0x107, "relaxed_madd relaxed_nmadd");
simd("i32x4", 0x10b, "relaxed_laneselect");
