# A small PyTorch extension around an Ascend C kernel, for A2 and A3.
# `tuner init torch-extension` writes the like for your own.
name: "torch-extension"
device_kind: "npu"
cases_file: "leaky_relu_perf_cases.jsonl"
# Old builds are not copied, because setuptools could pack one instead of compiling.
source { exclude: ["build", "dist", "*.egg-info", "*.whl"] }

parameters { name: "block_dim" ints: [1, 2, 4, 8, 16, 20, 24, 32, 40, 48, 56, 64] }
parameters { name: "tile_length" ints: [128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768] }
parameters { name: "buffer_num" ints: [1, 2, 3, 4] }
constraints: "block_dim <= max(hw.vector_cores, 8)"  # More blocks than cores would only wait for a core.
constraints: "(tile_length * 4) % 32 == 0"  # Copies move whole blocks of 32 bytes.
constraints: "2 * (buffer_num) * (tile_length * 4) <= hw.ub_bytes"  # Every InitBuffer together fits the unified buffer.

# A rough formula for the time. More cores, larger tiles and a second buffer make it smaller.
# The search fits the constants to what it measures.
estimate {
  expression: "launch_us + (traffic_us * (1 + wait / buffer_num) + tiles_us / tile_length) / block_dim"
  constants: "launch_us=3 traffic_us=200 wait=0.5 tiles_us=200000"
}

# The baseline: the values that your code has now. Every candidate must beat it.
baseline: "block_dim=8 tile_length=1024 buffer_num=2"
baseline_as_is: true

# The wheel goes into the workspace's tuner-site, never into your Python. tuner_extension.py runs
# Python on $TUNER_DEVICE with MODULE taken from there, and fails if it comes from elsewhere.
variables { key: "MODULE" value: "leaky" }
build {
  command: "python3 -m pip install --no-index --no-deps --no-build-isolation --no-cache-dir --target tuner-site ."
  timeout_seconds: 3600
}
# torch_npu ends a hung operator after 547 s. A shorter timeout would leave the chip busy.
check { command: "python3 tuner_extension.py -m pytest -q -x ./tests/test_leaky_relu.py" timeout_seconds: 900 }
# The time of a step is that of all its kernels, with the cache warm.
measure {
  command: "python3 tuner_extension.py \"$TUNER_HARNESS/tuner_harness\" measure timed.py --timer profiler"
  timeout_seconds: 900
  reader { format: "op_statistic" kernels: "*" }
}
# The winner is compared with `reference` in timed.py, timed in the same way.
reference {
  command: "python3 tuner_extension.py \"$TUNER_HARNESS/tuner_harness\" reference timed.py --timer profiler"
  timeout_seconds: 900
  reader { format: "op_statistic" kernels: "*" }
}

# To load CANN before every command, start this line with `source .../set_env.sh;`.
setup: "test -d \"$ASCEND_HOME_PATH\" || { echo 'CANN is missing: source its set_env.sh, in /usr/local/Ascend/cann or /usr/local/Ascend/ascend-toolkit'; false; }"
toolchain { command: "bisheng --version | grep version && { grep -s ^Version /usr/local/Ascend/driver/version.info; true; } && python3 \"$TUNER_HARNESS/tuner_harness\" versions" }

# Ascend's programs often exit with 0 on failure, so their text decides. The first match wins.
outcome_patterns { pattern: "ASCEND_HOME_PATH environment variable is not set" outcome: "host_fault" }
outcome_patterns { pattern: "exceeding the L(1|0[ABC]) space!|TileShape::[MNK] is not aligned" outcome: "build_failed" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(14|34|46)\\b|\\[(aicore|vector core) timeout\\]" outcome: "run_timeout" }
outcome_patterns { pattern: "(?i)(error|code|ret)\\D{0,16}5070(15|35)\\b|\\[vector core exception\\]|aicore error exception" outcome: "run_failed" }
outcome_patterns { pattern: "(aclError|ACL error): ?\\d|Not satisfy the constraints of|op cannot be implemented" outcome: "run_failed" }
outcome_patterns { pattern: "Compare failed" outcome: "wrong_result" }
outcome_patterns { pattern: "^harness: host fault|No module named '?(pip|pytest|torch|torch_npu)\\b" outcome: "host_fault" }

edits {
  file: "csrc/leaky_relu.asc"
  pattern: "^(\\s*constexpr uint32_t BLOCK_DIM = )8\\b"
  replacement: "\\1${block_dim}"
}
edits {
  file: "csrc/leaky_relu.asc"
  pattern: "^(\\s*constexpr uint32_t TILE_LENGTH = )1024\\b"
  replacement: "\\1${tile_length}"
}
edits {
  file: "csrc/leaky_relu.asc"
  pattern: "^(\\s*constexpr int32_t BUFFER_NUM = )2\\b"
  replacement: "\\1${buffer_num}"
}
