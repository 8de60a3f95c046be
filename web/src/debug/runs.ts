// What every kind of debugging run starts from.
import type { Engine } from "@refinery/engines";
import type { InterpreterOptions } from "@refinery/engines/interpreter";
import type { Module } from "@refinery/ir";
import { inputsAt } from "@refinery/runner";
import type { Tensor } from "@refinery/tensor";
import { type EngineChoice, isBridge } from "../store/engines.ts";
import { checkPorts, TAB_BYTES } from "../worker/memory.ts";
import type { Session } from "../worker/session.ts";

export function jobOf(session: Session): { module: Module; inputs: Tensor[] } {
  const { module } = session.refined();
  checkPorts(session);
  return { module, inputs: inputsAt(session, session.job.state) };
}

export async function interpreterOptions(session: Session): Promise<InterpreterOptions> {
  const custom =
    session.job.kernels.length > 0 ? await import("../worker/kernel-isolate.ts") : undefined;
  return { memoryLimit: TAB_BYTES, kernels: await custom?.kernelsOf(session) };
}

/** Takes probes of the one module that every engine is given, which is refined for the CPU. */
export function probingEngine(session: Session, choice: EngineChoice): Promise<Engine> {
  // A probe has another signature than the one that the split was planned for.
  return session.engine(isBridge(choice) ? { ...choice, shard: undefined } : choice);
}
