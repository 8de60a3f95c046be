import type { IreeOptions as Options, IreePlatform } from "@refinery/runtime-bridge/client";
import type { ReactNode } from "react";
import { create } from "zustand";
import { occupy } from "../run/control.ts";
import { type BridgeAddress, type EngineChoice, isBridge } from "../store/engines.ts";
import { problemsOf } from "../store/problem.ts";
import { attempt, useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { Field } from "../ui/Field.tsx";
import { Select } from "../ui/Select.tsx";
import { analyst, runner } from "../worker/client.ts";

const PLATFORMS: Readonly<Record<IreePlatform, string>> = {
  cpu: "CPU",
  cuda: "CUDA",
  hip: "HIP",
  vulkan: "Vulkan",
  metal: "Metal",
};

interface IreeState {
  readonly platform: IreePlatform;
  readonly architecture: string;
  readonly pipeline: string;
  readonly parsed: Options["pipeline"];
  readonly fault: string | undefined;
}

const useIree = create<IreeState>(() => ({
  platform: "cpu",
  architecture: "",
  pipeline: "",
  parsed: undefined,
  fault: undefined,
}));

const hasPipeline = (platform: IreePlatform) => platform === "cuda" || platform === "hip";

function options(): Options {
  const { platform, architecture, parsed } = useIree.getState();
  return {
    architecture: architecture || undefined,
    pipeline: hasPipeline(platform) ? parsed : undefined,
  };
}

/** The options hold for runs too, on IREE's devices of the same platform. */
export function withIreeOptions(choice: EngineChoice): EngineChoice {
  if (!isBridge(choice) || choice.name !== "iree") return choice;
  return {
    ...choice,
    iree: choice.device.startsWith(`${useIree.getState().platform}:`) ? options() : undefined,
  };
}

useIree.subscribe(() => useStore.setState(({ engine }) => ({ engine: withIreeOptions(engine) })));

let parsing: Promise<unknown> = Promise.resolve();

function setPipeline(pipeline: string): void {
  parsing = (
    pipeline.trim() ? analyst.call("iree", "pipeline", pipeline) : Promise.resolve(undefined)
  ).then(
    (parsed) => useIree.setState({ pipeline, parsed, fault: undefined }),
    (error: unknown) =>
      useIree.setState({ pipeline, parsed: undefined, fault: problemsOf(error)[0].message }),
  );
}

async function build(address: BridgeAddress): Promise<void> {
  await parsing;
  const { platform, fault } = useIree.getState();
  if (fault && hasPipeline(platform)) throw new Error(fault);
  const { bytes } = await working(
    `Compiling for ${PLATFORMS[platform]}`,
    runner.call("iree", "build", address, platform, options()),
  );
  download(`${stem(useStore.getState().document.source.name)}.${platform}.vmfb`, bytes);
}

export function IreeOptions({ address }: { address: BridgeAddress }): ReactNode {
  const { platform, architecture, pipeline, fault } = useIree();
  return (
    <details>
      <summary>IREE's compiler</summary>
      <div className="form">
        <label>
          <span>Target</span>
          <Select
            label="Target"
            value={platform}
            options={Object.entries(PLATFORMS) as [IreePlatform, string][]}
            onChange={(next) => useIree.setState({ platform: next })}
          />
        </label>
        <label>
          <span>Architecture</span>
          <Field
            patient
            label="Architecture"
            placeholder="sm_80, gfx942, rdna3…"
            value={architecture}
            onCommit={(text) => useIree.setState({ architecture: text.trim() })}
          />
        </label>
        {hasPipeline(platform) && (
          <label>
            <span>Pipeline options</span>
            <Field
              patient
              label="Pipeline options"
              placeholder="prefetch_num_stages = 2"
              aria-invalid={Boolean(fault)}
              value={pipeline}
              onCommit={setPipeline}
            />
          </label>
        )}
        {hasPipeline(platform) && fault && (
          <p className="wide error" role="alert">
            {fault}
          </p>
        )}
        <button className="wide" onClick={() => attempt(occupy("Compiling", () => build(address)))}>
          Compile and download .vmfb
        </button>
      </div>
    </details>
  );
}
