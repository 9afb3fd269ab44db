"""What PyPTO refuses on Atlas A2 and A3, in its words."""

import math

CAPACITIES = {"L0A": 65536, "L0B": 65536, "L0C": 131072, "L1": 524288, "UB": 196608}


def _require(holds, text):
    if not holds:
        raise RuntimeError(f"ErrCode: F0000C! {text}")


def _allocate(buffer, size):
    if size > CAPACITIES[buffer]:
        print(
            f"[ERROR] Alloc tensor [7] size [{size}] exceeds {buffer} size [{CAPACITIES[buffer]}]!"
        )
        raise RuntimeError("Run pass failed.")


def check_cube(m, k, n, split_k, size, wide_result):
    _require(
        k[0] % 16 == n[0] % 16 == 0, f"kL0({k[0]}) and nL0({n[0]}) must be aligned to 16 elements"
    )
    for inner, outer in (m, k, n):
        _require(outer % inner == 0, f"Invalid L1/L0 relation: L0={inner}, L1={outer}")
    _require(
        wide_result or not split_k,
        "Output data type only support FP32 and INT32 when using GM accumulated",
    )
    m, k, n = ([math.ceil(extent / 16) * 16 for extent in axis] for axis in (m, k, n))
    _allocate("L0A", m[0] * k[0] * size)
    _allocate("L0B", n[0] * k[0] * size)
    _allocate("L0C", m[0] * n[0] * 4)
    _allocate("L1", (m[1] + n[1]) * k[1] * size)


def check_vector(tile, rank, size):
    _require(
        len(tile) >= rank,
        f"Tile shape size {len(tile)} is not matched the output shape size {rank}.",
    )
    _allocate("UB", 2 * math.prod(tile) * size)
