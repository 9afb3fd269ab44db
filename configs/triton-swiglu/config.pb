# A Triton vector kernel on an Ascend NPU, against PyTorch's operators:  tuner search triton-swiglu
name: "triton-swiglu"
device_kind: "npu"

parameters { name: "BLOCK" powers_of_two { min: 1024 max: 1048576 } }
parameters { name: "SUB_BLOCK" powers_of_two { min: 512 max: 65536 } }
parameters { name: "multibuffer" bools: [true, false] }

derived { name: "programs" expression: "ceil_div(n, BLOCK)" }
constraints: "SUB_BLOCK <= BLOCK"
# The compiler reuses buffers and adds its own, so only a float32 tile that cannot fit is ruled out.
constraints: "SUB_BLOCK * 4 <= hw.ub_bytes"
constraints: "programs <= 65535"

# Rounds over the cores, by one program's elements, steps and start.
estimate {
  expression: "ceil_div(programs, hw.vector_cores) * (BLOCK + step * BLOCK / SUB_BLOCK + start)"
  constants: "step=1000 start=2000"
}

# What swiglu.py holds, and the compiler's default on Atlas A2 and A3.
baseline: "BLOCK=1024 SUB_BLOCK=1024 multibuffer=true"
baseline_as_is: true

cases { values: "n=29360128 dtype=fp16" }

edits {
  file: "swiglu.py"
  pattern: "^TILES = .*$"
  replacement: 'TILES = {"BLOCK": ${BLOCK}, "SUB_BLOCK": ${SUB_BLOCK}}'
}

toolchain { command: 'python3 "$TUNER_HARNESS/tuner_harness" versions --device npu' }
# A long-lived worker runs the steps below, so that PyTorch and the device start only once.
worker { command: 'python3 "$TUNER_HARNESS/tuner_harness" worker tune_swiglu.py' }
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

budget { trials: 40 }
