// The constraints that follow from a source's own arithmetic.
#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/init/constants.h"

namespace tuner {
namespace {

class RuleWriter {
 public:
  RuleWriter(CppDraft& draft, const CppSource::Tuned& tuned)
      : draft_(draft), source_(draft.source()), tuned_(tuned) {}

  void WriteAssertions() {
    for (const Application& call : source_.Calls("static_assert|_Static_assert")) {
      if (call.arguments.empty()) continue;
      if (const auto rule = source_.Translate(call.arguments[0], tuned_)) {
        draft_.RequireIfObeyed(*rule, "The static_assert at " + source_.Where(call.whole));
      }
    }
  }

  void WriteSteps(const ValueFlow& flow) {
    for (const auto& [whole, outer] : tuned_) {
      for (const auto& [part, inner] : tuned_) {
        if (outer.empty() || inner.empty() || outer == inner || !flow.StepsThrough(part, whole))
          continue;
        draft_.RequireIfObeyed(fmt::format("{} % {} == 0", outer, inner),
                               fmt::format("A loop goes through {} in steps of {}.", whole, part));
      }
    }
  }

  void WriteDivisions() {
    for (const CppSource::Constant& constant : source_.Constants()) {
      if (!Contains(constant.value, R"(\A\w+(\s*/\s*\w+)+\z)")) continue;
      const size_t slash = constant.value.find('/');
      const auto dividend = source_.Translate(constant.value.substr(0, slash), tuned_);
      if (!dividend || !source_.Translate(constant.value, tuned_)) continue;
      std::string divisor;
      for (const CodeMatch& name : FindAll(R"(/\s*(\w+))", constant.value)) {
        divisor += (divisor.empty() ? "" : " * ") + source_.Translate(name[1], tuned_).value_or("");
      }
      draft_.RequireIfObeyed(fmt::format("{} % ({}) == 0", *dividend, divisor),
                             fmt::format("{} leaves no remainder.", constant.name));
    }
  }

  void WriteCores() {
    const Value* now = draft_.baseline().Find("block_dim");
    if (now == nullptr) return;
    // The host at hand may have fewer cores than the code asks for.
    draft_.RequireIfObeyed(fmt::format("block_dim <= max(hw.{}_cores, {})",
                                       UsesCube(source_) ? "cube" : "vector", ToText(*now)),
                           "More blocks than cores would only wait for a core.");
  }

  // Each function is taken for the start of another kernel. Gives whether all sizes are known.
  bool WriteBuffers() {
    CppSource::Tuned guessed = tuned_;
    guessed[CppSource::kUnknownBytes] = source_.FindAll(R"(<\s*int8_t\b)").empty() ? "2" : "1";
    std::map<std::string, std::map<std::string, int>> by_function;
    bool all_known = !UsesCube(source_);
    for (const Application& call : source_.Calls("InitBuffer")) {
      const CppOutline::Function* function = source_.FunctionAt(call.whole);
      if (call.arguments.size() < 2 || function == nullptr || UsesCube(source_)) continue;
      const auto exact = source_.Translate(call.arguments.back(), tuned_);
      const auto bytes = source_.Translate(call.arguments.back(), guessed);
      const auto count =
          call.arguments.size() == 3 ? source_.Translate(call.arguments[1], tuned_) : "1";
      all_known &= exact && count;
      if (!bytes || !count) continue;
      if (exact) {
        draft_.RequireIfObeyed(fmt::format("({}) % 32 == 0", *bytes),
                               "Copies move whole blocks of 32 bytes.");
      }
      ++by_function[source_.Where(function->name)][fmt::format("({}) * ({})", *count, *bytes)];
    }
    for (const auto& [place, buffers] : by_function) {
      std::string total;
      for (const auto& [bytes, count] : buffers) {
        total += fmt::format("{}{} * {}", total.empty() ? "" : " + ", count, bytes);
      }
      all_known &= draft_.RequireIfObeyed(total + " <= hw.ub_bytes",
                                          "Every InitBuffer together fits the unified buffer.");
    }
    return all_known && !by_function.empty();
  }

 private:
  CppDraft& draft_;
  const CppSource& source_;
  const CppSource::Tuned& tuned_;
};

}  // namespace

void WriteRules(CppDraft& draft, const ValueFlow& flow, const CppSource::Tuned& tuned,
                Dialect dialect) {
  if (tuned.empty()) return;
  RuleWriter writer(draft, tuned);
  if (dialect == Dialect::kAscendC) writer.WriteCores();
  writer.WriteAssertions();
  writer.WriteSteps(flow);
  writer.WriteDivisions();
  if (dialect == Dialect::kAscendC && !writer.WriteBuffers()) {
    draft.ToDo("constraints: not every buffer's size could be read; an overflow costs a trial");
  }
}

}  // namespace tuner
