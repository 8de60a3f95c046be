// To add a command, add a `MenuItem`. A whole menu goes in Header.tsx.
import type { ReactNode } from "react";
import { downloadPython } from "../code/download.ts";
import { loadArrays, loadWeights } from "../open/arrays.ts";
import { openFiles, openText } from "../open/open.ts";
import { downloadResults } from "../results/download.ts";
import { refusalOf, useRun } from "../run/state.ts";
import {
  downloadOnnx,
  downloadRefined,
  downloadSource,
  downloadWeights,
} from "../shapes/download.ts";
import { save } from "../share/buttons.tsx";
import { useStore } from "../store/store.ts";
import { chooseFiles, readClipboard } from "../ui/choose.ts";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu.tsx";

export function OpenMenu(): ReactNode {
  const elided = useStore((state) => state.summary?.elided.length ?? 0);
  return (
    <Menu label="Open">
      <MenuItem
        detail="Text, bytecode, jax.export, zip or bundle"
        run={() => chooseFiles(openFiles)}
      >
        Model…
      </MenuItem>
      <MenuItem
        detail="A module, a table or a link. Or press Ctrl+V"
        run={async () => openText(await readClipboard())}
      >
        From the clipboard
      </MenuItem>
      <MenuSeparator />
      <MenuItem
        detail="npy, npz, safetensors, HDF5, JSON or CSV"
        run={() => chooseFiles(loadArrays)}
      >
        Inputs…
      </MenuItem>
      <MenuItem
        detail={
          elided > 0 ? "For constants that the export left out" : "To replace the model's own"
        }
        run={() => chooseFiles(loadWeights)}
      >
        Weights…
      </MenuItem>
    </Menu>
  );
}

export function DownloadMenu(): ReactNode {
  const refusal = useRun(refusalOf);
  return (
    <Menu label="Download">
      <MenuItem detail="With its placeholders (.mlir)" run={downloadSource}>
        Source
      </MenuItem>
      <MenuItem detail="Static, at the current sizes (.mlir)" run={downloadRefined}>
        Refined module
      </MenuItem>
      <MenuItem detail="JAX source that runs at any size (.py)" run={downloadPython}>
        Python
      </MenuItem>
      <MenuItem detail="With its placeholders as dynamic axes (.onnx)" run={downloadOnnx}>
        ONNX
      </MenuItem>
      <MenuItem detail="The model's constants (.npz)" run={downloadWeights}>
        Weights
      </MenuItem>
      <MenuSeparator />
      <MenuItem detail="Every argument (.npz)" run={() => downloadResults("inputs")}>
        Inputs
      </MenuItem>
      <MenuItem
        detail={refusal ?? "Every result (.npz)"}
        disabled={refusal !== undefined}
        run={() => downloadResults("results")}
      >
        Results
      </MenuItem>
      <MenuSeparator />
      <MenuItem
        detail="The model with its inputs, notes and results (.refinery)"
        run={() => save("downloadBundle")}
      >
        Bundle
      </MenuItem>
      <MenuItem
        detail="The presentation, to run from disk (.html)"
        run={() => save("downloadPage")}
      >
        Offline page
      </MenuItem>
      <MenuItem
        detail="The refined module, with Python and Julia to run it (.zip)"
        run={() => save("downloadScripts")}
      >
        Scripts
      </MenuItem>
    </Menu>
  );
}
