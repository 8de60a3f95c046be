import type { ReactNode } from "react";
import { SaveTrace } from "../live/SaveTrace.tsx";
import { Wiring } from "../live/Wiring.tsx";
import { TensorView } from "../plots/TensorView.tsx";
import { RunStatus } from "../run/RunStatus.tsx";
import { Outcome } from "./Outcome.tsx";

export function Results(): ReactNode {
  return (
    <div className="pane">
      <Outcome View={TensorView} Wiring={Wiring} Save={SaveTrace} />
      <RunStatus />
    </div>
  );
}
