# The same Triton vector kernel on a GPU:  tuner search triton-swiglu-cuda
name: "triton-swiglu-cuda"
device_kind: "gpu"
source_dir: "../triton-swiglu"
source { exclude: "config.pb" }

parameters { name: "BLOCK" powers_of_two { min: 256 max: 16384 } }
parameters { name: "SUB_BLOCK" powers_of_two { min: 256 max: 16384 } }
parameters { name: "num_warps" powers_of_two { min: 1 max: 16 } }

derived { name: "per_thread" expression: "SUB_BLOCK / (32 * num_warps)" }
constraints: "SUB_BLOCK <= BLOCK"
# Every thread has work, and its two float32 inputs stay in registers.
constraints: "1 <= per_thread <= 64"

# Rounds over the multiprocessors, slowed by loads of under 16 bytes.
estimate {
  expression: "ceil_div(ceil_div(n, BLOCK), hw.multiprocessors) * (BLOCK + start) * "
              "(1 + narrow / min(per_thread, 8))"
  constants: "start=64 narrow=1"
}

# What swiglu.py holds, and Triton's default.
baseline: "BLOCK=1024 SUB_BLOCK=1024 num_warps=4"
baseline_as_is: true

cases { values: "n=29360128 dtype=fp16" }

edits {
  file: "swiglu.py"
  pattern: "^TILES = .*$"
  replacement: 'TILES = {"BLOCK": ${BLOCK}, "SUB_BLOCK": ${SUB_BLOCK}}'
}

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device cuda' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_swiglu.py' }
prepare {}
check {
  timeout_seconds: 30
  pass_pattern: "^harness: check passed"
  limits { metric: "mere" times_baseline: 2 at_least: 1e-4 }
}
measure { timeout_seconds: 30 }
reference {}

outcome_patterns { pattern: "out of resource: " outcome: "build_failed" }
outcome_patterns { pattern: "Failed to find C compiler" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: host fault" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: compile failed" outcome: "build_failed" }
outcome_patterns { pattern: "^harness: (run failed|error)" outcome: "run_failed" }
outcome_patterns { pattern: "^harness: wrong result" outcome: "wrong_result" }

budget { trials: 60 trials_without_gain: 20 }
