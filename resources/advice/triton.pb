# The Triton-Ascend checklist, in the order in which its changes are meant to be tried. The gains
# are our own estimates, and serve to rank the findings.

rules {
  id: "T1"
  checklist: TRITON
  gain: "3"
  patch: "constexpr_sizes"
  title {
    en: "A fixed stride or size is not tl.constexpr"
    zh: "固定的步长或尺寸没有声明为 tl.constexpr" }
  advice {
    en: "Annotate the parameter as tl.constexpr, so that the compiler can fold it into the addresses."
    zh: "给该参数加上 tl.constexpr，便于编译器折叠地址计算。" }
}
rules {
  id: "T2"
  checklist: TRITON
  limits: "axes=3"
  gain: "20"
  patch: "contiguous_reduction"
  title {
    en: "A reduction over three or more axes walks a strided one"
    zh: "三轴及以上的规约沿非连续轴向量化" }
  advice {
    en: "Let tl.arange run along the contiguous axis, and loop over the others."
    zh: "让 tl.arange 沿连续轴展开，其余轴用循环。" }
}
rules {
  id: "T3"
  checklist: TRITON
  limits: "least_programs=10 most_programs=64"
  gain: "35"
  parameters: ["multibuffer"]
  patch: "grid_of_cores"
  title {
    en: "The grid does not follow the core count, or buffering is off"
    zh: "grid 与核数不匹配，或关闭了多缓冲" }
  advice {
    en: "Launch one program for each core and loop over rows or blocks inside it. Leave multibuffer on where memory is the limit."
    zh: "每个核只启动一个 program，在其中循环处理多行或多块；访存受限时保持 multibuffer 开启。" }
}
rules {
  id: "T4"
  checklist: TRITON
  gain: "25"
  patch: "load_then_gather"
  title {
    en: "A load takes its addresses from loaded values"
    zh: "tl.load 的地址来自加载的数据" }
  advice {
    en: "Load a contiguous span and pick from it with tl.gather, or try gather_out_to_ub."
    zh: "先连续加载一段，再用 tl.gather 选取；或尝试 gather_out_to_ub。" }
}
rules {
  id: "T5"
  pipe: "scalar"
  checklist: TRITON
  gain: "15"
  patch: "vector_forms"
  title {
    en: "Scalar work: an accumulator, a branch on data, or integer comparison or division"
    zh: "标量化的写法：标量累加、按数据分支、整数比较或除法" }
  advice {
    en: "Accumulate in a vector and reduce once, replace the branch with tl.where, and compare or divide in FP32."
    zh: "用向量累加、最后规约一次；用 tl.where 代替分支；比较和除法改用 FP32。" }
}
rules {
  id: "T6"
  pipe: "scalar"
  checklist: TRITON
  gain: "30"
  patch: "no_scalar_lowering"
  title {
    en: "An integer operation or cumsum is lowered to a scalar loop"
    zh: "整数运算或 cumsum 会退化为标量循环" }
  advice {
    en: "Cast to FP32 or int32 first, write a % b as a - a // b * b, and move a cumsum off the last axis."
    zh: "先转换为 FP32 或 int32；把 a % b 写成 a - a // b * b；cumsum 不要放在最后一维。" }
}
rules {
  id: "T7"
  pipe: "mte2"
  checklist: TRITON
  gain: "25"
  patch: "one_pass"
  title {
    en: "Several loops load the same data"
    zh: "多个循环重复加载同一份数据" }
  advice {
    en: "Gather all the statistics in one pass, such as the sum and the sum of squares together."
    zh: "在一次遍历中求出全部统计量，例如同时累加和与平方和。" }
}
rules {
  id: "T8"
  checklist: TRITON
  limits: "depth=3"
  gain: "25"
  patch: "flatten_axes"
  title {
    en: "Nested loops walk contiguous, independent axes"
    zh: "多层循环遍历连续且相互独立的轴" }
  advice {
    en: "Flatten those axes into one loop over long blocks."
    zh: "把这些轴合并为一个循环，按长块处理。" }
}
rules {
  id: "T9"
  checklist: TRITON
  gain: "5"
  patch: "use_libdevice"
  title {
    en: "A library function is written out by hand"
    zh: "手写了库中已有的函数" }
  advice {
    en: "Call relu, tanh, pow, round or trunc from tl.extra.cann.libdevice."
    zh: "改用 tl.extra.cann.libdevice 中的 relu、tanh、pow、round 或 trunc。" }
}
rules {
  id: "T10"
  pipe: "mte2"
  checklist: TRITON
  gain: "12"
  patch: "hoist_load"
  title {
    en: "A loop loads the same address in every iteration"
    zh: "循环内每次迭代都加载同一地址" }
  advice {
    en: "Move the load in front of the loop."
    zh: "把这次加载提到循环之前。" }
}
rules {
  id: "T11"
  checklist: TRITON
  gain: "5"
  patch: "reorder_loads"
  title {
    en: "An independent load stands behind one that waits for a store"
    zh: "独立的加载排在了等待写入的加载之后" }
  advice {
    en: "Issue the independent load first, so that it overlaps the wait."
    zh: "先发起独立的加载，使其与等待重叠。" }
}
rules {
  id: "T12"
  checklist: TRITON
  gain: "20"
  parameters: ["BLOCK_SIZE", "*block*"]
  title {
    en: "A block size is fixed and never tuned"
    zh: "分块大小固定，未经调优" }
  advice {
    en: "Search it: `tuner init triton` writes the study."
    zh: "对其搜索：`tuner init triton` 可生成调优配置。" }
}
rules {
  id: "T13"
  checklist: TRITON
  limits: "most_programs=64"
  gain: "8"
  patch: "one_axis_grid"
  title {
    en: "The work is split against the hardware: several grid axes, too many programs, interleaving, break or int64"
    zh: "任务划分不适合硬件：多维 grid、program 过多、交错划分、break 或 int64" }
  advice {
    en: "Use one grid axis no longer than the core count, give each program a contiguous range, mask instead of leaving loops, and index in 32 bits."
    zh: "使用不超过核数的一维 grid，每个 program 处理连续的区间，用 mask 代替 break/continue，索引使用 32 位。" }
}
