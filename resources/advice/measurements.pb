# Bottlenecks that profiles and stored searches show. The thresholds are rules of thumb of Ascend's
# profiling guides. The gains are our own estimates, and serve to rank the findings.

# A kind of core is not judged if its busiest core works less than idle_weight of the other kind's.
# Nor if its pipes all work less than that while a pipe of the other kind works over busy_share.
limits: "idle_weight=0.1 busy_share=0.5"

rules {
  id: "load-bound"
  lines: "\\b(DataCopy(Pad)?\\(\\s*\\w+\\s*,|tl\\.load\\(|using L1TileShape\\b)"
  each: CORE_KIND
  applies: "msprof"
  limits: "most=0.5"
  when: "core.mte2_ratio > most"
  gain: "100 * core.weight * max(core.mte2_ratio - core.second_ratio, 0.05)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["tile_m", "tile_n", "tile_k", "tile_length", "block_[mnk]", "*sub_block*", "*swizzle*", "group_*", "*buffer*", "policy", "shuffle_k"]
  title { en: "${core.name} are bound by loading" zh: "${core.name}受数据搬入限制" }
  evidence {
    en: "MTE2 is busy for ${100 * core.mte2_ratio}% of their time; the limit is ${100 * most}%."
    zh: "MTE2 占其耗时的 ${100 * core.mte2_ratio}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Load less, in larger pieces: use larger tiles, keep what is reused on the core, align rows to 512 bytes, and overlap loads with computing by double buffering."
    zh: "减少搬入量并加大单次搬运：增大 tile，让复用的数据常驻核内，按 512 字节对齐，并用双缓冲让搬运与计算重叠。" }
}
rules {
  id: "cube-bound"
  lines: "\\b(Mmad|Iterate(All)?|tl\\.dot)\\(|using L0TileShape\\b"
  each: CORE_KIND
  applies: "msprof and core.kind == 'cube'"
  when: "core.cube_ratio > 0 and core.cube_ratio >= core.largest_ratio"
  gain: "50 * core.weight * max(core.cube_ratio - core.second_ratio, 0.05)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["l0_k", "unit_flag", "tile_[mn]", "block_[mn]"]
  title { en: "The kernel is cube bound" zh: "算子受 Cube 计算限制" }
  evidence {
    en: "The cube unit is busy for ${100 * core.cube_ratio}% of the cube cores' time, and the busiest pipe for ${100 * core.largest_ratio}%."
    zh: "Cube 单元占 Cube 核耗时的 ${100 * core.cube_ratio}%，最忙的流水占 ${100 * core.largest_ratio}%。" }
  advice {
    en: "Multiply less: choose tiles that waste no padding, fill L0, and use a narrower type if the precision allows."
    zh: "减少乘加量：选择没有补齐浪费的 tile，填满 L0，精度允许时改用更窄的数据类型。" }
}
rules {
  id: "vector-bound"
  lines: "\\b(Adds?|Sub|Muls?|Div|Exp|Ln|Sqrt|Relu|Cast|Select|Reduce\\w+|tl\\.(exp|log|sigmoid|sum|max|where))\\("
  each: CORE_KIND
  applies: "msprof and core.kind == 'vector'"
  limits: "most=0.5"
  when: "core.vec_ratio > most and core.vec_ratio >= core.largest_ratio"
  gain: "50 * core.weight * max(core.vec_ratio - core.second_ratio, 0.05)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["tile_length", "*sub_block*", "block", "block_size"]
  patch: "fewer_vector_steps"
  title { en: "The kernel is vector bound" zh: "算子受 Vector 计算限制" }
  evidence {
    en: "The vector unit is busy for ${100 * core.vec_ratio}% of the vector cores' time, and the busiest pipe for ${100 * core.largest_ratio}%; the limit is ${100 * most}%."
    zh: "Vector 单元占 Vector 核耗时的 ${100 * core.vec_ratio}%，最忙的流水占 ${100 * core.largest_ratio}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Issue fewer vector instructions: fuse steps, drop needless casts, and give each instruction a longer run of data."
    zh: "减少向量指令：融合计算步骤，去掉多余的 Cast，让每条指令处理更长的数据。" }
}
rules {
  id: "scalar-bound"
  lines: "\\b[GS]etValue\\("
  each: CORE_KIND
  applies: "msprof"
  limits: "most=0.3"
  when: "core.scalar_ratio > most"
  gain: "100 * core.weight * (core.scalar_ratio - most)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["tile_length", "tile_k", "block_k", "*sub_block*", "*unroll*"]
  patch: "less_scalar_work"
  title { en: "${core.name} are scalar bound" zh: "${core.name}受标量计算限制" }
  evidence {
    en: "The scalar unit is busy for ${100 * core.scalar_ratio}% of their time; the limit is ${100 * most}%."
    zh: "Scalar 单元占其耗时的 ${100 * core.scalar_ratio}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Run fewer, larger iterations, compute addresses outside the loops, and turn work on single elements into vector instructions."
    zh: "减少循环次数并加大每次的工作量，把地址计算移到循环外，把逐元素操作改为向量指令。" }
}
rules {
  id: "fixpipe"
  lines: "\\b(Fixpipe|GetTensorC)\\b"
  each: CORE_KIND
  applies: "msprof and core.kind == 'cube'"
  limits: "most=0.15"
  when: "core.fixpipe_ratio > most"
  gain: "100 * core.weight * (core.fixpipe_ratio - most)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["unit_flag", "tile_n", "block_n", "*split_k"]
  title { en: "Writing out the cube's results is slow" zh: "Cube 结果搬出耗时过多" }
  evidence {
    en: "Fixpipe is busy for ${100 * core.fixpipe_ratio}% of the cube cores' time; the limit is ${100 * most}%."
    zh: "Fixpipe 占 Cube 核耗时的 ${100 * core.fixpipe_ratio}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Finish each sum in L0C before writing it, align the output's rows to 512 bytes, and overlap writing with multiplying by the unit flag."
    zh: "在 L0C 中累加完再搬出，输出按 512 字节对齐，并用 unit flag 让搬出与矩阵乘重叠。" }
}
rules {
  id: "icache-misses"
  each: CORE_KIND
  applies: "msprof"
  limits: "most=0.15"
  when: "core.icache_miss_rate > most"
  gain: "30 * core.weight * core.icache_miss_rate"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["unroll", "*unroll*"]
  title { en: "${core.name} miss the instruction cache" zh: "${core.name}指令缓存缺失率高" }
  evidence {
    en: "${100 * core.icache_miss_rate}% of the fetches miss; the limit is ${100 * most}%."
    zh: "缺失率为 ${100 * core.icache_miss_rate}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Make the hot loop's code smaller: unroll less, and move rare branches out of it."
    zh: "缩小热点循环的代码：减少展开，把少见的分支移到循环外。" }
}
rules {
  id: "bank-conflicts"
  lines: "\\b(Adds?|Sub|Muls?|Div|Exp|Ln|Sqrt|Relu|Cast|Select|Reduce\\w+|tl\\.(exp|log|sigmoid|sum|max|where))\\("
  each: CORE_KIND
  applies: "msprof and core.kind == 'vector'"
  limits: "most=0.15"
  when: "core.vec_total_cflt_ratio > most"
  gain: "70 * core.weight * core.vec_total_cflt_ratio"
  measure: "msprof op --aic-metrics=ResourceConflictRatio ./app"
  patch: "pad_ub_buffers"
  title { en: "Vector instructions conflict in UB" zh: "向量指令存在 UB 冲突" }
  evidence {
    en: "Conflicts stall ${100 * core.vec_total_cflt_ratio}% of the cycles; the limit is ${100 * most}%."
    zh: "冲突占 ${100 * core.vec_total_cflt_ratio}% 的周期，阈值为 ${100 * most}%。" }
  advice {
    en: "Pad the buffers or change the strides, so that the operands of one instruction lie in different banks."
    zh: "给缓冲区加填充或调整步长，使同一条指令的操作数落在不同的 bank。" }
}
rules {
  id: "l2-misses"
  lines: "\\b(DataCopy(Pad)?\\(\\s*\\w+\\s*,|tl\\.load\\(|using L1TileShape\\b)"
  each: CORE_KIND
  applies: "msprof"
  limits: "least=50"
  when: "core.total_hit_rate_percent < least"
  gain: "0.4 * core.weight * (100 - core.total_hit_rate_percent)"
  measure: "msprof op --aic-metrics=L2Cache ./app"
  parameters: ["swizzle_offset", "swizzle_direction", "group_*", "*cacheable", "device_sched_mode"]
  title { en: "${core.name} miss L2" zh: "${core.name}的 L2 命中率低" }
  evidence {
    en: "${core.total_hit_rate_percent}% of their accesses hit; the least is ${least}%."
    zh: "命中率为 ${core.total_hit_rate_percent}%，下限为 ${least}%。" }
  advice {
    en: "Order the blocks so that cores use the same data at the same time, and keep data that is read once out of L2."
    zh: "调整分块顺序，让各核同时使用同一份数据；只读一次的数据不要进入 L2。" }
}
# A path that is seldom used has a low rate too, and costs nothing: hence `busy`.
rules {
  id: "low-bandwidth"
  lines: "\\b(DataCopy(Pad)?\\(\\s*\\w+\\s*,|tl\\.load\\(|using L1TileShape\\b)"
  each: CORE_KIND
  applies: "msprof"
  limits: "least=30 busy=0.3"
  when: "core.load_bw_usage_rate_percent < least and core.mte2_ratio > busy"
  gain: "core.weight * core.mte2_ratio * (least - core.load_bw_usage_rate_percent)"
  measure: "msprof op --aic-metrics=PipeUtilization,Memory ./app"
  parameters: ["tile_length", "tile_k", "block_k", "*sub_block*"]
  title { en: "${core.name} load far below the bandwidth" zh: "${core.name}的搬入带宽利用率低" }
  evidence {
    en: "Loads from global memory use ${core.load_bw_usage_rate_percent}% of their path; the least is ${least}%."
    zh: "从 GM 搬入的带宽利用率为 ${core.load_bw_usage_rate_percent}%，下限为 ${least}%。" }
  advice {
    en: "Copy 16 KB or more at a time, from contiguous addresses that are aligned to 512 bytes."
    zh: "每次搬运不少于 16 KB，地址连续并按 512 字节对齐。" }
}
rules {
  id: "unbalanced"
  lines: "\\b(GetBlockIdx|tl\\.program_id)\\(|BlockSwizzle<"
  each: CORE_KIND
  applies: "msprof or format == 'msprof_simulator'"
  limits: "most=0.3"
  when: "core.time_spread > most"
  gain: "100 * core.weight * (core.time_spread / 2 if format == 'msprof_simulator' else 1 - core.time_us / core.time_max_us)"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["block_dim", "tile_m", "tile_n", "block", "block_[mn]", "block_size", "*swizzle*"]
  title { en: "${core.name} are unbalanced" zh: "${core.name}负载不均衡" }
  evidence {
    en: "They work from ${core.time_min_us} to ${core.time_max_us} us, a spread of ${100 * core.time_spread}%; the limit is ${100 * most}%."
    zh: "各核耗时从 ${core.time_min_us} 到 ${core.time_max_us} us，相差 ${100 * core.time_spread}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Share out the work by its cost, in smaller pieces, so that all cores finish together."
    zh: "按实际开销、以更小的粒度分配任务，使各核同时结束。" }
}
# Blocks beyond the cores run in turns, which is no overhead. The smallest chip has 20 cube cores.
rules {
  id: "launch-overhead"
  applies: "format == 'msprof_op' and one_kernel"
  limits: "most=0.3 cores=20"
  derived { name: "overhead" expression: "1 - busiest_core_us / time_us" }
  derived { name: "cores" expression: "hw.vector_cores" }
  derived { name: "cores" expression: "hw.cube_cores if aic_cores > 0 else cores" }
  derived { name: "turns" expression: "(block_dim + cores - 1) // cores" }
  when: "1 - turns * busiest_core_us / time_us > most"
  clear_when: "overhead <= most"
  gain: "50 * overhead"
  measure: "msprof op --aic-metrics=PipeUtilization ./app"
  parameters: ["block_dim"]
  patch: "fuse_kernels"
  title { en: "Launching takes much of the time" zh: "启动开销占比高" }
  evidence {
    en: "The busiest core works for ${busiest_core_us} of ${time_us} us, which leaves ${100 * overhead}%; the limit is ${100 * most}%."
    zh: "最忙的核工作 ${busiest_core_us} us，总耗时 ${time_us} us，其余占 ${100 * overhead}%，阈值为 ${100 * most}%。" }
  advice {
    en: "Start fewer cores for so little work, or fuse the kernel with its neighbours."
    zh: "数据量小时少用一些核，或与相邻算子融合。" }
}

# PyPTO's swimlanes. The checklist in pypto.pb has the bubbles, utilisation and longest tasks.
rules {
  id: "busiest-cores"
  each: CORE_KIND
  applies: "format == 'swimlane'"
  limits: "least=50 times_other=2"
  when: "core.core_utilization_percent >= least and core.time_max_us > times_other * core.other_time_max_us"
  gain: "0.4 * core.core_utilization_percent"
  parameters: ["cube_l1_reuse", "cube_nbuffer", "vec_nbuffer", "cube*", "vec*"]
  title { en: "The kernel is ${core.kind} bound" zh: "算子受 ${core.name}限制" }
  evidence {
    en: "${core.name} are ${core.core_utilization_percent}% utilised. Their busiest works for ${core.time_max_us} us, and the other kind's for ${core.other_time_max_us} us."
    zh: "${core.name}利用率为 ${core.core_utilization_percent}%，其中最忙的核工作 ${core.time_max_us} us，另一类核为 ${core.other_time_max_us} us。" }
  advice {
    en: "Tune the ${core.kind} tiles and the merging of ${core.kind} subgraphs first; the other cores only wait for these."
    zh: "优先调整 ${core.name}的 tile 和子图合并，另一类核只是在等待。" }
}
rules {
  id: "task-balance"
  each: CORE_KIND
  applies: "format == 'swimlane'"
  limits: "most=0.3"
  when: "core.time_spread > most"
  gain: "core.weight * (100 - core.load_balance_percent)"
  parameters: ["row_block", "cube*_[mn]1", "vec*_0", "*block*", "device_sched_mode"]
  title { en: "${core.name} are unbalanced" zh: "${core.name}负载不均衡" }
  evidence {
    en: "They are busy from ${core.time_min_us} to ${core.time_max_us} us, a spread of ${100 * core.time_spread}% and a balance of ${core.load_balance_percent}%; the limit on the spread is ${100 * most}%."
    zh: "各核忙碌时间从 ${core.time_min_us} 到 ${core.time_max_us} us，相差 ${100 * core.time_spread}%，均衡度 ${core.load_balance_percent}%，阈值为相差 ${100 * most}%。" }
  advice {
    en: "Cut the large tasks into more and smaller ones, so that the scheduler can even out the cores."
    zh: "把大任务切成更多的小任务，便于调度器均衡各核。" }
}

# Stored searches. Catlass studies derive `blocks`; where K is split, the splits fill the cores.
rules {
  id: "blocks-per-core"
  applies: "study.blocks > 0 and hw.cube_cores > 0"
  limits: "least=0.8"
  derived { name: "blocks" expression: "study.blocks" }
  derived { name: "blocks" expression: "study.blocks * study.splits" }
  derived { name: "used" expression: "blocks / round_up(blocks, hw.cube_cores)" }
  when: "used < least"
  gain: "100 * (1 - used)"
  parameters: ["tile_m", "tile_n"]
  title { en: "The blocks do not fill the cube cores evenly" zh: "分块数不能均匀占满 Cube 核" }
  evidence {
    en: "${blocks} blocks on ${hw.cube_cores} cores are ${blocks / hw.cube_cores} per core, so ${100 * used}% of the cores' turns are used; the least is ${100 * least}%."
    zh: "${blocks} 个分块分给 ${hw.cube_cores} 个核，每核 ${blocks / hw.cube_cores} 块，轮次利用率为 ${100 * used}%，下限为 ${100 * least}%。" }
  advice {
    en: "Choose tiles whose blocks number a multiple of ${hw.cube_cores}, or just under one. Where M and N give too few, split K."
    zh: "选择使分块数等于或略小于 ${hw.cube_cores} 的整数倍的 tile；M、N 方向分块太少时切分 K。" }
}
# A parameter that has no effect ends at an edge by chance: hence `lead`.
rules {
  id: "edge-of-range"
  each: EDGE
  limits: "lead=0.01"
  when: "edge.rival_us > time_us * (1 + lead)"
  gain: "min(20, 50 * (1 - time_us / edge.rival_us))"
  title {
    en: "The winner's ${edge.parameter} is at the edge of its range"
    zh: "最优配置的 ${edge.parameter} 位于取值范围的边界" }
  evidence {
    en: "${edge.value} is the ${'greatest' if edge.is_greatest else 'least'} value allowed. It takes ${time_us} us, and the best with another value ${edge.rival_us} us."
    zh: "${edge.value} 是允许的${'最大' if edge.is_greatest else '最小'}值，耗时 ${time_us} us；其他取值最快为 ${edge.rival_us} us。" }
  advice {
    en: "Widen the range: the constraints allow ${edge.parameter}=${edge.beyond}, which may be faster still."
    zh: "扩大取值范围：约束允许 ${edge.parameter}=${edge.beyond}，它可能更快。" }
}
