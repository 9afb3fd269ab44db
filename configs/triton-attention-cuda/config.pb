# Causal attention in Triton on a GPU, against PyTorch's own:  tuner search triton-attention-cuda
name: "triton-attention-cuda"
device_kind: "gpu"

parameters { name: "BLOCK_M" powers_of_two { min: 16 max: 256 } }
parameters { name: "BLOCK_N" powers_of_two { min: 16 max: 256 } }
parameters { name: "SPLIT" bools: [false, true] }
parameters { name: "LONG_FIRST" bools: [false, true] }
parameters { name: "num_warps" powers_of_two { min: 2 max: 16 } }
parameters { name: "num_stages" range { min: 1 max: 5 } }
# Fewer registers for each thread let more programs share a multiprocessor.
parameters { name: "maxnreg" ints: [128, 168, 255] }

constraints: "(BLOCK_M + 2 * BLOCK_N * num_stages) * dim * 2 <= hw.shared_bytes"
# The sums and the scores stay in registers, and a multiprocessor has 65536 of those.
constraints: "BLOCK_M * (dim + BLOCK_N) <= 32 * num_warps * maxnreg"
constraints: "32 * num_warps * maxnreg <= 65536"
constraints: "BLOCK_M >= 8 * num_warps"

# The work for each step of the loop, slowed by tiles that Hopper's fast matrix instructions cannot
# take, and by the waits for memory that a shallow pipeline leaves.
estimate {
  expression: "(1 + rows / BLOCK_M + columns / BLOCK_N) * (1 + latency / num_stages) * "
              "(1 + narrow * (BLOCK_M < 16 * num_warps or num_warps < 4))"
  constants: "rows=16 columns=16 latency=0.3 narrow=1"
}

# What attention.py holds, and Triton's defaults.
baseline: "BLOCK_M=64 BLOCK_N=64 SPLIT=true LONG_FIRST=true num_warps=4 num_stages=3 maxnreg=255"
baseline_as_is: true

cases { values: "batch=4 heads=16 length=2048 dim=128 dtype=fp16" }

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device cuda' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_attention.py' }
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
