# The same Triton matmul on a GPU, against cuBLAS:  tuner search triton-matmul-cuda
name: "triton-matmul-cuda"
device_kind: "gpu"
source_dir: "../triton-matmul"
source { exclude: "config.pb" }

parameters { name: "BLOCK_M" powers_of_two { min: 16 max: 256 } }
parameters { name: "BLOCK_N" powers_of_two { min: 32 max: 256 } }
parameters { name: "BLOCK_K" powers_of_two { min: 32 max: 256 } }
parameters { name: "GROUP_M" ints: [1, 2, 4, 8, 16] }
parameters { name: "num_warps" ints: [4, 8] }
parameters { name: "num_stages" range { min: 2 max: 8 } }

derived { name: "programs" expression: "ceil_div(m, BLOCK_M) * ceil_div(n, BLOCK_N)" }
constraints: "(BLOCK_M + BLOCK_N) * BLOCK_K * 2 * num_stages <= hw.shared_bytes"
# A thread has 255 registers, so 256 sums would spill.
constraints: "BLOCK_M * BLOCK_N <= 128 * 32 * num_warps"
# Hopper's fast matrix instructions take 64 rows.
constraints: "BLOCK_M >= 64 or m < 64"

# Rounds over the multiprocessors, by one tile's arithmetic and loads, and the waits for memory
# that a shallow pipeline leaves.
estimate {
  expression: "ceil_div(programs, hw.multiprocessors) * k * "
              "(BLOCK_M * BLOCK_N + load * (BLOCK_M + BLOCK_N)) * "
              "(1 + latency / (BLOCK_K * (num_stages - 1)))"
  constants: "load=64 latency=32"
}

# What matmul.py holds, and Triton's defaults.
baseline: "BLOCK_M=128 BLOCK_N=128 BLOCK_K=64 GROUP_M=4 num_warps=4 num_stages=3"
baseline_as_is: true

cases { values: "m=1024 n=4096 k=4096 dtype=fp16" }
cases { values: "m=256 n=4096 k=14336 dtype=fp16" }

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device cuda' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_matmul.py' }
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

budget { trials: 300 trials_without_gain: 48 }
