import "./engine.css";
import { ENGINES, LOCAL_ENGINES } from "@refinery/runner/engines";
import type { RuntimeName } from "@refinery/runtime-bridge/client";
import { ChevronDown } from "lucide-react";
import { type ReactNode, useId } from "react";
import { IreeOptions, withIreeOptions } from "../iree/IreeOptions.tsx";
import { type BridgeChoice, type EngineChoice, engineLabel, isBridge } from "../store/engines.ts";
import { useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { formatBytes } from "../ui/format.ts";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { type BridgeState, connectTo, installRuntime, startRuntime, useBridge } from "./bridge.ts";
import { deviceChoices, runtimeLabel } from "./choices.ts";
import { Kernels } from "./Kernels.tsx";

const keyOf = (choice: EngineChoice) => `${choice.name} ${isBridge(choice) ? choice.device : ""}`;
const choose = (engine: EngineChoice) => useStore.setState({ engine: withIreeOptions(engine) });

function Option({ choice, detail }: { choice: EngineChoice; detail: string }): ReactNode {
  const checked = useStore((state) => keyOf(state.engine) === keyOf(choice));
  const sizing = useStore((state) => state.sizing);
  const { value: refusal } = useAnswer(
    () => analyst.call("engine", "refusal", choice),
    [sizing, JSON.stringify(choice)],
  );
  const id = useId();
  return (
    <label className="engine-option">
      <input
        type="radio"
        name="engine"
        aria-labelledby={`${id}name`}
        aria-describedby={`${id}detail`}
        checked={checked}
        onChange={() => choose(choice)}
      />
      <span id={`${id}name`}>{engineLabel(choice)}</span>
      <small id={`${id}detail`} className={refusal ? "warning" : "muted"}>
        {refusal ? `Cannot run this model. ${refusal}` : detail}
      </small>
    </label>
  );
}

/** Several devices together, which split one dimension between them. */
function SplitOption({ choice }: { choice: BridgeChoice }): ReactNode {
  const names = useStore((state) => state.summary?.dimensions)?.map(({ name }) => name) ?? [];
  const engine = useStore((state) => state.engine);
  const current = isBridge(engine) && keyOf(engine) === keyOf(choice) ? engine.shard : undefined;
  const shard = current ?? names.at(0);
  if (shard === undefined) return null;
  return (
    <>
      <Option choice={{ ...choice, shard }} detail={`Splits ${shard} evenly over the devices.`} />
      {current !== undefined && (
        <div className="row engine-split">
          Split
          <Select
            label="Dimension to split"
            value={current}
            options={[...new Set([...names, current])]}
            onChange={(name) => choose({ ...choice, shard: name })}
          />
        </div>
      )}
    </>
  );
}

function Runtime({ name, bridge }: { name: RuntimeName; bridge: BridgeState }): ReactNode {
  const state = bridge.runtimes[name];
  const label = runtimeLabel(name);
  const installed = bridge.status?.installed[name];
  if (state?.kind === "ready") {
    const { devices, version, warnings } = state.info;
    return (
      <>
        {deviceChoices(bridge, name, devices).map((choice) =>
          choice.device.includes(",") ? (
            <SplitOption key={choice.device} choice={choice} />
          ) : (
            <Option
              key={choice.device}
              choice={choice}
              detail={[
                devices.find(({ id }) => id === choice.device)?.name,
                formatBytes(choice.memoryBytes),
                version,
              ].join(" · ")}
            />
          ),
        )}
        {warnings.map((warning) => (
          <p key={warning} className="warning">
            {warning}
          </p>
        ))}
      </>
    );
  }
  if (state?.kind === "starting") return <p className="muted">Starting {label}…</p>;
  if (state?.kind === "installing") {
    return (
      <div className="engine-step" role="status">
        <progress aria-label={`Installing ${label}`} value={state.progress.fraction} />
        <p className="muted clip">{state.progress.stage}</p>
      </div>
    );
  }
  return (
    <div className="engine-step">
      {state && <p className="error">{state.message}</p>}
      {!installed && !state && (
        <p className="muted">
          {label} is not installed. It goes into a private folder in your cache.
        </p>
      )}
      <button onClick={() => void (installed ? startRuntime(name) : installRuntime(name))}>
        {installed ? `Start ${label}` : `Install ${label}`}
      </button>
    </div>
  );
}

function Choices(): ReactNode {
  const bridge = useBridge();
  const { address, status, fault } = bridge;
  return (
    <div className="engines" role="radiogroup" aria-label="Engine">
      <h2>In this tab</h2>
      {LOCAL_ENGINES.map((name) => (
        <Option key={name} choice={{ name }} detail={ENGINES[name].detail} />
      ))}
      <h2>Through the bridge</h2>
      {fault && <p className="warning">{fault} The page keeps trying.</p>}
      {address && !status && !fault && <p className="muted">Connecting…</p>}
      {(Object.keys(status?.installed ?? {}) as RuntimeName[]).map((name) => (
        <Runtime key={name} name={name} bridge={bridge} />
      ))}
      {address && status?.installed.iree && <IreeOptions address={address} />}
      {!address && (
        <p className="muted">
          To use your GPU, run <code>refinery serve --allow-origin {location.origin}</code> and
          paste the link that it prints.
        </p>
      )}
      {(!address || fault) && (
        <Field
          label="The bridge's link"
          placeholder="http://127.0.0.1:8642/#token=…"
          value=""
          onCommit={connectTo}
        />
      )}
    </div>
  );
}

function BridgeLight(): ReactNode {
  const { address, fault, status, runtimes } = useBridge();
  if (!address || !(status || fault)) return null;
  const device = runtimes.xla?.kind === "ready" ? runtimes.xla.info.devices[0] : undefined;
  const name = device && device.platform !== "cpu" ? device.name : "Bridge";
  return (
    <span className="bridge-light" role="status" data-lost={fault !== undefined} title={fault}>
      {fault ? "Reconnecting…" : name}
    </span>
  );
}

export function EnginePicker(): ReactNode {
  const label = useStore((state) => engineLabel(state.engine));
  return (
    <div className="row engine-picker">
      <BridgeLight />
      <Popover
        label="Engine"
        trigger={
          <button>
            <span className="muted">Engine</span> <span className="clip">{label}</span>
            <ChevronDown className="muted" aria-hidden />
          </button>
        }
      >
        <Choices />
        <Kernels />
      </Popover>
    </div>
  );
}
