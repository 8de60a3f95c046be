import { attr, type Attribute } from "../../core/attributes.ts";
import { printAttribute } from "../../syntax/attribute-printer.ts";
import type { Codec, EntryReader } from "./entries.ts";
import { opaque } from "./values.ts";

// Shardy's attributes are hints that no engine uses, so they are only turned back into text.

/** An attribute as it is written inside another: without `#sdy.name`. */
function inner(attribute: Attribute): string {
  return printAttribute(attribute).replace(/^#sdy\.\w+/, "");
}

const parts = (r: EntryReader): string[] => r.list(() => inner(r.attribute()));
const quotedName = (r: EntryReader): string => printAttribute(attr.string(r.string()));

function dimensionSharding(r: EntryReader): Attribute {
  const axes = parts(r);
  if (r.byte() === 0) axes.push("?");
  const [priority, present] = r.flagged();
  return opaque(`{${axes.join(", ")}}${present ? `p${priority}` : ""}`);
}

function sharding(r: EntryReader, version: 1 | 2 | 3): Attribute {
  const mesh = printAttribute(r.attribute()).replace(/^#sdy\./, "");
  const fields = [mesh, `[${parts(r).join(", ")}]`];
  const replicated = parts(r);
  const unreduced = version > 1 ? parts(r) : [];
  const reduction = version > 2 ? r.pick(["", "max", "min"], r.signed()) : "";
  if (replicated.length > 0) fields.push(`replicated={${replicated.join(", ")}}`);
  if (unreduced.length > 0) fields.push(`unreduced=${reduction}{${unreduced.join(", ")}}`);
  return opaque(`#sdy.sharding<${fields.join(", ")}>`);
}

function mesh(r: EntryReader): Attribute {
  const axes = parts(r).join(", ");
  const ids = r.ints();
  return opaque(`#sdy.mesh<[${axes}]${ids.length > 0 ? `, device_ids=[${ids.join(", ")}]` : ""}>`);
}

/** Factors are named i to z, then z_1, z_2 and so on. */
const factor = (index: number): string =>
  index < 18 ? String.fromCharCode(105 + index) : `z_${index - 17}`;

function shardingRule(r: EntryReader): Attribute {
  const sizes = r.ints().map((size, i) => `${factor(i)}=${size}`);
  let text = `(${parts(r).join(", ")})->(${parts(r).join(", ")}) {${sizes.join(", ")}}`;
  for (const kind of ["reduction", "need_replication", "permutation", "blocked_propagation"]) {
    const factors = r.ints().map(factor);
    if (factors.length > 0) text += ` ${kind}={${factors.join(", ")}}`;
  }
  return opaque(`#sdy.op_sharding_rule<${text}${r.byte() ? ", custom" : ""}>`);
}

const axisList = (r: EntryReader): string => `{${parts(r).join(", ")}}`;
const perValue = (r: EntryReader): Attribute =>
  opaque(`#sdy.sharding_per_value<[${parts(r).join(", ")}]>`);

export const sdy: Codec = {
  attributes: {
    0: (r) => opaque(`#sdy<manual_axes${axisList(r)}>`),
    1: (r) => opaque(`${quotedName(r)}=${r.signed()}`),
    2: mesh,
    3: (r) => opaque(`:(${r.signed()})${r.signed()}`),
    4: (r) => opaque(quotedName(r) + inner(r.optionalAttribute() ?? opaque(""))),
    5: dimensionSharding,
    6: (r) => sharding(r, 1),
    7: perValue,
    8: (r) => opaque(r.ints().map(factor).join("")),
    9: (r) => opaque(`[${parts(r).join(", ")}]`),
    10: shardingRule,
    11: (r) => opaque(`#sdy<axis_ref_list${axisList(r)}>`),
    12: (r) => {
      const lists = parts(r).map((list) => list.slice(list.indexOf("{"), -1));
      return opaque(`#sdy<list_of_axis_ref_lists[${lists.join(", ")}]>`);
    },
    13: (r) => opaque(`${axisList(r)}: ${r.signed()}->${r.signed()}`),
    14: (r) => opaque(`#sdy<all_to_all_param_list[${parts(r).join(", ")}]>`),
    15: (r) => sharding(r, 2),
    16: perValue,
    17: (r) => sharding(r, 3),
  },
  types: {},
};
