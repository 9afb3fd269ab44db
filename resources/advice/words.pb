# The headings and fixed sentences of `tuner advise`.
words { key: "comma" value { en: ", " zh: "、" } }
words { key: "space" value { en: " " zh: " " } }
words { key: "cores" value { en: "Cores" zh: "计算核" } }
words { key: "cube_cores" value { en: "Cube cores" zh: "Cube 核" } }
words { key: "vector_cores" value { en: "Vector cores" zh: "Vector 核" } }
words { key: "task" value {
  en: "${name} on ${core} (${time_us} us)"
  zh: "${name}（${core}，${time_us} us）" } }

words { key: "vary" value { en: "Vary the study's ${names}." zh: "调整现有参数 ${names}。" } }
words { key: "add_parameter" value {
  en: "Tune ${names}, or the kernel's equivalent."
  zh: "把 ${names}（或算子中对应的量）设为调优参数。" } }
words { key: "add_patch" value {
  en: "Save the change as a patch: parameters { name: \"${patch}\" patch { file: \"${patch}.diff\" } }"
  zh: "将改动存为补丁：parameters { name: \"${patch}\" patch { file: \"${patch}.diff\" } }" } }
words { key: "or_patch" value {
  en: "Or try a patch: parameters { name: \"${patch}\" patch { file: \"${patch}.diff\" } }"
  zh: "或尝试补丁：parameters { name: \"${patch}\" patch { file: \"${patch}.diff\" } }" } }
words { key: "try_beyond" value {
  en: "Add ${edge.beyond} to the values of ${edge.parameter} and search again; the stored trials are kept."
  zh: "把 ${edge.beyond} 加入 ${edge.parameter} 的取值后再次搜索，已有试验会保留。" } }

words { key: "found" value { en: "found" zh: "发现" } }
words { key: "clear" value { en: "clear" zh: "未发现" } }
words { key: "by_hand" value { en: "by hand" zh: "人工检查" } }
words { key: "unmeasured" value { en: "not measured" zh: "未测量" } }

words { key: "profile" value {
  en: "Profile ${path}: ${kernel}${', ' if kernel != '' else ''}${time}"
  zh: "性能数据 ${path}：${kernel}${'，' if kernel != '' else ''}${time}" } }
words { key: "study" value {
  en: "Study ${study} on ${device}${', case ' + case if case != '' else ''}: ${time} with ${config}${' (stale)' if stale else ''}"
  zh: "调优任务 ${study}，设备 ${device}${'，用例 ' + case if case != '' else ''}：${time}，配置 ${config}${'（已过期）' if stale else ''}" } }
words { key: "no_winner" value {
  en: "Study ${study} on ${device}${', case ' + case if case != '' else ''}: no trial succeeded; see `tuner trials ${study}`"
  zh: "调优任务 ${study}，设备 ${device}${'，用例 ' + case if case != '' else ''}：没有成功的试验，见 `tuner trials ${study}`" } }
words { key: "no_trials" value {
  en: "Study ${study} has no trials yet"
  zh: "调优任务 ${study} 尚无试验" } }
words { key: "no_time" value { en: "no duration" zh: "无耗时数据" } }
words { key: "no_metrics" value {
  en: "It has no profiler metrics, so the pipes were not judged."
  zh: "没有性能采集指标，未分析各流水。" } }
words { key: "source" value {
  en: "Source ${path}: ${checklist} in ${files} ${'file' if files == 1 else 'files'}"
  zh: "源码 ${path}：${checklist}，共 ${files} 个文件" } }
words { key: "no_kernel" value {
  en: "Source ${path}: no Triton, PyPTO or Ascend C kernel was found"
  zh: "源码 ${path}：未找到 Triton、PyPTO 或 Ascend C 算子" } }
words { key: "unparsed" value { en: "Left out: ${problem}" zh: "已跳过：${problem}" } }

words { key: "findings" value { en: "Findings, by expected gain" zh: "发现的问题（按预期收益排序）" } }
words { key: "no_findings" value { en: "Nothing was found." zh: "未发现问题。" } }
words { key: "gain" value {
  en: "${'may save about ' if gain > 0 else 'little or no gain in speed'}${gain if gain > 0 else ''}${'%' if gain > 0 else ''}"
  zh: "${'预计可节省约 ' if gain > 0 else '对速度影响很小'}${gain if gain > 0 else ''}${'%' if gain > 0 else ''}" } }
words { key: "in" value { en: "In: ${text}" zh: "来源：${text}" } }
words { key: "change" value { en: "Change: ${text}" zh: "建议：${text}" } }
words { key: "test" value { en: "Test: ${text}" zh: "验证：${text}" } }
words { key: "more_places" value {
  en: "and ${count} more; --all lists them"
  zh: "另有 ${count} 处，用 --all 查看" } }
words { key: "more_findings" value {
  en: "${count} smaller ${'bottleneck is' if count == 1 else 'bottlenecks are'} left out; --all lists all."
  zh: "另有 ${count} 个较小的瓶颈未列出，用 --all 查看。" } }
words { key: "missing" value { en: "Not measured" zh: "未测量的项目" } }
words { key: "measure_with" value {
  en: "${rules}${': ' + command if command != '' else ''}"
  zh: "${rules}${'：' + command if command != '' else ''}" } }
words { key: "checklist" value {
  en: "${checklist} checklist: ${found} found, ${clear} clear, ${by_hand} to be checked by hand"
  zh: "${checklist} 检查表：发现 ${found} 项，未发现 ${clear} 项，需人工检查 ${by_hand} 项" } }
words { key: "look_at" value {
  en: " (${place}${' and ' if more > 0 else ''}${more if more > 0 else ''}${' more' if more > 0 else ''})"
  zh: "（${place}${' 及另外 ' if more > 0 else ''}${more if more > 0 else ''}${' 处' if more > 0 else ''}）" } }

words { key: "round" value {
  en: "Round ${round} of ${study} on ${device}${', case ' + case if case != '' else ''}: ${time}"
  zh: "${study} 第 ${round} 轮，设备 ${device}${'，用例 ' + case if case != '' else ''}：${time}" } }
words { key: "saves" value { en: ", or ${time}" zh: "，即 ${time}" } }
words { key: "judge_it" value {
  en: "Make the change, and add --tries ${rule} to `tuner judge`."
  zh: "完成改动后，在 `tuner judge` 后加上 --tries ${rule}。" } }
words { key: "tried" value {
  en: "Left out, since round ${round} tried it: ${title} [${rule}]"
  zh: "第 ${round} 轮已尝试，不再列出：${title} [${rule}]" } }
words { key: "longest_task" value {
  en: "Its longest task is ${task}${', from ' + place if place != '' else ''}."
  zh: "最长的任务为 ${task}${'，来自 ' + place if place != '' else ''}。" } }
words { key: "label_tasks" value {
  en: "To find its line, call pypto.set_semantic_label before each operation."
  zh: "在每个运算之前调用 pypto.set_semantic_label，即可定位到对应的代码行。" } }
words { key: "task_before" value {
  en: "In ${earlier} ${'it' if is_same else 'the longest'} took ${time}, a change of ${change}."
  zh: "在 ${earlier} 中${'它' if is_same else '最长的任务'}耗时 ${time}，变化 ${change}。" } }
words { key: "earlier_round" value { en: "round ${round}" zh: "第 ${round} 轮" } }
words { key: "or" value { en: " or " zh: " 或 " } }
