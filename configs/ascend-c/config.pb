# A small vector kernel; `tuner search ascend-c --trials 3` checks a new host.
# `tuner init ascend-c` writes a similar study for your own operator.
name: "ascend-c"
device_kind: "npu"

# Commands get each value of a case, such as $n, as an environment variable.
cases { values: "n=1048576" }

parameters { name: "block_dim" ints: [1, 2, 4, 8, 16, 20, 24, 32, 40, 48, 56, 64] }
parameters { name: "tile_length" ints: [128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768] }
parameters { name: "buffer_num" ints: [1, 2, 3, 4] }
constraints: "block_dim <= max(hw.vector_cores, 8)"  # More blocks than cores would only wait for a core.
constraints: "(tile_length * 4) % 32 == 0"  # Copies move whole blocks of 32 bytes.
constraints: "3 * (buffer_num) * (tile_length * 4) <= hw.ub_bytes"  # Every InitBuffer together fits the unified buffer.

# A rough formula for the time. More cores, larger tiles and a second buffer make it smaller.
# The search fits the constants to what it measures.
estimate {
  expression: "launch_us + (traffic_us * (1 + wait / buffer_num) + tiles_us / tile_length) / block_dim"
  constants: "launch_us=3 traffic_us=200 wait=0.5 tiles_us=200000"
}

# The baseline: the values that your code has now. Every candidate must beat it.
baseline: "block_dim=8 tile_length=1024 buffer_num=2"
baseline_as_is: true

derived { name: "npu_arch" expression: "3510 if hw.arch == 'Ascend950' else 2201" }
build { command: "bisheng ./add_relu.asc -o program --npu-arch=dav-$npu_arch" timeout_seconds: 1800 }
variables { key: "PROGRAM" value: "./program" }
check {
  command: "$PROGRAM"
  pass_pattern: "Compare success"
}
# Times the program's first kernel; --kernel-name=PREFIX picks another.
measure {
  command: "msprof op --output=\"$TUNER_OUTPUT\" --warm-up=10 $PROGRAM"
  reader { format: "msprof_op" }
}

# To load CANN before every command, start this line with `source .../set_env.sh;`.
setup: "test -d \"$ASCEND_HOME_PATH\" || { echo 'CANN is missing: source its set_env.sh, in /usr/local/Ascend/cann or /usr/local/Ascend/ascend-toolkit'; false; }"
toolchain { command: "bisheng --version | grep version && { grep -s ^Version /usr/local/Ascend/driver/version.info; true; }" }

# Ascend's programs often exit with 0 on failure, so their text decides. The first match wins.
outcome_patterns { pattern: "ASCEND_HOME_PATH environment variable is not set" outcome: "host_fault" }
outcome_patterns { pattern: "exceeding the L(1|0[ABC]) space!|TileShape::[MNK] is not aligned" outcome: "build_failed" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(14|34|46)\\b|\\[(aicore|vector core) timeout\\]" outcome: "run_timeout" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(15|35)\\b|\\[vector core exception\\]|aicore error exception" outcome: "run_failed" }
outcome_patterns { pattern: "(aclError|ACL error): ?\\d|Not satisfy the constraints of|op cannot be implemented" outcome: "run_failed" }
outcome_patterns { pattern: "Compare failed" outcome: "wrong_result" }

edits {
  file: "add_relu.asc"
  pattern: "^(\\s*constexpr uint32_t BLOCK_DIM = )8\\b"
  replacement: "\\1${block_dim}"
}
edits {
  file: "add_relu.asc"
  pattern: "^(\\s*constexpr uint32_t TILE_LENGTH = )1024\\b"
  replacement: "\\1${tile_length}"
}
edits {
  file: "add_relu.asc"
  pattern: "^(\\s*constexpr int32_t BUFFER_NUM = )2\\b"
  replacement: "\\1${buffer_num}"
}
