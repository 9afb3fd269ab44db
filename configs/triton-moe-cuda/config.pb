# One expert layer in Triton on a GPU, for 18 numbers of tokens:  tuner search triton-moe-cuda
name: "triton-moe-cuda"
device_kind: "gpu"

parameters { name: "BLOCK_M" powers_of_two { min: 16 max: 256 } }
parameters { name: "BLOCK_N" powers_of_two { min: 32 max: 256 } }
parameters { name: "BLOCK_K" powers_of_two { min: 64 max: 256 } }
parameters { name: "num_warps" ints: [4, 8] }
parameters { name: "num_stages" range { min: 2 max: 5 } }
# An ordinary argument of the kernel, so one build serves all of its values.
parameters { name: "GROUP_M" ints: [1, 16, 32, 64] run_time: true }

constraints: "n % BLOCK_N == 0 and k % BLOCK_K == 0"
# A thread has 255 registers, which limits the sums that it can hold.
constraints: "BLOCK_M * BLOCK_N <= 8192 * num_warps"
# The least shared memory that Triton takes. Some tiles take one stage more, and then fail to build.
constraints: "(BLOCK_M + BLOCK_N) * BLOCK_K * 2 * (num_stages - 1) <= hw.shared_bytes"

# What moe.py holds, and Triton's defaults.
baseline: "BLOCK_M=64 BLOCK_N=64 BLOCK_K=64 num_warps=4 num_stages=3 GROUP_M=16"
baseline_as_is: true

cases { values: "tokens=1 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=2 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=4 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=8 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=16 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=24 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=32 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=48 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=64 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=96 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=128 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=256 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=512 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=1024 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=1536 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=2048 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=3072 experts=128 top=8 n=768 k=2048 dtype=fp16" }
cases { values: "tokens=4096 experts=128 top=8 n=768 k=2048 dtype=fp16" }

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device cuda' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_moe.py' }
prepare {}
check {
  timeout_seconds: 30
  pass_pattern: "^harness: check passed"
  limits { metric: "mere" times_baseline: 2 at_least: 1e-4 }
}
measure { timeout_seconds: 30 }

outcome_patterns { pattern: "out of resource: " outcome: "build_failed" }
outcome_patterns { pattern: "Failed to find C compiler" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: host fault" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: compile failed" outcome: "build_failed" }
outcome_patterns { pattern: "^harness: (run failed|error)" outcome: "run_failed" }
outcome_patterns { pattern: "^harness: wrong result" outcome: "wrong_result" }

# One budget for all cases: 20 trials for each, on average.
budget { total_trials: 360 }
