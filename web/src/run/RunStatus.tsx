import "./run.css";
import { listed } from "@refinery/runner";
import { type ReactNode, useState } from "react";
import { isBridge } from "../store/engines.ts";
import { attempt, useStore } from "../store/store.ts";
import { download } from "../ui/download.ts";
import { formatBytes, formatDuration, formatNumber } from "../ui/format.ts";
import { Popover } from "../ui/Popover.tsx";
import { occupy, setLive, type Task } from "./control.ts";
import { useSlowRun } from "./RunButton.tsx";
import { type Output, useRun } from "./state.ts";

const WARM_RUNS = 10;

/** What only the bridge can tell. */
function DeviceTools({ output }: { output: Output }): ReactNode {
  const [timed, setTimed] = useState<{ output: Output; times: number[] }>();
  const time = async ({ call }: Task) => {
    const times = await call("run", "time", WARM_RUNS);
    setTimed({ output, times: times.toSorted((a, b) => a - b) });
  };
  const save = async ({ call }: Task) => {
    const { name, bytes } = await call("run", "artifact");
    download(name, bytes);
  };
  const times = timed?.output === output ? timed.times : undefined;
  return (
    <>
      <div className="row">
        <button onClick={() => attempt(occupy("Timing", time))}>Time {WARM_RUNS} warm runs</button>
        <button onClick={() => attempt(occupy("Compiling", save))}>
          Download the compiled form
        </button>
      </div>
      <p role="status">
        {times &&
          `Median ${formatDuration(times[times.length >> 1])}, fastest ${formatDuration(times[0])}, slowest ${formatDuration(times[times.length - 1])}`}
      </p>
    </>
  );
}

function Details({ output }: { output: Output }): ReactNode {
  const engine = useStore((state) => state.engine);
  const stale = useRun((state) => state.stale);
  const { insight } = output;
  const bytes = (count: number | null | undefined) =>
    typeof count === "number" && formatBytes(count);
  const rows = {
    Engine: output.engine,
    "Generated inputs": listed(output.generated),
    "Device memory": !stale && isBridge(engine) && formatBytes(engine.memoryBytes),
    Compile: formatDuration(output.compileMs),
    Transfer: insight && formatDuration(output.transferMs),
    Run: formatDuration(output.runMs),
    "Peak memory": bytes(output.peakBytes),
    Arguments: bytes(insight?.argumentBytes),
    Results: bytes(insight?.resultBytes),
    Temporaries: bytes(insight?.temporaryBytes),
    "FLOPs, loops once": typeof insight?.flops === "number" && formatNumber(insight.flops, 3),
    "Bytes accessed": bytes(insight?.bytesAccessed),
  };
  return (
    <>
      <h2>The last run</h2>
      <dl className="form">
        {Object.entries(rows).flatMap(([name, text]) =>
          text ? [<dt key={name}>{name}</dt>, <dd key={`${name} value`}>{text}</dd>] : [],
        )}
      </dl>
      {insight && !stale && <DeviceTools output={output} />}
    </>
  );
}

export function RunStatus(): ReactNode {
  const { activity, output, progress, stale, live } = useRun();
  const slow = useSlowRun();
  const sizes = Object.entries(output?.sizes ?? {}).map(([name, size]) => `${name} = ${size}`);
  return (
    <footer className="row run-status">
      {slow && <progress aria-label="Progress" value={progress?.fraction} />}
      {slow && (
        <span>{progress?.stage ?? (activity.kind === "task" ? activity.label : "Running")}…</span>
      )}
      {output && (
        <Popover
          label="The last run"
          trigger={
            <button className="quiet" title="Details of the last run" data-stale={stale}>
              <span className="clip">
                {[
                  output.engine,
                  ...sizes,
                  formatDuration(output.runMs),
                  ...(output.generated.length > 0 ? ["generated inputs"] : []),
                ].join(" · ")}
              </span>
            </button>
          }
        >
          <Details output={output} />
        </Popover>
      )}
      <span className="spacer" />
      <label className="row" title="Run again whenever a size, an input or the source changes">
        <input type="checkbox" checked={live} onChange={({ target }) => setLive(target.checked)} />
        Live
      </label>
    </footer>
  );
}
