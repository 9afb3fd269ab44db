#include "tuner/formats/import/glossary.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/text/text.h"

namespace tuner {
namespace {

// Of two terms that start at one place, the longer is taken.
constexpr std::pair<const char*, const char*> kGlossary[] = {
    // Times.
    {"time", "耗时 时间 用时 时长 耗時 時間"},
    {"latency", "时延 延迟 延时 延遲"},
    {"ns", "纳秒"},
    {"us", "微秒"},
    {"ms", "毫秒"},
    {"seconds", "秒"},
    {"mean", "平均 平均值 均值"},
    {"median", "中位数 中位 中值"},
    {"min", "最小 最小值 最短"},
    {"max", "最大 最大值 最长"},
    {"std", "标准差"},
    {"variance", "方差"},
    {"baseline", "标杆 基线 基准 参考 原始 优化前"},
    {"warmup", "预热"},
    {"start", "开始"},
    {"end", "结束"},
    {"kernel", "算子 内核 核函数"},
    {"task", "任务"},
    {"run", "运行 执行 運行"},
    {"measured", "实测 测量"},
    // Metrics.
    {"speedup", "加速比 加速 提升 倍数 比值"},
    {"bandwidth", "带宽"},
    {"throughput", "吞吐 吞吐量 吞吐率"},
    {"flops", "算力"},
    {"utilization", "利用率 占用率 命中率 占比"},
    {"efficiency", "效率"},
    {"diff", "误差 偏差"},
    {"cycles", "周期 周期数"},
    {"score", "得分 分数"},
    {"power", "功耗"},
    {"temperature", "温度"},
    // Other headings.
    {"id", "序号 编号"},
    {"rank", "排名"},
    {"reps", "重复次数"},
    {"author", "作者 负责人 测试人"},
    {"device", "设备"},
    {"chip", "芯片 芯片型号"},
    {"model", "型号"},
    {"date", "日期"},
    {"timestamp", "时间戳"},
    {"note", "备注 说明 注释 備註"},
    {"reason", "原因 失败原因 错误原因"},
    {"error", "错误信息 报错信息"},
    {"exit code", "返回码 退出码"},
    {"status", "状态 情况 狀態"},
    {"result", "结果 结论 結果"},
    {"precision", "精度"},
    {"correctness", "正确性"},
    {"check", "校验 检查 验证 比对 对比 比较"},
    {"verified", "已验证 已校验"},
    {"test", "测试"},
    {"compile", "编译 构建 編譯"},
    // Verdicts.
    {"pass", "通过 达标 合格 通過"},
    {"success", "成功"},
    {"ok", "正常 完成"},
    {"correct", "正确 一致 正確"},
    {"valid", "有效"},
    {"best", "最优 最佳"},
    {"yes", "是 ✓ ✔ √ ✅"},
    {"no", "否 无 没有 無 ✗ ✘ ✖ ❌"},
    {"not", "不 未 没"},
    {"failed", "失败 失敗"},
    {"error", "错误 报错 出错 异常 溢出 越界 錯誤 異常"},
    {"wrong", "不对 不符 不匹配 有误 超差 误差过大"},
    {"timeout", "超时 超時"},
    {"hang", "卡死 挂死 卡住"},
    {"crash", "崩溃 段错误"},
    {"oom", "内存不足 显存不足"},
    {"invalid", "非法 无效"},
    {"skipped", "跳过"},
    {"", "是否 已 ， ： 、 。 ！ 【 】 \u3000 \u00a0 \ufe0f"}};

std::vector<std::pair<std::string, std::string>> Replacements() {
  std::vector<std::pair<std::string, std::string>> replacements;
  for (const auto& [english, terms] : kGlossary) {
    for (const absl::string_view term : absl::StrSplit(terms, ' ')) {
      replacements.emplace_back(term, absl::StrCat(" ", english, " "));
    }
  }
  return replacements;
}

}  // namespace

std::vector<std::string> EnglishWordsOf(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) return WordsOf(text);
  static const auto kReplacements = Replacements();
  return WordsOf(absl::StrReplaceAll(std::string(text), kReplacements));
}

bool IsAmong(const std::string& word, const char* list) {
  for (const absl::string_view each : absl::StrSplit(list, ' ')) {
    if (each == word) return true;
  }
  return false;
}

bool AnyAmong(const std::vector<std::string>& words, const char* list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return IsAmong(word, list); });
}

}  // namespace tuner
