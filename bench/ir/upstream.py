"""Times jaxlib's parser and upstream's refinement on the module in a file. Prints milliseconds."""

import json
import sys
import time
from pathlib import Path

from jax.extend.mlir import refine_polymorphic_shapes
from jax.interpreters import mlir
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

PIPELINE = "builtin.module(stablehlo-refine-arguments{types='tensor<64x8xf32>,tensor<8x8xf32>'})"


def measure(text: str) -> dict[str, float]:
    with mlir.make_ir_context():
        start = time.perf_counter()
        module = ir.Module.parse(text)
        parsed = time.perf_counter()
        passmanager.PassManager.parse(PIPELINE).run(module.operation)
        bytecode = mlir.module_to_bytecode(module)
        written = time.perf_counter()
        refine_polymorphic_shapes(
            bytecode, enable_shape_assertions=True, validate_static_shapes=True, enable_shardy=False
        )
        return {"parse": 1e3 * (parsed - start), "refine": 1e3 * (time.perf_counter() - written)}


if __name__ == "__main__":
    stablehlo.register_stablehlo_passes()
    source = Path(sys.argv[1]).read_text()
    print(json.dumps([measure(source) for _ in range(int(sys.argv[2]))]))
