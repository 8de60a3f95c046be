// The exports of one model at several sizes, however they arrive.
import type { InputFile } from "@refinery/ir";
import { show } from "../open/open.ts";
import type { Opened } from "../open/worker.ts";
import { sameData } from "../store/history.ts";
import { useStore, working } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { NAMES, type OtherExport, type Placeholder, useLift } from "./state.ts";

type Shapes = OtherExport["shapes"];
type Export = Opened & OtherExport;

async function read(file: File | InputFile): Promise<Export> {
  const opened = await working(`Reading ${file.name}`, analyst.call("open", "readFiles", [file]));
  if (!opened) throw new Error(`${file.name} holds arrays. Choose an export of the same model.`);
  return { ...opened, shapes: await analyst.call("lift", "shapesOf", opened.source) };
}

async function readAll(files: readonly (File | InputFile)[]): Promise<Export[]> {
  const all = [];
  for (const file of files) all.push(await read(file));
  return all;
}

/** Whether `b` lies on a line in `a`, but for rounding, as `n//2 + 1` does in `n`. */
function follows(a: readonly number[], b: readonly number[]): boolean {
  const [low, high] = [Math.min, Math.max].map((pick) => a.indexOf(pick(...a)));
  const slope = (b[high] - b[low]) / (a[high] - a[low]);
  return a.every((size, k) => Math.abs(b[low] + slope * (size - a[low]) - b[k]) < 1);
}

/** A placeholder for each axis that varies on its own. */
function varying(all: readonly Shapes[]): Placeholder[] {
  const found: { argument: number; axis: number; sizes: number[] }[] = [];
  for (const [argument, shape] of all[0].entries()) {
    for (const axis of shape.keys()) {
      const sizes = all.map((shapes) => Number(shapes[argument]?.[axis] ?? 0));
      if (new Set(sizes).size > 1 && !found.some((each) => follows(each.sizes, sizes)))
        found.push({ argument, axis, sizes });
    }
  }
  return found.slice(0, NAMES.length).map((each, i) => ({ ...each, name: NAMES[i], sizes: {} }));
}

/** A file that is listed already is passed over. With no axis chosen, those that differ are. */
function add(own: Shapes, exports: readonly Export[]): void {
  const { source: open } = useStore.getState().document;
  useLift.setState(({ others: before, placeholders }) => {
    const others = [...before];
    for (const { source, shapes } of exports) {
      const listed = [open, ...others.map((other) => other.source)];
      if (!listed.some((each) => each.name === source.name && each.text === source.text))
        others.push({ source, shapes });
    }
    return {
      others,
      answers: {},
      placeholders:
        placeholders.length > 0 ? placeholders : varying([own, ...others.map((o) => o.shapes)]),
    };
  });
}

const openShapes = (): Shapes | undefined =>
  useStore.getState().summary?.arguments.map(({ shape }) => shape);

export async function addExports(files: readonly (File | InputFile)[]): Promise<void> {
  const { opening } = useStore.getState();
  const exports = await readAll(files);
  if (useStore.getState().opening === opening) add(openShapes() ?? [], exports);
}

/** Whether these are the fixed shapes of one list of arguments, at more than one size. */
function isSeries(all: readonly Shapes[]): boolean {
  const ranks = (shapes: Shapes) => shapes.map(({ length }) => length).join();
  return (
    all.every((shapes) => ranks(shapes) === ranks(all[0])) &&
    all.flat(2).every((size) => typeof size === "number") &&
    all.some((shapes) => !sameData(shapes, all[0]))
  );
}

/** Starts a lift of the files, or adds them to the one in view. Says whether they were such exports. */
export async function takeExports(
  files: readonly (File | InputFile)[],
  isLatest: () => boolean,
): Promise<boolean> {
  // Opening them the usual way says what is wrong with them.
  const exports = await readAll(files).catch(() => undefined);
  if (!isLatest()) return true;
  if (!exports || exports.some(({ document }) => document)) return false;
  const all = exports.map(({ shapes }) => shapes);
  const own = openShapes();
  const isInView =
    useStore.getState().sourceTab === "lift" && useLift.getState().mode === "placeholder";
  const areVersions = exports.every(({ kinship }) => kinship === "version");
  if (isInView && areVersions && own && isSeries([own, ...all])) {
    add(own, exports);
    return true;
  }
  if (!isSeries(all) || exports.some(({ name }) => name !== exports[0].name)) return false;
  // The smallest is the quickest to run.
  const extent = ({ shapes }: Export) => shapes.flat().reduce<number>((a, b) => a + Number(b), 0);
  const [first, ...others] = exports.toSorted((a, b) => extent(a) - extent(b));
  show(first);
  useLift.setState({ mode: "placeholder" });
  add(first.shapes, others);
  useStore.setState({ sourceTab: "lift", half: "source" });
  return true;
}
