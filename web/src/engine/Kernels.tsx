import { X } from "lucide-react";
import type { ReactNode } from "react";
import { loadKernels } from "../kernels/load.ts";
import { useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { chooseFiles } from "../ui/choose.ts";
import { useBridge } from "./bridge.ts";

/** The custom kernels of this tab and of the bridge. */
export function Kernels(): ReactNode {
  const files = useStore((state) => state.kernels);
  const xla = useBridge((state) => state.runtimes.xla);
  const native = xla?.kind === "ready" ? xla.info.kernels : [];
  return (
    <section className="engines" aria-label="Custom kernels">
      <h2>Custom kernels</h2>
      {files.map((file) => (
        <div key={file.name} className="row">
          <p className="spacer">
            <code>{file.targets.join(", ")}</code>{" "}
            <span className="muted">from {file.name}, in this tab</span>
          </p>
          <IconButton
            icon={X}
            label={`Unload ${file.name}`}
            onClick={() => useStore.setState({ kernels: files.filter((other) => other !== file) })}
          />
        </div>
      ))}
      {native.map(({ target, platform, library, abi, strided }) => (
        <p key={`${target} ${platform}`}>
          <code>
            @{target}
            {strided && " (strided)"}
          </code>{" "}
          <span className="muted">
            from {library}, on the bridge ({abi}, {platform})
          </span>
        </p>
      ))}
      <div className="row">
        <button onClick={() => chooseFiles(loadKernels)}>Load a TypeScript kernel…</button>
        <small className="muted">It is code: load only what you trust.</small>
      </div>
    </section>
  );
}
