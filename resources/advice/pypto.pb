# The PyPTO checklist: the front end (P), inside a core (I), and the swimlane (M). The gains are our
# own estimates, and serve to rank the findings.

rules {
  id: "P0a"
  checklist: PYPTO
  limits: "least_rows=8"
  gain: "35"
  parameters: ["row_block"]
  title {
    en: "A matmul gets a view of fewer than ${least_rows} rows"
    zh: "matmul 的 view 不足 ${least_rows} 行" }
  advice {
    en: "Take 16 to 64 rows of the outer axis in each step."
    zh: "外层轴每次取 16 到 64 行。" }
}
rules {
  id: "P0b"
  checklist: PYPTO
  limits: "most_tasks=1000 least_us=2"
  applies: "format == 'swimlane'"
  derived { name: "mean_us" expression: "busy_time_us / tasks" }
  when: "tasks > most_tasks or (mean_us < least_us and tasks > 2 * cores)"
  measure: "pypto.frontend.jit(debug_options={'runtime_debug_mode': 1})"
  evidence {
    en: "${tasks} tasks take ${mean_us} us on average; the limits are ${most_tasks} tasks and ${least_us} us."
    zh: "共 ${tasks} 个任务，平均 ${mean_us} us；阈值为 ${most_tasks} 个和 ${least_us} us。" }
  gain: "30"
  parameters: ["row_block", "unroll1", "unroll*", "*nbuffer"]
  title {
    en: "There are too many tasks, or tiny ones"
    zh: "任务过多或过小" }
  advice {
    en: "Use larger blocks, give the innermost loop an unroll_list, and merge like subgraphs."
    zh: "增大分块，给最内层循环设置 unroll_list，并合并同类子图。" }
}
rules {
  id: "P0c"
  checklist: PYPTO
  limits: "most_rank=2"
  gain: "15"
  patch: "flatten_inputs"
  title {
    en: "A loop works on an input of more than ${most_rank} axes"
    zh: "循环体处理的输入超过 ${most_rank} 维" }
  advice {
    en: "Flatten read-only inputs before the loop with reshape(inplace=True). Never do so to an output, which would come back as zeros."
    zh: "在循环前用 reshape(inplace=True) 合轴只读输入。不要对输出这样做，否则结果全为零。" }
}
rules {
  id: "P1a"
  checklist: PYPTO
  limits: "most_steps=64"
  gain: "8"
  patch: "python_for"
  title {
    en: "pypto.loop runs over a static axis"
    zh: "对静态轴使用了 pypto.loop" }
  advice {
    en: "Use Python's own for, so that the steps are compiled into one graph."
    zh: "改用 Python 的 for，使各次迭代编译进同一张图。" }
}
rules {
  id: "P1b"
  checklist: PYPTO
  gain: "5"
  patch: "merge_loops"
  title {
    en: "Adjacent loops have the same range"
    zh: "相邻循环的范围相同" }
  advice {
    en: "Merge them into one."
    zh: "合并为一个循环。" }
}
rules {
  id: "P1c"
  checklist: PYPTO
  gain: "3"
  parameters: ["unroll1", "unroll*"]
  title {
    en: "An unroll_list is on an outer loop, or exceeds the trip count"
    zh: "unroll_list 位于外层循环，或超过了循环次数" }
  advice {
    en: "Keep it on the innermost loop, with no factor above the trip count."
    zh: "只在最内层循环设置，且展开因子不超过循环次数。" }
}
rules {
  id: "P2a"
  checklist: PYPTO
  limits: "least_cube_side=64 least_vector_kb=16 most_vector_kb=64"
  gain: "10"
  parameters: ["cube1_m0", "cube1_n0", "vec1_0", "cube*_[mkn][01]", "vec*_[0-3]"]
  title {
    en: "A tile is far from the usual sizes"
    zh: "tile 远离常用大小" }
  advice {
    en: "Start the cube tiles at [128,128], [64,256], [256,256], and give a vector tile ${least_vector_kb} to ${most_vector_kb} KB."
    zh: "Cube tile 从 [128,128]、[64,256]、[256,256] 起步，Vector tile 取 ${least_vector_kb} 到 ${most_vector_kb} KB。" }
}
rules {
  id: "P2b"
  checklist: PYPTO
  gain: "10"
  parameters: ["vec1_1", "vec*_[0-3]"]
  title {
    en: "A vector tile cuts the axis of a reduction"
    zh: "Vector tile 切开了规约轴" }
  advice {
    en: "Make the tile as long as that axis, and shorten it on the others."
    zh: "让 tile 覆盖整条规约轴，在其他轴上缩小。" }
}
rules {
  id: "P3"
  checklist: PYPTO
  gain: "8"
  parameters: ["row_block", "*block*"]
  title {
    en: "A block size is hard-coded"
    zh: "分块大小写死在代码中" }
  advice {
    en: "Try 16, 32 and 64 too: `tuner init pypto` writes the study."
    zh: "再试试 16、32 和 64：`tuner init pypto` 可生成调优配置。" }
}
rules {
  id: "P4a"
  checklist: PYPTO
  limits: "least_elements=1000000"
  gain: "8"
  patch: "nz_weights"
  title {
    en: "A large weight is stored as ND"
    zh: "较大的权重以 ND 格式存放" }
  advice {
    en: "Store it as NZ (format=pypto.TileOpFormat.TILEOP_NZ), and convert the caller's tensor once."
    zh: "改为 NZ 格式（format=pypto.TileOpFormat.TILEOP_NZ），调用方的张量只需转换一次。" }
}
rules {
  id: "P4b"
  checklist: PYPTO
  gain: "10"
  patch: "fold_transpose"
  title {
    en: "A transpose stands next to a matmul"
    zh: "transpose 紧邻 matmul" }
  advice {
    en: "Let the matmul do it with a_trans or b_trans. Where M is large and N small, swap the operands."
    zh: "用 a_trans 或 b_trans 交给 matmul 完成；M 大 N 小时交换左右矩阵。" }
}
rules {
  id: "P4c"
  checklist: PYPTO
  gain: "5"
  patch: "no_copies"
  title {
    en: "A concat or reshape copies data"
    zh: "concat 或 reshape 产生了数据拷贝" }
  advice {
    en: "Write the parts into place with assemble, and reshape read-only inputs with inplace=True."
    zh: "用 assemble 把各部分直接写到目标位置；只读输入的 reshape 加上 inplace=True。" }
}
rules {
  id: "I1"
  checklist: PYPTO
  limits: "least_m=4096 most_side=32"
  gain: "50"
  patch: "fold_rows"
  title {
    en: "A matmul has a huge M and a tiny K and N"
    zh: "matmul 的 M 极大而 K、N 极小" }
  advice {
    en: "Fold several rows into one, and make the right matrix block-diagonal to match."
    zh: "把多行折叠为一行，并把右矩阵相应地改为块对角矩阵。" }
}
rules {
  id: "I2"
  checklist: PYPTO
  gain: "5"
  patch: "repeat_subgraph"
  title {
    en: "One small subgraph feeds many others"
    zh: "一个小子图被许多子图依赖" }
  advice {
    en: "Compute it again in each consumer, or join them with sg_set_scope."
    zh: "在每个使用者中重复计算，或用 sg_set_scope 合并。" }
}
rules {
  id: "I3"
  checklist: PYPTO
  limits: "least_elements=16"
  gain: "10"
  patch: "longer_last_axis"
  title {
    en: "A tensor's last axis is short"
    zh: "张量的尾轴过短" }
  advice {
    en: "Lengthen it by a concat, transpose or reshape, and enlarge the tile."
    zh: "通过 concat、transpose 或 reshape 加长尾轴，并增大 tile。" }
}
rules {
  id: "I4"
  checklist: PYPTO
  gain: "3"
  parameters: ["device_sched_mode", "*cacheable"]
  patch: "none_cacheable"
  title {
    en: "An input that is read once goes through L2"
    zh: "只读一次的输入经过了 L2" }
  advice {
    en: "Give it CachePolicy.NONE_CACHEABLE, and try device_sched_mode=1 if the L2 hit rate is low."
    zh: "为其设置 CachePolicy.NONE_CACHEABLE；L2 命中率低时尝试 device_sched_mode=1。" }
}
rules {
  id: "I5"
  checklist: PYPTO
  limits: "most=0.25"
  applies: "format == 'swimlane'"
  when: "longest_task_us > most * time_us"
  measure: "pypto.frontend.jit(debug_options={'runtime_debug_mode': 1})"
  evidence {
    en: "The longest tasks are ${longest_tasks}. The first is ${100 * longest_task_us / time_us}% of the whole; the limit is ${100 * most}%."
    zh: "最长的任务为 ${longest_tasks}。第一个占总耗时的 ${100 * longest_task_us / time_us}%，阈值为 ${100 * most}%。" }
  gain: "60 * longest_task_us / time_us"
  parameters: ["cube1_n1", "cube1_split_k", "cube*", "vec*_[0-3]"]
  title {
    en: "One task takes much of the time"
    zh: "单个任务耗时过长" }
  advice {
    en: "Cut that task's operation into smaller tiles. If it stays slow, time it alone against an Ascend C version."
    zh: "把该任务的运算切成更小的 tile；若仍然慢，单独计时并与 Ascend C 实现对比。" }
}
rules {
  id: "M1"
  checklist: PYPTO
  limits: "mild=70 severe=50"
  each: CORE_KIND
  applies: "format == 'swimlane'"
  when: "core.core_utilization_percent < mild"
  measure: "pypto.frontend.jit(debug_options={'runtime_debug_mode': 1})"
  evidence {
    en: "${core.name} are ${core.core_utilization_percent}% utilised; under ${mild}% is mild, and under ${severe}% severe."
    zh: "${core.name}利用率为 ${core.core_utilization_percent}%；低于 ${mild}% 为轻度，低于 ${severe}% 为严重。" }
  gain: "core.weight * (100 - core.core_utilization_percent) * (0.6 if core.core_utilization_percent < severe else 0.4)"
  parameters: ["row_block", "device_sched_mode", "stitch_function_max_num", "cube*_[mn]1", "vec*_0"]
  title {
    en: "Cores stand idle"
    zh: "核利用率低" }
  advice {
    en: "Retile, so that more tasks are ready at once, and try scheduling by L2 affinity."
    zh: "重新切分，让更多任务同时就绪，并尝试 L2 亲和调度。" }
}
rules {
  id: "M2"
  checklist: PYPTO
  limits: "mild=10 severe=20"
  each: CORE_KIND
  applies: "format == 'swimlane'"
  when: "core.bubble_ratio_percent > mild"
  measure: "pypto.frontend.jit(debug_options={'runtime_debug_mode': 1})"
  evidence {
    en: "${core.name} have a bubble ratio of ${core.bubble_ratio_percent}%; over ${mild}% is mild, and over ${severe}% severe."
    zh: "${core.name}的气泡率为 ${core.bubble_ratio_percent}%；超过 ${mild}% 为轻度，超过 ${severe}% 为严重。" }
  gain: "core.weight * core.bubble_ratio_percent * (1 if core.bubble_ratio_percent > severe else 0.7)"
  parameters: ["row_block", "unroll1", "unroll*", "*nbuffer", "stitch_function_max_num"]
  title {
    en: "Cores wait for the scheduler (bubbles)"
    zh: "核在等待调度（气泡）" }
  advice {
    en: "Make the tasks larger, by larger blocks or loop_unroll."
    zh: "用更大的分块或 loop_unroll 增大任务粒度。" }
}
