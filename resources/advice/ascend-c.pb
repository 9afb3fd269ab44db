# The Ascend C checklist. The N rules are about correctness and portability, and promise no speed.
# The other gains are our own estimates, and serve to rank the findings.

rules {
  id: "A1.1"
  checklist: ASCEND_C
  limits: "core_counts=20,24,28,32,40,48,56,64"
  gain: "30"
  parameters: ["block_dim"]
  title {
    en: "blockDim is not the core count"
    zh: "blockDim 不等于核数" }
  advice {
    en: "Launch a block for each vector core, or for each cube core in a cube or mix kernel."
    zh: "Vector 算子按 Vector 核数启动，Cube 和融合算子按 Cube 核数启动。" }
}
rules {
  id: "A1.2"
  checklist: ASCEND_C
  gain: "10"
  patch: "l2_slices"
  title {
    en: "Input and output together exceed L2"
    zh: "输入与输出之和超过 L2" }
  advice {
    en: "Let all cores finish one slice that fits L2 before they start the next."
    zh: "按 L2 大小切片，所有核处理完一片再处理下一片。" }
}
rules {
  id: "A1.3"
  checklist: ASCEND_C
  limits: "even=0.1"
  each: CORE_KIND
  applies: "format == 'msprof_op'"
  when: "False"
  clear_when: "core.time_spread < even"
  evidence {
    en: "${core.name} differ in time by ${100 * core.time_spread}%."
    zh: "${core.name}之间的耗时相差 ${100 * core.time_spread}%。" }
  gain: "5"
  patch: "rotate_tail"
  title {
    en: "The same cores always get the tail"
    zh: "尾块总是落在相同的核上" }
  advice {
    en: "Rotate the tail blocks among the cores from pass to pass."
    zh: "在各轮之间轮换处理尾块的核。" }
}
rules {
  id: "A2.1"
  pipe: "mte2"
  checklist: ASCEND_C
  limits: "least_kb=16"
  gain: "20"
  parameters: ["tile_length", "*tile*"]
  title {
    en: "A loop copies less than ${least_kb} KB at a time"
    zh: "循环中单次搬运不足 ${least_kb} KB" }
  advice {
    en: "Use longer tiles, so that each copy moves more."
    zh: "增大 tile，使每次搬运的数据更多。" }
}
rules {
  id: "A2.2"
  pipe: "mte2"
  checklist: ASCEND_C
  limits: "alignment=512"
  gain: "12"
  parameters: ["tile_length", "*tile*"]
  title {
    en: "A global address is not aligned to ${alignment} bytes"
    zh: "GM 地址未按 ${alignment} 字节对齐" }
  advice {
    en: "Make the tiles and each core's share multiples of ${alignment} bytes."
    zh: "让 tile 和每个核的数据量都是 ${alignment} 字节的整数倍。" }
}
rules {
  id: "A2.3"
  pipe: "mte2"
  checklist: ASCEND_C
  gain: "15"
  patch: "strided_copy"
  title {
    en: "A loop copies row by row"
    zh: "循环中逐行搬运" }
  advice {
    en: "Make it one strided copy, with DataCopyParams."
    zh: "用 DataCopyParams 改为一次带间隔的搬运。" }
}
rules {
  id: "A3.1"
  pipe: "scalar"
  checklist: ASCEND_C
  gain: "4"
  patch: "pipe_outside"
  title {
    en: "TPipe is a member of the kernel class"
    zh: "TPipe 是算子类的成员" }
  advice {
    en: "Create it in the entry function, and hand the class a pointer."
    zh: "在核函数入口创建，再把指针传给算子类。" }
}
rules {
  id: "A3.2"
  checklist: ASCEND_C
  gain: "15"
  patch: "bound_queue"
  title {
    en: "A kernel that only copies has separate queues for input and output"
    zh: "纯搬运算子的输入输出使用了两个队列" }
  advice {
    en: "Use one TQueBind, which spares the copy inside UB."
    zh: "改用一个 TQueBind，省去 UB 内的拷贝。" }
}
rules {
  id: "A3.3"
  pipe: "scalar"
  checklist: ASCEND_C
  gain: "4"
  patch: "counter_mode"
  title {
    en: "The masks of the main part and the tail are computed by hand"
    zh: "手工计算主块和尾块的 mask" }
  advice {
    en: "Switch to counter mode with SetMaskCount, and give the number of elements."
    zh: "用 SetMaskCount 切换到 Counter 模式，直接给出元素个数。" }
}
rules {
  id: "A3.4"
  checklist: ASCEND_C
  gain: "12"
  patch: "atomic_matmul"
  title {
    en: "A matmul's result is added to a matrix in global memory afterwards"
    zh: "matmul 的结果随后才与 GM 上的矩阵相加" }
  advice {
    en: "Pass enAtomic=1, so that it is added as it is written."
    zh: "传入 enAtomic=1，在写出时完成累加。" }
}
rules {
  id: "A3.5"
  pipe: "vec"
  checklist: ASCEND_C
  gain: "4"
  patch: "two_step_reduce"
  title {
    en: "The same reduce instruction is applied again and again"
    zh: "重复使用同一种规约指令" }
  advice {
    en: "Use BlockReduceSum first, and WholeReduceSum on its result."
    zh: "先用 BlockReduceSum，再对其结果用 WholeReduceSum。" }
}
rules {
  id: "A4.1"
  checklist: ASCEND_C
  gain: "25"
  patch: "stay_in_ub"
  title {
    en: "An intermediate vector result goes through global memory"
    zh: "向量计算的中间结果经过了 GM" }
  advice {
    en: "Keep it in UB until the last step is done."
    zh: "让它留在 UB 中，直到最后一步完成。" }
}
rules {
  id: "A4.2"
  checklist: ASCEND_C
  gain: "20"
  patch: "accumulate_in_l0c"
  title {
    en: "Partial products are summed outside L0C"
    zh: "部分乘积在 L0C 之外累加" }
  advice {
    en: "Let Mmad accumulate in CO1, with cmatrixInitVal false after the first step."
    zh: "让 Mmad 在 CO1 中累加：第一次之后把 cmatrixInitVal 设为 false。" }
}
rules {
  id: "A4.3"
  pipe: "mte2"
  checklist: ASCEND_C
  gain: "15"
  patch: "resident_matrix"
  title {
    en: "Both matrices are loaded into L1 again and again"
    zh: "两个矩阵都被反复搬入 L1" }
  advice {
    en: "Keep the smaller one in L1, and stream only the larger."
    zh: "让较小的矩阵常驻 L1，只分块搬运较大的。" }
}
rules {
  id: "A4.4"
  pipe: "vec"
  checklist: ASCEND_C
  gain: "8"
  patch: "bias_in_mmad"
  title {
    en: "A matmul's bias is added in UB"
    zh: "matmul 的 bias 在 UB 中相加" }
  advice {
    en: "Put it in the BT buffer, or call SetBias, so that Mmad adds it."
    zh: "放入 BT Buffer 或调用 SetBias，由 Mmad 一并完成。" }
}
rules {
  id: "A4.5"
  pipe: "vec"
  checklist: ASCEND_C
  gain: "8"
  patch: "quantise_in_fixpipe"
  title {
    en: "A matmul's result is quantised in UB"
    zh: "matmul 的结果在 UB 中量化" }
  advice {
    en: "Put the scales in the FP buffer, so that Fixpipe applies them on the way out."
    zh: "把量化参数放入 FP Buffer，由 Fixpipe 在搬出时完成。" }
}
rules {
  id: "A5.1"
  checklist: ASCEND_C
  gain: "20"
  patch: "three_stages"
  title {
    en: "Copying in, computing and copying out are not stages of a pipeline"
    zh: "搬入、计算、搬出没有组成流水" }
  advice {
    en: "Split the work into those three stages, joined by TQue."
    zh: "拆成这三个阶段，用 TQue 衔接。" }
}
rules {
  id: "A5.2"
  checklist: ASCEND_C
  gain: "25"
  parameters: ["buffer_num", "*buffer*"]
  title {
    en: "A queue that a loop uses has one buffer"
    zh: "循环中使用的队列只有一块缓冲" }
  advice {
    en: "Give it two in InitBuffer, so that copying overlaps computing."
    zh: "在 InitBuffer 中设为 2，使搬运与计算重叠。" }
}
rules {
  id: "A5.3"
  checklist: ASCEND_C
  gain: "10"
  patch: "asynchronous_iterate"
  title {
    en: "A mix kernel waits for each Iterate"
    zh: "融合算子同步等待每次 Iterate" }
  advice {
    en: "Call Iterate<false> or IterateAll<false>, so that the cube and vector cores work side by side."
    zh: "改用 Iterate<false> 或 IterateAll<false>，让 Cube 核与 Vector 核并行。" }
}
rules {
  id: "A6.1"
  pipe: "scalar"
  checklist: ASCEND_C
  gain: "30"
  patch: "vector_instructions"
  title {
    en: "A loop sets one element at a time"
    zh: "循环中逐个元素写入" }
  advice {
    en: "Use vector instructions, such as Duplicate, Compare, Select or Gather."
    zh: "改用向量指令，如 Duplicate、Compare、Select 或 Gather。" }
}
rules {
  id: "N1"
  checklist: ASCEND_C
  gain: "0"
  patch: "maths_in_fp32"
  title {
    en: "Complex maths runs on FP16 or BF16"
    zh: "直接对 FP16 或 BF16 做复杂数学运算" }
  advice {
    en: "Cast to FP32 first, and back afterwards."
    zh: "先转换为 FP32，算完再转回。" }
}
rules {
  id: "N2"
  checklist: ASCEND_C
  gain: "0"
  patch: "named_arguments"
  title {
    en: "EXEC_KERNEL_CMD is given a temporary"
    zh: "向 EXEC_KERNEL_CMD 传入了临时值" }
  advice {
    en: "Put the value in a named variable first."
    zh: "先把该值存入具名变量。" }
}
rules {
  id: "N3"
  checklist: ASCEND_C
  gain: "0"
  patch: "copy_with_padding"
  title {
    en: "DataCopy moves data between global memory and UB"
    zh: "在 GM 与 UB 之间使用了 DataCopy" }
  advice {
    en: "Use DataCopyPad, which also handles lengths that are not whole 32-byte blocks."
    zh: "改用 DataCopyPad，它也能处理未按 32 字节对齐的长度。" }
}
rules {
  id: "N4"
  checklist: ASCEND_C
  gain: "0"
  patch: "reduce_a_copy"
  title {
    en: "The source of a ReduceSum or ReduceMax is read afterwards"
    zh: "ReduceSum 或 ReduceMax 的源操作数之后又被读取" }
  advice {
    en: "Reduce a copy, since the reduction may overwrite its source."
    zh: "对副本做规约，因为规约可能改写源操作数。" }
}
rules {
  id: "N5"
  checklist: ASCEND_C
  pattern: "\\bstd\\s*::\\s*(min|max|f?abs|sqrt|exp)f?\\s*[(<]"
  # It may be the library's, through `using`.
  doubt: "[^\\w:.>](min|max|f?abs|sqrt|exp)f?\\s*\\("
  gain: "0"
  patch: "no_std_maths"
  title {
    en: "A kernel calls the C++ library's maths"
    zh: "核函数调用了 C++ 标准库的数学函数" }
  advice {
    en: "Use Ascend C's own operations, or a plain conditional for scalars."
    zh: "改用 Ascend C 自己的接口；标量可用条件表达式。" }
}
rules {
  id: "N6"
  checklist: ASCEND_C
  limits: "most=255"
  gain: "0"
  patch: "split_repeats"
  title {
    en: "A repeatTime exceeds ${most}"
    zh: "repeatTime 超过 ${most}" }
  advice {
    en: "Split the call, since the count has eight bits."
    zh: "拆成多次调用，因为该参数只有 8 位。" }
}
rules {
  id: "N7"
  checklist: ASCEND_C
  limits: "core_counts=20,24,40,48"
  gain: "0"
  patch: "ask_platform"
  title {
    en: "A core count or the size of UB is a literal"
    zh: "核数或 UB 大小写成了字面量" }
  advice {
    en: "Ask the platform, with GetCoreNumAiv, GetCoreNumAic or GetCoreMemSize."
    zh: "通过 GetCoreNumAiv、GetCoreNumAic 或 GetCoreMemSize 向平台查询。" }
}
