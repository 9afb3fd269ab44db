# Written by `tuner init pypto`.
# The runtime options, timed by whole calls, since the swimlane leaves out what they change.
# Tiles, loops and merging are in config.pb.
name: "pypto-runtime"
device_kind: "npu"
source { exclude: ["config.pb", "runtime.pb"] }

# mlp.py:12: runtime_options for mlp
parameters { name: "stitch_function_max_num" ints: [16, 32, 64, 128, 256, 512, 1024] }
parameters { name: "device_sched_mode" ints: [0, 1, 2, 3] }

# The baseline: the values that your code has now. Every candidate must beat it.
baseline: "stitch_function_max_num=128 device_sched_mode=0"
baseline_as_is: true

cases { values: "rows=2048 width=1024 hidden=4096" }

# The edits go from the end of a file to its start, so each pattern sees your original text.
edits {
  file: "mlp.py"  # line 12
  pattern: "(runtime_options=\\{)"
  replacement: "\\1\"stitch_function_max_num\": ${stitch_function_max_num}, \"device_sched_mode\": ${device_sched_mode}, "
  spelling: PYTHON
}

# Without CANN in the runner's environment every command is a host fault. To load it here:
# setup: "source /usr/local/Ascend/cann/set_env.sh"
# PyPTO's passes give their reasons only in the log.
variables { key: "ASCEND_SLOG_PRINT_TO_STDOUT" value: "1" }
toolchain { command: 'python3 "$TUNER_HARNESS/tuner_pypto.py" --versions' }

# tuner_pypto.py chooses the trial's NPU, and refuses the simulator.
# One process checks and then times, so that the kernel is compiled once.
check { pass_pattern: "^harness: check passed" }
measure {
  command: 'python3 "$TUNER_HARNESS/tuner_pypto.py" -m tuner_harness measure '
           "tune.py --check --timer wall"
}

# PyPTO compiles in the first call. It prints these errors when it rejects a tile.
outcome_patterns {
  pattern: "must be aligned to 16 elements|must be 32-byte aligned|Invalid L1/L0 relation|"
           "need to 32Byte align|is not matched the output shape size|when using GM accumulated|"
           "size \\[\\d+\\] exceeds .*size \\[\\d+\\]|Run pass (\\S+ )?failed"
  outcome: "build_failed"
}
outcome_patterns { pattern: "NPU is not available" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: host fault" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: compile failed" outcome: "build_failed" }
outcome_patterns { pattern: "^harness: (run failed|error)" outcome: "run_failed" }
outcome_patterns { pattern: "^harness: wrong result" outcome: "wrong_result" }

budget { trials: 30 }

# `tuner init --refresh` reads the lines below, to tell its own lines from yours.
# init kind: pypto
# init wrote: 94088c ce03ef 6d218a 20ee0d 73ba91
