import { asFields, type Attributes } from "../../core/attributes.ts";
import { DiagnosticError } from "../../core/diagnostic.ts";
import { parseAttribute, type Parsed, parseModule, type ParseOptions } from "../text/parser.ts";
import { fromVhlo, functionParts } from "./legalize.ts";

// VHLO's types and attributes are respelled as the builtin ones, which are all shorter. Spaces make
// up the difference, so the parser's spans hold for the original text.

export function isVhloText(text: string): boolean {
  return text.includes("vhlo.func_v1") && /^[ \t]*"?vhlo\.func_v1\b/m.test(text);
}

const TYPES: Readonly<Record<string, string>> = {
  bool: "i1",
  buffer: "memref",
  future: "!stablehlo.future",
  tf31: "tf32",
  token: "!stablehlo.token",
  unranked_tensor: "tensor",
  witness: "!shape.witness",
};
const WRAPPERS = /^(array|bool|dict|float|integer|string|tensor|type)$/;

const TOKEN =
  /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|\/\/.*|->|[<>\n]|([#!])vhlo(?:\.(\w+)_v1(<)?|<(\w+)_v1)/g;

function quantized(body: string, perAxis: boolean): string {
  const match = /^u?i(\d+):(\w+), (.*), (-?\d+:-?\d+), (\d+)$/s.exec(body);
  if (!match) return `!quant.uniform<${body}>`;
  const [, bits, expressed, parameters, range, signed] = match;
  const head = `!quant.uniform<${signed === "0" ? "u" : "i"}${bits}<${range}>:${expressed}`;
  if (!perAxis) return `${head}, ${parameters}>`;
  const [axis, scales = "", , zeroPoints = ""] = parameters.split(/[[\]]/);
  const zeros = zeroPoints.split(", ");
  const pairs = scales.split(", ").map((scale, i) => `${scale}:${zeros[i]}`);
  return `${head}:${axis}{${pairs.join(",")}}>`;
}

/** The builtin spelling of `#vhlo.name_v1<body>` or `!vhlo.name_v1<body>`. */
function respell(sigil: string, name: string, body: string): string {
  if (sigil === "#") {
    if (WRAPPERS.test(name)) return body;
    if (name === "type_extensions") return `#stablehlo.bounds<${body.replace(/.*\[|\]/g, "")}>`;
    if (name === "sub_axis_info") return body.replace(/\D*(\d+)\D*(\d+)/, "($1)$2");
    if (name === "mesh_axis") return `<${body}>`;
    const fields = body
      .replace(/^mesh = "/, 'mesh = @"')
      .replace(/\b(output|operand)(Tuple)?(Ind\w+)/g, (word) =>
        word.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`),
      );
    return `#stablehlo.${name}<${fields}>`;
  }
  if (name.startsWith("quant")) return quantized(body, name !== "quant");
  if (name === "unranked_tensor") return `tensor<*x${body}>`;
  if (name !== "func") return `${TYPES[name] ?? name}<${body}>`;
  // Results have no parentheses here, and an empty list has two pairs.
  const arrow = body.lastIndexOf("->");
  const results = body.slice(arrow + 2).trim();
  const inputs = body.slice(0, arrow).replace("(())", "()");
  return `${inputs}-> ${results.startsWith("(") ? results : `(${results})`}`;
}

interface Open {
  readonly sigil: string;
  readonly name: string;
  /** What was written before it. */
  readonly before: string;
}

function builtinSpelling(text: string): string {
  const lines: string[] = [];
  let open: (Open | undefined)[] = [];
  let out = "";
  let lineStart = 0;
  let copied = 0;
  for (const { 0: token, 1: sigil, 2: name, 3: bracket, 4: choice, index } of text.matchAll(
    TOKEN,
  )) {
    out += text.slice(copied, index);
    copied = index + token.length;
    if (token === "\n") {
      // An attribute that is left open keeps its spelling, for the parser to report.
      const broken = open.some((item) => item !== undefined);
      lines.push(broken ? text.slice(lineStart, index) : out.padEnd(index - lineStart));
      [out, open, lineStart] = ["", [], copied];
    } else if (name !== undefined && bracket) {
      open.push({ sigil, name, before: out });
      out = "";
    } else if (name !== undefined) {
      out += Object.hasOwn(TYPES, name) ? TYPES[name] : name;
    } else if (token === ">") {
      const item = open.pop();
      out = item ? item.before + respell(item.sigil, item.name, out) : `${out}>`;
    } else {
      if (token === "<" || choice) open.push(undefined);
      out += choice ? `#stablehlo<${choice}` : token;
    }
    // Catch up at the first point where spaces are harmless.
    if (open.length === 0 && /[>\w]$/.test(token) && !token.startsWith("/")) {
      out = out.padEnd(copied - lineStart);
    }
  }
  return [...lines, out + text.slice(copied)].join("\n");
}

/** The end of `vhlo.func_v1 @f(…) {…} {attributes}`, whose attributes follow its body. */
const TRAILER = /^([ \t]*\} )(\{arg_attrs = .*\})(?=\s*(?:loc\(.*)?$)/gm;

export function parseVhloText(text: string, options: ParseOptions): Parsed {
  const trailers: string[] = [];
  const respelled = builtinSpelling(text)
    .replaceAll("vhlo.func_v1 @", "func.func    @")
    .replace(TRAILER, (_, brace: string, attributes: string) => {
      trailers.push(attributes);
      return brace + " ".repeat(attributes.length);
    })
    // A declaration is written with an empty body.
    .replace(/(func\.func {4}@.*)\{(\n[ \t]*)\}/g, "$1 $2 ");
  const { module, diagnostics } = parseModule(respelled, options);
  try {
    const functions = module.functions.map((func, i) => {
      if (trailers.length !== module.functions.length) return func;
      const given: Attributes = asFields(parseAttribute(trailers[i])) ?? {};
      return {
        ...func,
        ...functionParts(given, func.body.arguments.length, func.resultTypes.length),
      };
    });
    return { module: fromVhlo({ ...module, functions }), diagnostics };
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return { module, diagnostics: [...diagnostics, ...error.diagnostics] };
  }
}
