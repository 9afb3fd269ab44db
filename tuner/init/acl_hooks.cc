// The edits that tie a user's host code to configs/catlass/tuner_hooks.h.
#include <absl/strings/str_join.h>

#include <algorithm>

#include "tuner/init/cpp_draft.h"

namespace tuner {
namespace {

constexpr const char* kHooks = "tuner_hooks.h";
// What the hooks leave out while preparing.
constexpr const char* kSkippedCalls =
    R"(\Aacl(Init|Finalize|rt((Set|Reset|Synchronize)Device|(Create|Destroy)(Context|Stream)|)"
    R"(SynchronizeStream|Malloc|Free|Memcpy|Memset|GetHardwareSyncAddr))\z)";

class HookWriter {
 public:
  explicit HookWriter(CppDraft& draft) : draft_(draft), source_(draft.source()) {}

  absl::Status Write() {
    RedirectDevice();
    // With more arguments only a part of the output is compared, and the rest may stay unwritten.
    const auto compares = source_.Calls(R"((?:\w+::)*golden::CompareData\w*)");
    if (std::ranges::all_of(compares, [](auto& call) { return call.arguments.size() == 3; })) {
      PoisonOutputs();
      for (const Application& compare : compares) RejectNan(compare);
      if (!compares.empty() && CacheReferences()) SkipDeviceWhilePreparing();
    } else {
      draft_.ToDo("check: the output is compared in part, so it is not poisoned, and NaN passes");
    }
    for (const auto& [path, first_use] : first_uses_) {
      const fs::path header = fs::path(kHooks).lexically_relative(fs::path(path).parent_path());
      draft_.Include(first_use, fmt::format("\"{}\"", header.native()));
    }
    return first_uses_.empty() ? absl::OkStatus()
                               : draft_.CopyShipped(fs::path("catlass") / kHooks);
  }

 private:
  void Uses(Code site) {
    Code& first = first_uses_.try_emplace(source_.FileOf(site).path, site).first->second;
    if (site.data() < first.data()) first = site;
  }

  void RedirectDevice() {
    for (const Application& call : source_.Calls("aclrt(?:SetDevice|ResetDevice|CreateContext)")) {
      Uses(call.whole);
      if (call.name != "aclrtSetDevice") continue;
      draft_.Found(call.whole, fmt::format("{}, which now takes $TUNER_DEVICE", call.whole));
    }
  }

  void PoisonOutputs() {
    bool poisoned = false;
    for (const Application& copy : source_.Calls("aclrtMemcpy(?:Async)?")) {
      if (copy.arguments.size() < 5 || copy.arguments[4] != "ACL_MEMCPY_DEVICE_TO_HOST") continue;
      const auto names = FindAll(R"((\w+)\)*\z)", copy.arguments[2]);
      if (names.empty()) continue;
      const std::string pattern = fmt::format(R"(\baclrtMalloc(\([^,;]*&\s*{}\b))", names[0][1]);
      for (const CodeMatch& allocation : FindAll(pattern, source_.FileOf(copy.whole).code)) {
        if (!std::exchange(poisoned, true))
          draft_.Found(allocation[0], "an output, to be poisoned");
        Uses(allocation[0]);
        draft_.EditAll(
            allocation[0], pattern,
            {.replacement = R"(tuner_hooks::MallocPoisoned\1)",
             .tuning_only = "The output starts as NaN, so a part left unwritten fails."});
      }
    }
    if (!poisoned)
      draft_.ToDo("check: no output was found to poison; fill yours before the launch");
  }

  void RejectNan(const Application& compare) {
    Uses(compare.whole);
    const Code result = compare.arguments[0];
    draft_.Replace(
        compare.whole, result,
        {.replacement = fmt::format("tuner_hooks::RejectNan({})", LiteralReplacement(result)),
         .tuning_only = "Catlass's comparison lets NaN pass."});
  }

  bool CacheReferences() {
    bool cached = false;
    for (const Application& call : source_.Calls(R"((?:\w+::)*golden::Compute\w+)")) {
      const auto result = std::ranges::find_if(call.arguments, [&](Code argument) {
        return IsIdentifier(argument) && Contains(argument, "(?i)golden|expect|cpu") &&
               Contains(source_.FileOf(argument).code,
                        fmt::format(R"(vector<.*>\s+{}\b)", argument));
      });
      const Code before(source_.FileOf(call.whole).code.data(), call.whole.begin());
      if (result == call.arguments.end() || !Contains(before, R"([;{}]\s*\z)")) continue;
      cached = true;
      Uses(call.whole);
      draft_.Found(call.whole, fmt::format("the golden result {}, to be cached", *result));
      draft_.EditAll(
          call.whole, fmt::format(R"(({})\s*\(([^;]*\b{}\b))", call.name, *result),
          {.replacement = fmt::format(R"(TUNER_CACHED({}, \1, \2)", *result),
           .tuning_only = "The golden result is slow to compute, and the same in every trial."});
    }
    return cached;
  }

  // Lets `prepare` run the program, if all that reaches the device can be told to stay away.
  void SkipDeviceWhilePreparing() {
    std::set<std::string> launchers = {"RunAdapter"};
    for (const CodeMatch& adapter : source_.FindAll(R"(\b\w*Adapter\s+(\w+)\s*;)")) {
      launchers.emplace(adapter[1]);
    }
    const std::string launch = fmt::format(R"((?:{})(?:\.Run)?\()", absl::StrJoin(launchers, "|"));
    const std::string statement = fmt::format(R"(^([ \t]*)({}))", launch);
    const std::vector<CodeMatch> launches = source_.FindAll(statement);
    const std::vector<Application> calls = source_.Calls(R"((?:acl|rt)[A-Z]\w+|acl(?:rt|nn)\w+)");
    if (launches.empty() || launches.size() != source_.FindAll(R"(\b)" + launch).size() ||
        !source_.FindAll("<<<").empty() || std::ranges::any_of(calls, [](auto& call) {
          return !Contains(call.name, kSkippedCalls);
        })) {
      draft_.ToDo(
          "the first check of each case holds the device while it computes the golden result");
      return;
    }
    for (const Application& call : calls) Uses(call.whole);
    for (const CodeMatch& one : launches) {
      Uses(one[0]);
      draft_.EditAll(one[0], statement,
                     {.replacement = R"(\1TUNER_UNLESS_PREPARING \2)",
                      .tuning_only = "`prepare` launches nothing."});
    }
    draft_.Set("prepare", "yes");
  }

  CppDraft& draft_;
  const CppSource& source_;
  // By file.
  std::map<std::string, Code> first_uses_;
};

}  // namespace

absl::Status DraftAclHooks(CppDraft& draft) {
  // Such a program was written to be tuned.
  if (!draft.source().FindAll(R"(\bTUNER_DEVICE\b)").empty()) return absl::OkStatus();
  if (draft.source().Calls("aclrtSetDevice").empty()) {
    draft.ToDo("no aclrtSetDevice was found; see that the program runs on device $TUNER_DEVICE");
  }
  return HookWriter(draft).Write();
}

}  // namespace tuner
