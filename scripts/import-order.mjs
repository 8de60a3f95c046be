// A lint rule: imports point one way, between packages and between the folders inside each.
// Its option lists, for a directory, what it holds from the lowest layer up. Names in one string
// share a layer, and cannot import each other. What is not listed stands above all that is.
import { dirname, join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = join(dirname(fileURLToPath(import.meta.url)), "..");

const partsOf = (path) => relative(ROOT, path).split(sep);

function complaint(order, file, specifier) {
  const name = /^@refinery\/([\w-]+)/.exec(specifier)?.[1];
  if (!name && !specifier.startsWith(".")) return undefined;
  const from = partsOf(file);
  const to = !name
    ? partsOf(join(dirname(file), specifier))
    : name === "web"
      ? [name]
      : ["packages", name];
  const depth = from.findIndex((part, i) => part !== to[i]);
  if (depth < 0 || depth >= to.length) return undefined;
  const directory = from.slice(0, depth).join("/") || ".";
  if (!name && directory === "packages") return "Import another package by its name.";
  const layers = order[directory]?.map((layer) => layer.split(" "));
  if (!layers) return undefined;
  const [own, other] = [from[depth], to[depth]].map((part) =>
    layers.findIndex((layer) => layer.includes(part)),
  );
  if (own < 0 || (other >= 0 && other < own)) return undefined;
  return `In ${directory}, ${from[depth]} cannot import ${to[depth]}. The order is in .oxlintrc.json.`;
}

const rule = {
  meta: { schema: [{ type: "object" }] },
  create(context) {
    function check({ source }) {
      const message =
        typeof source?.value === "string" &&
        complaint(context.options[0], context.filename, source.value);
      if (message) context.report({ node: source, message });
    }
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportAllDeclaration: check,
      ExportNamedDeclaration: check,
    };
  },
};

export default { meta: { name: "refinery" }, rules: { "import-order": rule } };
