# A Catlass matmul with Split-K, for A2 and A3. $CATLASS_HOME names a checkout of Catlass.
# `tuner init catlass` writes a similar study for your own operator.
name: "catlass-splitk"
source_dir: "../catlass"
device_kind: "npu"

cases { values: "m=128 n=512 k=16384" }

# The L1 tile is tile_m x tile_n x tile_k. The L0 tile must have the same M and N, and l0_k as K.
parameters { name: "tile_m" ints: [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512] }
parameters { name: "tile_n" ints: [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512] }
parameters { name: "tile_k" ints: [64, 128, 192, 256, 384, 512, 768, 1024] }
parameters { name: "l0_k" ints: [16, 32, 48, 64, 96, 128, 256] }
parameters { name: "swizzle_offset" ints: [1, 2, 3, 4, 5, 6, 8] }
parameters { name: "swizzle_direction" ints: [0, 1] }
parameters { name: "unit_flag" bools: [false, true] }

# The bytes of an element of A and of B.
derived { name: "a_bytes" expression: "2" }
derived { name: "b_bytes" expression: "2" }

# Catlass's static_asserts: tiles times stages fit each buffer, and sides are whole 32-byte blocks.
constraints: "tile_m * tile_k * a_bytes * 2 + tile_n * tile_k * b_bytes * 2 <= hw.l1_bytes"
constraints: "tile_m * l0_k * a_bytes * 2 <= hw.l0a_bytes"
constraints: "tile_n * l0_k * b_bytes * 2 <= hw.l0b_bytes"
constraints: "tile_m * tile_n * 4 * 1 <= hw.l0c_bytes"
constraints: "l0_k <= tile_k"
constraints: "tile_m * a_bytes % 32 == 0 and tile_n * b_bytes % 32 == 0"
constraints: "tile_k * min(a_bytes, b_bytes) % 32 == 0 and l0_k * min(a_bytes, b_bytes) % 32 == 0"

# The baseline: the values that your code has now. Every candidate must beat it.
baseline: "tile_m=128 tile_n=256 tile_k=256 l0_k=64 swizzle_offset=3 swizzle_direction=0 unit_flag=true"
baseline_as_is: true

# Cores take blocks in waves, and each step along K waits for the slower of loading and
# multiplying. Each row that is loaded costs `row_bytes` more, so short rows are slow.
# The search fits the constants to what it measures.
derived { name: "blocks" expression: "ceil_div(m, tile_m) * ceil_div(n, tile_n)" }
# Roughly the factor that the kernel picks when it runs.
derived { name: "splits" expression: "max(1, min(hw.cube_cores // blocks, ceil_div(k, 512), 16))" }
estimate {
  expression: "launch_us + ceil_div(blocks, hw.cube_cores) * ceil_div(k, tile_k * splits) * ("
              "max(min(k, tile_k) * min(m, tile_m) * min(n, tile_n) / products_per_us, "
              "(min(m, tile_m) * (min(k, tile_k) * a_bytes + row_bytes) "
              "+ min(k, tile_k) * (min(n, tile_n) * b_bytes + row_bytes)) / bytes_per_us) "
              "+ step_us * ceil_div(tile_k, l0_k))"
  constants: "launch_us=3 products_per_us=7000000 bytes_per_us=150000 row_bytes=256 step_us=0.02"
}

derived { name: "npu_arch" expression: "3510 if hw.arch == 'Ascend950' else 2201" }
build { command: "bash build.sh splitk.cpp $npu_arch" timeout_seconds: 1800 }
variables { key: "PROGRAM" value: "./matmul" }
# Computes the golden result without the device. If that fails, the first check computes it.
prepare {
  command: "test -e \"$TUNER_CACHE/prepared\" || { TUNER_PREPARING=1 $PROGRAM $m $n $k $TUNER_DEVICE; touch \"$TUNER_CACHE/prepared\"; }"
  timeout_seconds: 3600
}
check { command: "$PROGRAM $m $n $k $TUNER_DEVICE" pass_pattern: "Compare success" }
measure {
  command: "msprof op --output=\"$TUNER_OUTPUT\" --warm-up=10 $PROGRAM $m $n $k $TUNER_DEVICE"
  reader { format: "msprof_op" }
}
# CANN's own matmul on the same case, for the report.
reference {
  command: "bash \"$TUNER_HARNESS/../resources/vendor/matmul.sh\" $m $n $k half rr"
  reader { format: "msprof_op" }
}

# To load CANN before every command, start this line with `source .../set_env.sh;`.
setup: "test -d \"$ASCEND_HOME_PATH\" || { echo 'CANN is missing: source its set_env.sh, in /usr/local/Ascend/cann or /usr/local/Ascend/ascend-toolkit'; exit 1; }; test -d \"$CATLASS_HOME/include/catlass\" || { echo 'Catlass is missing: export CATLASS_HOME=<its checkout>'; false; }"
toolchain { command: "bisheng --version | grep version && { grep -s ^Version /usr/local/Ascend/driver/version.info; true; } && cd \"$CATLASS_HOME\" && find include -type f | LC_ALL=C sort | xargs cat | sha256sum" }

# Ascend's programs often exit with 0 on failure, so their text decides. The first match wins.
outcome_patterns { pattern: "ASCEND_HOME_PATH environment variable is not set" outcome: "host_fault" }
outcome_patterns { pattern: "exceeding the L(1|0[ABC]) space!|TileShape::[MNK] is not aligned" outcome: "build_failed" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(14|34|46)\\b|\\[(aicore|vector core) timeout\\]" outcome: "run_timeout" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(15|35)\\b|\\[vector core exception\\]|aicore error exception" outcome: "run_failed" }
outcome_patterns { pattern: "(aclError|ACL error): ?\\d|Not satisfy the constraints of|op cannot be implemented" outcome: "run_failed" }
outcome_patterns { pattern: "Compare failed" outcome: "wrong_result" }

edits {
  file: "splitk.cpp"
  pattern: "^(\\s*using L1TileShape = )Catlass::GemmShape<128, 256, 256>"
  replacement: "\\1Catlass::GemmShape<${tile_m}, ${tile_n}, ${tile_k}>"
}
edits {
  file: "splitk.cpp"
  pattern: "^(\\s*using L0TileShape = )Catlass::GemmShape<128, 256, 64>"
  replacement: "\\1Catlass::GemmShape<${tile_m}, ${tile_n}, ${l0_k}>"
}
edits {
  file: "splitk.cpp"
  pattern: "(IdentityBlockSwizzle<)[^<>]*>"
  replacement: "\\1${swizzle_offset}, ${swizzle_direction}>"
}
edits {
  file: "splitk.cpp"
  pattern: "^(\\s*using DispatchPolicy = )gemm::MmadAtlasA2Pingpong<true>"
  replacement: "\\1gemm::MmadAtlasA2Pingpong<${unit_flag}>"
}
# The output starts as NaN, so a part left unwritten fails.
edits {
  file: "driver.h"
  pattern: "\\baclrtMalloc(\\([^,;]*&\\s*output\\b)"
  replacement: "tuner_hooks::MallocPoisoned\\1"
  tuning_only: true
}
# Catlass's comparison lets NaN pass.
edits {
  file: "driver.h"
  pattern: "(\\bCatlass::golden::CompareData\\()c\\b"
  replacement: "\\1tuner_hooks::RejectNan(c)"
  tuning_only: true
}
# The golden result is slow to compute, and the same in every trial.
edits {
  file: "driver.h"
  pattern: "(Catlass::golden::ComputeMatmul)\\s*\\(([^;]*\\bexpected\\b)"
  replacement: "TUNER_CACHED(expected, \\1, \\2"
  tuning_only: true
}
# `prepare` launches nothing.
edits {
  file: "splitk.cpp"
  pattern: "^([ \\t]*)((?:RunAdapter)(?:\\.Run)?\\()"
  replacement: "\\1TUNER_UNLESS_PREPARING \\2"
  tuning_only: true
}
# Declares what the tuning-only edits use.
edits {
  file: "driver.h"
  pattern: "^#include \"helper\\.hpp\""
  replacement: "\\0\n#include \"tuner_hooks.h\""
  tuning_only: true
}
# Declares what the tuning-only edits use.
edits {
  file: "splitk.cpp"
  pattern: "^#include \"driver\\.h\""
  replacement: "\\0\n#include \"tuner_hooks.h\""
  tuning_only: true
}
