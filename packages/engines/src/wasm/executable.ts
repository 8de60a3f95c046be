import { customCallTarget, type Diagnostic, functionsByName } from "@refinery/ir";
import { copy, type Tensor } from "@refinery/tensor";
import type { CustomKernels } from "../custom-kernel.ts";
import { type Executable, isResident, type Resident, type TaskOptions } from "../engine.ts";
import { drive } from "../interpreter/drive.ts";
import { checkInputs } from "../host.ts";
import type { Compiled } from "./compile.ts";
import type { NodeType } from "./graph/graph.ts";
import { Instance, type Interpret } from "./runtime/instance.ts";
import type { Team } from "./runtime/team.ts";

function fallbackNotes({ requests }: Compiled, kernels: CustomKernels): Diagnostic[] {
  const ops = new Set(requests.flatMap((request) => (request.kind === "host" ? [request.op] : [])));
  return [...ops].flatMap((op): Diagnostic[] => {
    const target = customCallTarget(op);
    // Neither a check nor the user's own kernel could have been compiled.
    if (op.name.startsWith("check.") || kernels.has(target ?? "")) return [];
    const type = op.operands[0]?.type;
    const on = target === undefined && type?.kind === "tensor" ? ` on ${type.dtype}` : "";
    const message = `${target === undefined ? op.name : `@${target}`}${on} runs on the interpreter. The ops around it are compiled.`;
    return [{ code: "interpreted-op", severity: "note", message, span: op.span }];
  });
}

/** A result that stays in the instance's memory until another run needs the room. */
class Result implements Resident {
  readonly resident = true;
  readonly dtype: Tensor["dtype"];
  readonly shape: Tensor["shape"];
  #take: (() => Tensor) | undefined;

  constructor({ dtype, shape }: NodeType, take: () => Tensor) {
    this.dtype = dtype;
    this.shape = shape;
    this.#take = take;
  }

  moveOut(): void {
    const tensor = this.#take?.();
    if (tensor) this.#take = () => copy(tensor);
  }

  async read(): Promise<Tensor> {
    if (!this.#take) throw new Error("this result was disposed");
    return this.#take();
  }

  dispose(): void {
    this.#take = undefined;
  }
}

export function executable(
  compiled: Compiled,
  compileMs: number,
  kernels: CustomKernels,
  team: Team | undefined,
  interpret: Interpret | undefined,
): Executable {
  const main = functionsByName(compiled.core).get("main")!;
  let instance: Instance | undefined;
  let residents: Result[] = [];
  let queue: Promise<unknown> = Promise.resolve();

  /** Runs share one memory, so each waits for the one before. */
  function inTurn<Value>(task: () => Promise<Value>): Promise<Value> {
    const turn = queue.then(task);
    queue = turn.catch(() => {});
    return turn;
  }

  function vacate(): void {
    for (const resident of residents) resident.moveOut();
    residents = [];
  }

  async function run<Kept>(
    given: readonly (Tensor | Resident)[],
    options: TaskOptions | undefined,
    keep: (takers: (() => Tensor)[]) => Kept[],
  ) {
    const inputs = await Promise.all(
      given.map(async (input) => (isResident(input) ? input.read() : input)),
    );
    checkInputs(main, inputs);
    return inTurn(async () => {
      vacate();
      const running = (instance ??= await Instance.create(compiled, interpret, team));
      const started = performance.now();
      const fraction = (): number | undefined => running.progress();
      const results = keep((await drive(running.run(inputs), { ...options, fraction }))!);
      return { results, runMs: performance.now() - started, transferMs: 0 };
    });
  }

  return {
    compileMs,
    peakBytes: compiled.layout.bytes,
    notes: fallbackNotes(compiled, kernels),
    run: (inputs, options) => run(inputs, options, (takers) => takers.map((take) => take())),
    runResident: (inputs, options) =>
      run(
        inputs,
        options,
        (takers) => (residents = takers.map((take, i) => new Result(compiled.results[i], take))),
      ),
    dispose() {
      void inTurn(async () => {
        vacate();
        if (instance) team?.release(instance);
        instance = undefined;
      });
    },
  };
}
