# A Triton matmul on an Ascend NPU, against torch.matmul:  tuner search triton-matmul
name: "triton-matmul"
device_kind: "npu"

# On Ascend a block need not be a power of two; the cube unit works in sixteens.
parameters { name: "BLOCK_M" ints: [16, 32, 64, 96, 128, 192, 256] }
parameters { name: "BLOCK_N" ints: [64, 96, 128, 192, 256] }
parameters { name: "BLOCK_K" powers_of_two { min: 64 max: 512 } }
parameters { name: "GROUP_M" ints: [1, 4, 16] }
# Double buffering. num_stages is another name for it here, so it is not tuned as well.
parameters { name: "multibuffer" bools: [true, false] }
# Lets the cube's results leave piece by piece.
parameters { name: "unit_flag" bools: [false, true] }

derived { name: "programs" expression: "ceil_div(m, BLOCK_M) * ceil_div(n, BLOCK_N)" }
# Only what cannot fit even once is ruled out. The compiler judges the rest.
constraints: "BLOCK_M * BLOCK_N * 4 <= hw.l0c_bytes"
constraints: "(BLOCK_M + BLOCK_N) * BLOCK_K * 2 <= hw.l1_bytes"
constraints: "programs <= 65535"

# Rounds over the cores, by one tile's arithmetic and loads.
estimate {
  expression: "ceil_div(programs, hw.cube_cores) * ceil_div(k, BLOCK_K) * "
              "(BLOCK_K * (BLOCK_M * BLOCK_N + load * (BLOCK_M + BLOCK_N)) + step)"
  constants: "load=64 step=200000"
}

# What matmul.py holds, and the compiler's defaults on Atlas A2 and A3.
baseline: "BLOCK_M=128 BLOCK_N=128 BLOCK_K=64 GROUP_M=4 multibuffer=true unit_flag=false"
baseline_as_is: true

cases { values: "m=1024 n=4096 k=4096 dtype=fp16" }
cases { values: "m=256 n=4096 k=14336 dtype=fp16" }

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device npu' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_matmul.py' }
prepare {}
check {
  pass_pattern: "^harness: check passed"
  limits { metric: "mere" times_baseline: 2 at_least: 1e-4 }
}
measure {}
reference {}

outcome_patterns { pattern: "ASCEND_HOME_PATH is not set" outcome: "host_fault" }
outcome_patterns { pattern: "overflow, requires \\d+ bits" outcome: "build_failed" }
outcome_patterns { pattern: "coreDim=\\d+ can't be greater" outcome: "run_failed" }
outcome_patterns { pattern: "^harness: host fault" outcome: "host_fault" }
outcome_patterns { pattern: "^harness: compile failed" outcome: "build_failed" }
outcome_patterns { pattern: "^harness: (run failed|error)" outcome: "run_failed" }
outcome_patterns { pattern: "^harness: wrong result" outcome: "wrong_result" }

budget { trials: 60 }
