"""Two matmuls with a ReLU between them, in PyPTO: out = relu(x @ up) @ down."""

# PyPTO declares a tensor by a call, which is no type.
# mypy: disable-error-code="misc, valid-type"

import pypto

# The rows of x that one step of the loop takes.
ROW_BLOCK = 128


@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.NPU})
def mlp(
    x: pypto.Tensor([], pypto.DT_FP16),
    up: pypto.Tensor([], pypto.DT_FP16),
    down: pypto.Tensor([], pypto.DT_FP16),
    out: pypto.Tensor([], pypto.DT_FP16),
) -> None:
    # Each row of x is read once, so it may be better kept out of L2.
    x.set_cache_policy(pypto.CachePolicy.NONE_CACHEABLE, False)
    rows, width = x.shape[0], x.shape[1]
    steps = (rows + ROW_BLOCK - 1) // ROW_BLOCK
    for step in pypto.loop(steps, name="ROWS", idx_name="step", unroll_list=[4, 1]):
        top = step * ROW_BLOCK
        height = (rows - top).min(ROW_BLOCK)
        block = pypto.view(x, [ROW_BLOCK, width], [top, 0], valid_shape=[height, width])

        pypto.set_cube_tile_shapes([128, 128], [64, 256], [256, 256])
        hidden = pypto.matmul(block, up, pypto.DT_FP32)

        pypto.set_vec_tile_shapes(32, 256)
        active = pypto.cast(pypto.relu(hidden), pypto.DT_FP16)

        pypto.set_cube_tile_shapes([128, 128], [128, 512], [128, 128])
        pypto.assemble(pypto.matmul(active, down, pypto.DT_FP16), [top, 0], out)
