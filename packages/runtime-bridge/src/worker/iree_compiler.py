"""IREE's compiler, with the flags for each platform."""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence

from channel import Json
from iree.compiler.tools.binaries import find_tool

FLAGS = [
    "--iree-input-type=stablehlo",
    # By default f64 becomes f32, with no word of it.
    "--iree-input-demote-f64-to-f32=false",
    "--iree-vm-target-truncate-unsupported-floats=false",
    # It would run parts of the module while compiling, with a maths library that has no f64.
    "--iree-opt-const-eval=false",
    "--mlir-print-op-on-diagnostic=false",
]
ARCHITECTURE_FLAGS = {
    "cpu": "--iree-llvmcpu-target-cpu",
    "cuda": "--iree-cuda-target",
    "hip": "--iree-rocm-target",
    "vulkan": "--iree-vulkan-target",
}
CPU_FLAGS = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
# IREE's embedded maths library lacks most f64 functions, so they come from the system's.
SYSTEM_MATHS = "--iree-llvmcpu-link-embedded=false"
LINKERS = {
    "darwin": "Install one with `xcode-select --install`",
    "win32": "Install Visual Studio's C++ tools and LLVM's lld-link, and start Refinery from a "
    "Developer Command Prompt",
}
LINK_FAILURE = re.compile(r"failed to link|linker|undefined symbol", re.IGNORECASE)
PIPELINE_OPTIONS = re.compile(rb"(?<=#iree_gpu\.pipeline_options<)((?:[^<>]|<\w+>)*)")


def compile_module(text: bytes, platform: str, options: Json) -> bytes:
    flags = [*FLAGS, *target_flags(platform, options.get("architecture"))]
    if platform == "cpu":
        return compile_for_cpu(text, flags)
    pipeline = options.get("pipeline")
    if not pipeline:
        return run_compiler(text, flags)
    if "use_igemm_convolution" in pipeline:
        # This one decides a convolution's whole configuration, so it has to be known before.
        chosen = spelled(pipeline["use_igemm_convolution"])
        flags.append(f"--iree-codegen-llvmgpu-use-igemm={chosen}")
    # The options have no flags of their own: IREE attaches them to each kernel as it configures it.
    configured = run_compiler(text, [*flags, "--compile-to=executable-configurations"])
    text = PIPELINE_OPTIONS.sub(lambda old: overridden(old[1].decode(), pipeline), configured)
    return run_compiler(text, [*flags, "--compile-from=executable-configurations"])


def overridden(fields: str, pipeline: Json) -> bytes:
    merged = dict(re.findall(r"(\w+) = ([^,]+)", fields))
    merged |= {k: spelled(v) for k, v in pipeline.items() if k != "use_igemm_convolution"}
    return ", ".join(f"{name} = {value}" for name, value in merged.items()).encode()


def spelled(value: bool | int | str) -> str:
    return f"<{value}>" if isinstance(value, str) else str(value).lower()


def target_flags(platform: str, architecture: str | None) -> list[str]:
    if platform == "cpu":
        return [*CPU_FLAGS, f"{ARCHITECTURE_FLAGS['cpu']}={architecture or 'host'}"]
    flags = [f"--iree-hal-target-device={platform}"]
    if platform == "metal":
        # The driver compiles the source as it loads, so that Xcode is not needed.
        return [*flags, "--iree-metal-compile-to-metallib=false"]
    return [*flags, f"{ARCHITECTURE_FLAGS[platform]}={architecture}"] if architecture else flags


def compile_for_cpu(text: bytes, flags: Sequence[str]) -> bytes:
    advice = LINKERS.get(sys.platform)
    if not advice:
        # IREE's own linker spares the user a toolchain. The flag's value goes to a shell.
        linker = f"--iree-llvmcpu-system-linker-path={shlex.quote(find_tool('iree-lld'))}"
        return run_compiler(text, [*flags, SYSTEM_MATHS, f"{linker} -flavor gnu"])
    # Here IREE's own linker makes only the embedded kind of library, which most modules can be.
    for maths in ([], [SYSTEM_MATHS]):
        try:
            return run_compiler(text, [*flags, *maths])
        except RuntimeError as error:
            if not LINK_FAILURE.search(str(error)):
                raise
    raise RuntimeError(
        "For f64 functions such as sin, IREE needs the system's linker, and found none that "
        f"works. {advice}."
    )


def run_compiler(text: bytes, flags: Sequence[str]) -> bytes:
    done = subprocess.run([find_tool("iree-compile"), "-", *flags], input=text, capture_output=True)
    if done.returncode == 0:
        return done.stdout
    log = done.stderr.decode(errors="replace")
    errors = [line for line in log.splitlines() if re.search(r"\berror: |LLVM ERROR", line)]
    if not errors and done.returncode < 0:
        raise RuntimeError(f"IREE's compiler crashed with signal {-done.returncode}")
    raise RuntimeError(errors[0] if errors else log)
