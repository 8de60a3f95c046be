import { customCallTarget } from "../../core/module.ts";
import { attributesFor, attributesOf } from "../../ops/registry.ts";
import type { Rewrite } from "../../build/rewrite.ts";
import { typesOf } from "./emit.ts";

export const lowerChecks: Rewrite = (op, b) => {
  const target = customCallTarget(op);
  const spelled = target ?? op.name;
  if (!/^check\.(eq$|expect_(eq|almost_eq|close)(_const)?$)/.test(spelled)) return undefined;
  const { value, ...given } = attributesOf(op, "check.expect_eq");
  const name = spelled.replace(/_const$/, "");
  const expected = name !== spelled && value?.kind === "dense" ? [b.constant(value)] : [];
  // Upstream's interpreter has these defaults: tighter for the ops than for the custom calls.
  const { tolerance = target ? 1e-3 : 1e-4, minUlps = 0, maxUlps = target ? 3 : 1 } = given;
  const attributes = attributesFor("check.expect_eq", { tolerance, minUlps, maxUlps });
  return b.add(name, [...op.operands, ...expected], typesOf(op.results), attributes);
};
