"""Print the GPU kernels' PTX for an A100 and an H100. It needs no GPU, but a process without Triton's interpreter."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ricl_core.linear.engines.gpu_engine import CHUNK, WARPS, launch_options
from ricl_core.linear.engines.gpu_kernels import adam_step, task_gradients

TYPES = {
    **dict.fromkeys(("bands", "scratch", "gradients"), "*fp32"),
    **dict.fromkeys(("radii", "weights", "losses", "rates", "moments", "path", "history"), "*fp64"),
    **dict.fromkeys(("owners", "bounds"), "*i64"),
    **dict.fromkeys(("tasks", "depth", "update"), "i32"),
}

builds = [(task_gradients, {"SIZE": size}, launch_options(size)) for size in WARPS]
for kernel, constants, options in [*builds, (adam_step, {"CHUNK": CHUNK}, {})]:
    signature = {name: "constexpr" if name in constants else TYPES[name] for name in kernel.arg_names}
    for architecture in (80, 90):
        target = GPUTarget("cuda", architecture, 32)
        print(triton.compile(ASTSource(kernel, signature, constants), target, options).asm["ptx"])
