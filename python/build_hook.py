"""Puts the built command and page into the wheel."""

import os
import shutil
import subprocess
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The tests set this, since they build once and others are reading dist/.
        if not os.environ.get("REFINERY_BUILT"):
            node = shutil.which("node")
            if node is None:
                raise RuntimeError(
                    "Building hlo-refinery needs Node 20.19 or newer, with npm. Install it from"
                    " https://nodejs.org, or with `conda install -c conda-forge nodejs`."
                )
            for script in "install", "build":
                subprocess.run([node, f"scripts/{script}.mjs"], cwd=self.root, check=True)
        included = {
            f"dist/{part}": f"hlo_refinery/dist/{part}" for part in ("cli", "worker", "web")
        }
        # It tells Node that the scripts are modules.
        included["python/package.json"] = "hlo_refinery/dist/package.json"
        build_data["force_include"] |= included
