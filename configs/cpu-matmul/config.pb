# A packed fp32 matmul on one CPU core, against OpenBLAS:  tuner search config.pb
name: "matmul"
device_kind: "cpu"

# The cache tile. A tile_k x tile_n piece of B is read from L2 once for each strip of A.
parameters { name: "tile_m" powers_of_two { min: 32 max: 256 } }
parameters { name: "tile_n" powers_of_two { min: 64 max: 512 } }
parameters { name: "tile_k" powers_of_two { min: 64 max: 512 } }
# The part of C that is summed in registers: rows, by vectors of 4, 8 or 16 floats.
parameters { name: "register_rows" ints: [2, 4, 6, 8, 12] }
parameters { name: "register_vectors" range { min: 1 max: 4 } }
# The loops along k. 8,2,1 takes eight steps at a time while it can, then two, then one.
parameters { name: "unroll" unroll_list { factors: [8, 4, 2] max_length: 3 } }
# Which operands are copied into contiguous panels.
parameters { name: "packing" strings: ["None", "OnlyB", "Both"] }
# Cache tiles are visited in bands of this many rows (direction 0) or columns (direction 1).
parameters { name: "swizzle_offset" ints: [1, 2, 4] }
parameters { name: "swizzle_direction" ints: [0, 1] }

derived { name: "sums" expression: "register_rows * register_vectors" }
# No spills: the sums, a row of B and one element of A all stay in registers.
constraints: "sums + register_vectors + 1 <= hw.vector_registers"
# Two multiply-add units, each four cycles deep, wait on fewer independent sums than this.
constraints: "sums >= 8"
constraints: "tile_k * tile_n * 4 <= hw.l2_bytes"

# What kernel/matmul.h holds; it says why.
baseline: "tile_m=64 tile_n=64 tile_k=64 register_rows=8 register_vectors=1 unroll=4,1 "
          "packing=Both swizzle_offset=1 swizzle_direction=0"
baseline_as_is: true

cases { values: "m=1024 n=1024 k=1024" }

edits {
  file: "kernel/matmul.h"
  pattern: "using CacheTile = [^;]*;"
  replacement: "using CacheTile = GemmShape<${tile_m}, ${tile_n}, ${tile_k}>;"
}
edits {
  file: "kernel/matmul.h"
  pattern: "using RegisterTile = [^;]*;"
  replacement: "using RegisterTile = RegisterShape<${register_rows}, ${register_vectors}>;"
}
edits {
  file: "kernel/matmul.h"
  pattern: "using Unroll = [^;]*;"
  replacement: "using Unroll = UnrollList<${unroll}>;"
}
edits {
  file: "kernel/matmul.h"
  pattern: "using Swizzle = [^;]*;"
  replacement: "using Swizzle = BlockSwizzle<${swizzle_offset}, ${swizzle_direction}>;"
}
edits {
  file: "kernel/matmul.h"
  pattern: "Packing kPacking = [^;]*;"
  replacement: "Packing kPacking = Packing::k${packing};"
}

toolchain { command: "${CXX:-g++} --version" }
build { command: "bash build.sh driver" timeout_seconds: 120 }
check {
  command: "./driver check $m $n $k"
  pass_pattern: "Compare success"
  fail_pattern: "Compare failed"
  timeout_seconds: 120
}
measure { command: "./driver time $m $n $k" timeout_seconds: 60 }
reference { command: "bash build.sh reference && ./reference time $m $n $k" timeout_seconds: 120 }

budget { trials: 100 }
