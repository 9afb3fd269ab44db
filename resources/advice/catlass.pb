# The Catlass checklist: the tiles, policy and swizzle with which a program picks its kernel.
# The gains are our own estimates, and serve to rank the findings.

rules {
  id: "C1"
  checklist: CATLASS
  limits: "least=0.5"
  gain: "15"
  parameters: ["tile_m", "tile_n"]
  title {
    en: "A block fills less than ${100 * least}% of L0C"
    zh: "基本块占用的 L0C 不足 ${100 * least}%" }
  advice {
    en: "Use larger blocks, which load A and B less often, unless the cores would then run out of blocks."
    zh: "在块数仍够各核分配的前提下增大基本块，以减少 A 和 B 的重复搬运。" }
}
rules {
  id: "C2"
  pipe: "mte2"
  checklist: CATLASS
  limits: "least=0.25"
  gain: "10"
  parameters: ["tile_k"]
  title {
    en: "The tiles fill less than ${100 * least}% of L1"
    zh: "tile 占用的 L1 不足 ${100 * least}%" }
  advice {
    en: "Make the L1 tile's K longer, so that each copy moves more."
    zh: "增大 L1 tile 的 K，使每次搬运的数据更多。" }
}
rules {
  id: "C3"
  pipe: "mte2"
  checklist: CATLASS
  limits: "alignment=512"
  gain: "8"
  parameters: ["tile_k", "l1_*", "ub_*"]
  title {
    en: "A tile's rows are no multiple of ${alignment} bytes"
    zh: "tile 的行长不是 ${alignment} 字节的整数倍" }
  advice {
    en: "Make the tile's last side a multiple of ${alignment} bytes. This matters less for an input in zN."
    zh: "让 tile 的最后一维是 ${alignment} 字节的整数倍。zN 格式的输入受影响较小。" }
}
rules {
  id: "C4"
  checklist: CATLASS
  gain: "5"
  parameters: ["unit_flag"]
  title {
    en: "The unit flag is off"
    zh: "未开启 unit flag" }
  advice {
    en: "Turn it on, so that results leave L0C while the cube still multiplies."
    zh: "开启 unit flag，让结果搬出与矩阵乘并行。" }
}
rules {
  id: "C5"
  pipe: "mte2"
  checklist: CATLASS
  gain: "8"
  parameters: ["shuffle_k", "policy"]
  title {
    en: "All cores start at the same place along K"
    zh: "所有核从 K 轴的同一位置开始" }
  advice {
    en: "Use a preloading policy with shuffle-K, so that the cores read different addresses and load without gaps."
    zh: "使用带 shuffle-K 的 Preload 策略，使各核读取不同地址，搬运不间断。" }
}
rules {
  id: "C6"
  checklist: CATLASS
  gain: "20"
  parameters: ["*stages"]
  patch: "two_stages"
  title {
    en: "An input's buffer has one stage"
    zh: "输入缓冲区只有一级" }
  advice {
    en: "Give it two, so that the next tile is loaded while this one is used."
    zh: "改为两级，在使用当前 tile 的同时搬入下一个。" }
}
rules {
  id: "C7"
  pipe: "mte2"
  checklist: CATLASS
  gain: "6"
  parameters: ["swizzle_offset", "swizzle_direction"]
  title {
    en: "The swizzle does not suit the shape"
    zh: "swizzle 与形状不匹配" }
  advice {
    en: "Start from an offset of 3, with direction 0 where M is above N and 1 where it is below."
    zh: "从 offset 3 开始；M 大于 N 时方向取 0，小于时取 1。" }
}
rules {
  id: "C8"
  checklist: CATLASS
  gain: "25"
  parameters: ["tile_m", "tile_n"]
  title {
    en: "The blocks do not divide evenly among the cores"
    zh: "基本块不能均分到各核" }
  advice {
    en: "Choose tiles that give each core the same number of blocks for your shape."
    zh: "根据实际形状选择 tile，使每个核分到的块数相同。" }
}
