import {
  type Engine,
  type Executable,
  isResident,
  type Resident,
  type TaskOptions,
} from "@refinery/engines";
import type { Diagnostic, Refined } from "@refinery/ir";
import { elementCount, type Tensor } from "@refinery/tensor";

/** Smaller inputs travel with each request. */
const UPLOAD_ELEMENTS = 1024;

/** A module compiled by an engine at some sizes. */
export class Program {
  readonly engine: Engine;
  readonly refined: Refined;
  readonly executable: Executable;
  /** The inputs that are already on the device, by argument. */
  private uploads: ({ tensor: Tensor; resident: Resident } | undefined)[] = [];

  constructor(engine: Engine, refined: Refined, executable: Executable) {
    this.engine = engine;
    this.refined = refined;
    this.executable = executable;
  }

  /** An engine may learn something from a run, so read these after it. */
  get notes(): Diagnostic[] {
    return [...this.refined.notes, ...this.executable.notes];
  }

  /** Sends inputs to an engine with a device of its own once, however many runs follow. */
  async place(
    inputs: readonly (Tensor | Resident)[],
    task?: TaskOptions,
  ): Promise<(Tensor | Resident)[]> {
    const placed = [];
    for (const [index, input] of inputs.entries())
      placed.push(isResident(input) ? input : await this.upload(input, index, task));
    return placed;
  }

  private async upload(
    tensor: Tensor,
    index: number,
    task?: TaskOptions,
  ): Promise<Tensor | Resident> {
    if (!this.engine.upload || elementCount(tensor.shape) < UPLOAD_ELEMENTS) return tensor;
    const known = this.uploads[index];
    if (known?.tensor === tensor) return known.resident;
    known?.resident.dispose();
    this.uploads[index] = undefined;
    const resident = await this.engine.upload(tensor, task);
    this.uploads[index] = { tensor, resident };
    return resident;
  }

  dispose(): void {
    for (const upload of this.uploads.splice(0)) upload?.resident.dispose();
    this.executable.dispose();
  }
}
