# Written by `tuner init pypto`.
# Tiles, loops and merging, timed by the swimlane. That leaves out scheduling and stitching, so
# the runtime options are in runtime.pb.
name: "pypto"
device_kind: "npu"
source { exclude: ["config.pb", "runtime.pb"] }

# mlp.py:9: the block size ROW_BLOCK, now 128
parameters { name: "row_block" ints: [32, 64, 128, 256, 512] }

# mlp.py:28: cube1, the cube tile [128, 128], [64, 256], [256, 256]
parameters { name: "cube1_m0" ints: [16, 32, 64, 128, 256] }
parameters { name: "cube1_m1" ints: [16, 32, 64, 128, 256, 512] }
parameters { name: "cube1_k0" ints: [32, 64, 128, 256, 512] }
parameters { name: "cube1_k1" ints: [32, 64, 128, 256, 512, 1024] }
parameters { name: "cube1_n0" ints: [16, 32, 64, 128, 256] }
parameters { name: "cube1_n1" ints: [16, 32, 64, 128, 256, 512] }
parameters { name: "cube1_split_k" bools: [false, true] }
derived { name: "cube1_bytes" expression: "2" }  # of an operand's element
constraints: "cube1_m1 % cube1_m0 == 0"  # L1 holds whole L0 tiles
constraints: "cube1_k1 % cube1_k0 == 0"  # L1 holds whole L0 tiles
constraints: "cube1_n1 % cube1_n0 == 0"  # L1 holds whole L0 tiles
constraints: "cube1_k0 % 16 == 0 and cube1_k0 * cube1_bytes % 32 == 0"  # aligned
constraints: "cube1_n0 % 16 == 0 and cube1_n0 * cube1_bytes % 32 == 0"  # aligned
derived { name: "cube1_unit" expression: "max(16, 32 // cube1_bytes)" }  # tiles are padded to this
constraints: "round_up(cube1_m0, cube1_unit) * round_up(cube1_k0, cube1_unit) * cube1_bytes <= hw.l0a_bytes"
constraints: "round_up(cube1_n0, cube1_unit) * round_up(cube1_k0, cube1_unit) * cube1_bytes <= hw.l0b_bytes"
constraints: "round_up(cube1_m0, cube1_unit) * round_up(cube1_n0, cube1_unit) * 4 <= hw.l0c_bytes"
constraints: "(round_up(cube1_m1, cube1_unit) + round_up(cube1_n1, cube1_unit)) * round_up(cube1_k1, cube1_unit) * cube1_bytes <= hw.l1_bytes"

# mlp.py:34: cube2, the cube tile [128, 128], [128, 512], [128, 128]
parameters { name: "cube2_m0" ints: [16, 32, 64, 128, 256] }
parameters { name: "cube2_m1" ints: [16, 32, 64, 128, 256, 512] }
parameters { name: "cube2_k0" ints: [32, 64, 128, 256, 512] }
parameters { name: "cube2_k1" ints: [32, 64, 128, 256, 512, 1024] }
parameters { name: "cube2_n0" ints: [16, 32, 64, 128, 256] }
parameters { name: "cube2_n1" ints: [16, 32, 64, 128, 256, 512] }
derived { name: "cube2_bytes" expression: "2" }  # of an operand's element
constraints: "cube2_m1 % cube2_m0 == 0"  # L1 holds whole L0 tiles
constraints: "cube2_k1 % cube2_k0 == 0"  # L1 holds whole L0 tiles
constraints: "cube2_n1 % cube2_n0 == 0"  # L1 holds whole L0 tiles
constraints: "cube2_k0 % 16 == 0 and cube2_k0 * cube2_bytes % 32 == 0"  # aligned
constraints: "cube2_n0 % 16 == 0 and cube2_n0 * cube2_bytes % 32 == 0"  # aligned
derived { name: "cube2_unit" expression: "max(16, 32 // cube2_bytes)" }  # tiles are padded to this
constraints: "round_up(cube2_m0, cube2_unit) * round_up(cube2_k0, cube2_unit) * cube2_bytes <= hw.l0a_bytes"
constraints: "round_up(cube2_n0, cube2_unit) * round_up(cube2_k0, cube2_unit) * cube2_bytes <= hw.l0b_bytes"
constraints: "round_up(cube2_m0, cube2_unit) * round_up(cube2_n0, cube2_unit) * 4 <= hw.l0c_bytes"
constraints: "(round_up(cube2_m1, cube2_unit) + round_up(cube2_n1, cube2_unit)) * round_up(cube2_k1, cube2_unit) * cube2_bytes <= hw.l1_bytes"

# mlp.py:23: unroll1, the unroll_list [4, 1]
parameters { name: "unroll1" unroll_list { factors: [8, 4, 2] max_length: 3 } }

# mlp.py:12: pass_options for mlp
parameters { name: "cube_l1_reuse" strings: ["{}", "{-1: 1}", "{-1: 2}", "{-1: 4}", "{-1: 8}"] }
parameters { name: "cube_nbuffer" strings: ["{-1: 1}", "{-1: 2}", "{-1: 4}"] }
parameters { name: "vec_nbuffer" strings: ["{}", "{-1: 1}", "{-1: 2}", "{-1: 4}", "{-1: 8}"] }

# mlp.py:20: the cache policy NONE_CACHEABLE of x
parameters { name: "x_none_cacheable" bools: [false, true] }

# mlp.py:31: vec1, the vector tile 32, 256
parameters { name: "vec1_0" ints: [8, 16, 32, 64, 128] }
parameters { name: "vec1_1" ints: [64, 128, 256, 512, 1024] }
derived { name: "vec1_bytes" expression: "4" }  # of an element
constraints: "vec1_1 * vec1_bytes % 32 == 0"  # aligned
constraints: "2 * vec1_0 * vec1_1 * vec1_bytes <= hw.ub_bytes or vec1_0 * vec1_1 <= 8192"  # an input and an output

# The baseline: the values that your code has now. Every candidate must beat it.
baseline: "row_block=128 cube1_m0=128 cube1_m1=128 cube1_k0=64 cube1_k1=256 cube1_n0=256 "
          "cube1_n1=256 cube1_split_k=false cube2_m0=128 cube2_m1=128 cube2_k0=128 cube2_k1=512 "
          "cube2_n0=128 cube2_n1=128 unroll1=4,1 cube_l1_reuse='{}' cube_nbuffer='{-1: 1}' "
          "vec_nbuffer='{}' x_none_cacheable=false vec1_0=32 vec1_1=256"
baseline_as_is: true

cases { values: "rows=2048 width=1024 hidden=4096" }

# The edits go from the end of a file to its start, so each pattern sees your original text.
edits {
  file: "mlp.py"  # line 34
  pattern: "(def mlp\\((?:(?s:.*?)pypto\\.set_cube_tile_shapes\\(\\[){2})128, 128\\], \\[128, 512\\], \\[128, 128\\b"
  replacement: "\\1${cube2_m0}, ${cube2_m1}], [${cube2_k0}, ${cube2_k1}], [${cube2_n0}, ${cube2_n1}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 31
  pattern: "(pypto\\.set_vec_tile_shapes\\()32, 256\\b"
  replacement: "\\1${vec1_0}, ${vec1_1}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 28
  pattern: "(def mlp\\((?s:.*?)pypto\\.set_cube_tile_shapes\\(\\[)128, 128\\], \\[64, 256\\], \\[256, 256\\]"
  replacement: "\\1${cube1_m0}, ${cube1_m1}], [${cube1_k0}, ${cube1_k1}], [${cube1_n0}, ${cube1_n1}], enable_split_k=${cube1_split_k}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 23
  pattern: "(unroll_list=)\\[4, 1\\]"
  replacement: "\\1${unroll1}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 20
  pattern: "(x\\.set_cache_policy\\(pypto\\.CachePolicy\\.NONE_CACHEABLE, )False\\b"
  replacement: "\\1${x_none_cacheable}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 12
  pattern: "(pypto\\.frontend\\.jit\\(runtime_options=\\{\"run_mode\": pypto\\.RunMode\\.NPU\\})"
  replacement: "\\1, pass_options={\"cube_l1_reuse_setting\": ${cube_l1_reuse}, \"cube_nbuffer_setting\": ${cube_nbuffer}, \"vec_nbuffer_setting\": ${vec_nbuffer}}"
  spelling: PYTHON
}
edits {
  file: "mlp.py"  # line 9
  pattern: "(ROW_BLOCK = )128\\b"
  replacement: "\\1${row_block}"
  spelling: PYTHON
}

# Without CANN in the runner's environment every command is a host fault. To load it here:
# setup: "source /usr/local/Ascend/cann/set_env.sh"
# PyPTO's passes give their reasons only in the log.
variables { key: "ASCEND_SLOG_PRINT_TO_STDOUT" value: "1" }
toolchain { command: 'python3 "$TUNER_HARNESS/tuner_pypto.py" --versions' }

# tuner_pypto.py chooses the trial's NPU, and refuses the simulator.
check {
  command: "python3 \"$TUNER_HARNESS/tuner_pypto.py\" -m tuner_harness check tune.py"
  pass_pattern: "^harness: check passed"
}
# Each call overwrites the swimlane, so the time is from the third call, which is warm.
measure {
  command: 'python3 "$TUNER_HARNESS/tuner_pypto.py" --swimlane -m tuner_harness measure '
           "tune.py --timer none --calls 3"
  reader { format: "swimlane" }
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

budget { trials: 100 }

# `tuner init --refresh` reads the lines below, to tell its own lines from yours.
# init kind: pypto
# init wrote: 70d93e 8ba9d5 eb1b59 f686f7 150833 b0b03e a4dc53 188a1b de1981 0ab91b 86f8eb acbf3a
# init wrote: a0f406 dfa4e1 28dc90 ddeb36 903d9a 023984 689b11 ef7ccc 052ec2 d2d326 32f2af 8ab186
# init wrote: 318635 4abf8f 0df573 7687db f3508b 22fa3e 31b32b ed9e15 4a3d39 02ff67 9e3ea4 47afae
# init wrote: 5ce01b 2441e6 7e8ab6 50d992 d0a142 28ceb9 44788c e7287a dfa288 56f927 c50ced 1ca8f1
# init wrote: 069b50 0a2256 ea8211 f9bea1 7bbcdd 36cad8 8b0686 6c986d 20170e 8901f8 77bd86 783780
# init wrote: b1ea38 3330bf cf8973 3e0098 8b966d 07fb20 fd506b 4e7155 915fe0 fb83b5 6fd3cd 607454
# init wrote: 207992 cff022 4e550f 664bf9 7ab945 127631 3eeb45
