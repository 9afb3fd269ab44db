// The Ascend C rules on vector and cube instructions.
#include <algorithm>

#include "tuner/advice/ascend_checks.h"

namespace tuner {
namespace {

using Call = AscendKernel::Call;
using Calls = std::vector<const Call*>;

constexpr char kMatmuls[] = "Mmad|Iterate(All|Batch)?";
// After any of these, a value is no longer the plain result of a matmul.
constexpr char kNonLinear[] = R"(Exp|Soft[mM]ax\w*|Sigmoid|Tanh|\w*Gelu|Silu|Swish|\w*Reduce\w+)";

Calls Instructions(const AscendKernel& kernel, const std::string& names) {
  Calls calls = kernel.Named(names);
  std::erase_if(calls, [&](const Call* call) {
    return !call->object.empty() || call->arguments.size() < 2 ||
           (kernel.IsOwnFunction(call->name) && !kernel.TensorOf(call->arguments[0]).IsLocal());
  });
  return calls;
}

bool HasMatmul(const AscendKernel& kernel) {
  return !kernel.Named(kMatmuls).empty() || kernel.Mentions("(?i)blockmmad");
}

// The place of repeatTime, in the forms that take one.
std::optional<size_t> RepeatPlace(const Call& call) {
  const size_t count = call.arguments.size();
  if (call.name.starts_with("BlockReduce") || call.name == "PairReduceSum") return 2;
  if (call.name.starts_with("WholeReduce")) return 3;
  if (count < 5) return std::nullopt;
  if (call.name == "Duplicate" || call.name == "Copy") return 3;
  if (call.name.starts_with("Reduce")) return count >= 6 ? std::optional<size_t>(4) : std::nullopt;
  const bool has_strides =
      call.arguments.back().ends_with('}') || Contains(call.arguments.back(), "(?i)param|stride");
  return has_strides && call.name != "GatherMask" ? std::optional(count - 2) : std::nullopt;
}

void CheckHandMasks(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const Call* before = nullptr;
  for (const Call& call : kernel.calls()) {
    const std::optional<size_t> place = RepeatPlace(call);
    if (!place || !kernel.Computes(call) || HasWord(call.function->body, "SetMaskCount")) continue;
    const Code mask = call.Argument(*place - 1);
    const bool is_tail = before != nullptr && before->function == call.function &&
                         before->name == call.name && call.Argument(*place) == "1" &&
                         kernel.Expanded(mask).find('%') != std::string::npos;
    if (is_tail || !kernel.Number(mask)) check.Note(call.name, is_tail);
    before = &call;
  }
}

void CheckAddedAfterMatmul(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!HasMatmul(kernel)) return;
  std::vector<Code> results;
  for (const Call* call : kernel.Named("IterateAll|GetTensorC")) {
    const bool is_atomic = call->arguments.size() > 1 && call->arguments[1] != "0";
    if (!is_atomic) results.push_back(kernel.TensorOf(call->Argument(0)).name);
  }
  // The local tensors that are filled from global memory, and whether with the matmul's result.
  std::map<Code, bool> loaded;
  for (const Call* copy : kernel.Named("DataCopy(Pad)?")) {
    const AscendKernel::Tensor from = kernel.TensorOf(copy->Argument(1));
    if (from.memory == AscendKernel::Memory::kGlobal && !Contains(from.name, "(?i)bias")) {
      loaded[kernel.TensorOf(copy->Argument(0)).name] = std::ranges::count(results, from.name) > 0;
    }
  }
  for (const Call* add : Instructions(kernel, "Add")) {
    const auto left = loaded.find(kernel.TensorOf(add->Argument(1)).name);
    const auto right = loaded.find(kernel.TensorOf(add->Argument(2)).name);
    check.Note(add->name, left != loaded.end() && right != loaded.end() &&
                              left->second != right->second && kernel.Named(kNonLinear).empty());
  }
}

void CheckRepeatedReduction(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const Calls calls = Instructions(kernel, "(Whole|Block)ReduceSum");
  for (size_t i = 0; i < calls.size(); ++i) {
    const Call& call = *calls[i];
    const Code source = kernel.TensorOf(call.arguments[1]).name;
    const Call* before = i > 0 && calls[i - 1]->function == call.function ? calls[i - 1] : nullptr;
    if (before != nullptr && before->name == call.name &&
        kernel.TensorOf(before->arguments[0]).name == source) {
      // Blocks, then blocks again, on the way to one whole reduction is the advice itself.
      const bool ends_whole =
          call.name == "BlockReduceSum" &&
          HasWord({call.name.end(), call.function->body.end()}, "WholeReduceSum");
      check.Note(call.name, !ends_whole);
    } else if (!call.loops.empty() && kernel.TensorOf(call.arguments[0]).name == source) {
      check.Doubt(call.name);
    }
  }
}

bool AddsBias(const Call& add) {
  return Contains(add.Argument(1), "(?i)bias") || Contains(add.Argument(2), "(?i)bias");
}

void CheckSumsOutsideL0c(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!HasMatmul(kernel)) return;
  const Calls products = kernel.Named("Mmad");
  const bool restarts =
      (products.size() > 1 || std::ranges::any_of(products, &Call::Repeated)) &&
      std::ranges::all_of(products,
                          [](const Call* call) {
                            return call->arguments.size() == 4 && IsIdentifier(call->arguments[3]);
                          }) &&
      !kernel.Mentions(R"(\b(cmatrixInitVal|isBias)\b)");
  for (const Call* add : Instructions(kernel, "Add")) {
    if (!AddsBias(*add)) check.Note(add->name, restarts && kernel.Named(kNonLinear).empty());
  }
}

void CheckBiasInUb(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!HasMatmul(kernel)) return;
  // A bias that follows a scaling or an activation cannot go into the matmul.
  const bool is_plain = kernel.Named(std::string(kNonLinear) + R"(|Muls?|\w*[qQ]uant\w*)").empty();
  for (const Call* add : Instructions(kernel, "Add"))
    check.Note(add->name, is_plain && AddsBias(*add));
}

void CheckQuantisingInUb(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!HasMatmul(kernel)) return;
  const bool is_plain = kernel.Named(kNonLinear).empty();
  bool has_result = false;
  for (const Call* call : kernel.InRunningOrder()) {
    has_result |= Contains(call->name, fmt::format(R"(\A({})\z)", kMatmuls));
    if (!Contains(call->name, R"(\A(Ascend(Dequant|Quant)|CastDeq|Cast)\z)")) continue;
    const bool quantises =
        call->name != "Cast" || kernel.TensorOf(call->Argument(0)).element == "int8_t";
    check.Note(call->name, quantises && has_result && is_plain);
  }
}

void CheckSynchronousIterate(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!kernel.source().FindAll(R"(\bASCENDC_CUBE_ONLY\b|\bKERNEL_TYPE_AIC_ONLY\b)").empty()) return;
  const bool is_mix =
      std::ranges::any_of(kernel.calls(), [&](const Call& call) { return kernel.Computes(call); });
  for (const Call* call : kernel.Named("Iterate(All)?")) {
    if (call->object.empty() || HasWord(call->options, "false")) continue;
    check.Note(call->name, is_mix && (call->options.empty() || call->options == "true"));
  }
}

void CheckElementLoops(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  for (const Call* call : kernel.Named("[GS]etValue")) {
    if (!call->Repeated()) continue;
    const AscendKernel::Loop* loop = call->loops.empty() ? nullptr : call->loops.back();
    const auto does_more = [&](const Call& other) {
      return Encloses(loop->body, other.name) &&
             (other.name.starts_with("DataCopy") || kernel.IsOwnFunction(other.name) ||
              kernel.Computes(other));
    };
    // A loop that can stop early, or follows links, is not element by element.
    const bool sure = loop != nullptr && call->name == "SetValue" &&
                      HasWord(kernel.Expanded(call->Argument(0)), loop->counter) &&
                      !Contains(loop->body, R"(\b(break|while|return)\b)") &&
                      std::ranges::none_of(kernel.calls(), does_more);
    check.Note(call->name, sure);
  }
  for (const AscendKernel::Function& function : kernel.functions()) {
    if (HasWord(function.body, "for")) {
      for (const CodeMatch& write :
           FindAll(R"(\w+(?:\[[^\]]*\]|\(\w+\))\s*=[^=])", function.body)) {
        check.Doubt(write[0]);
      }
    }
  }
}

void CheckNarrowMaths(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  for (const Call* call : Instructions(
           kernel, "Exp|Ln|Log|Sqrt|Rsqrt|Reciprocal|Tanh|Sigmoid|Erf|Sin|Cos|Power|Gelu|Silu")) {
    const Code element = kernel.TensorOf(call->arguments[1]).element;
    const std::optional<int> bytes =
        element.empty() ? std::nullopt : kernel.source().BytesOf(element);
    if (!bytes || *bytes == 2) check.Note(call->name, bytes.has_value());
  }
}

void CheckReducedSource(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const std::vector<Call>& calls = kernel.calls();
  for (const Call* reduce : Instructions(kernel, "Reduce(Sum|Max)")) {
    const AscendKernel::Tensor source = kernel.TensorOf(reduce->arguments[1]);
    if (source.name == kernel.TensorOf(reduce->arguments[0]).name) continue;
    const auto is_source = [&](Code argument) {
      return kernel.TensorOf(argument).name == source.name;
    };
    const auto next = std::find_if(calls.begin() + (reduce - calls.data()) + 1, calls.end(),
                                   [&](const Call& call) {
                                     return call.function != reduce->function ||
                                            std::ranges::any_of(call.arguments, is_source);
                                   });
    if (next == calls.end() || next->function != reduce->function) {
      // A caller or the next iteration may still read it.
      const bool is_own = Contains(reduce->function->body, fmt::format(R"(>\s*{}\b)", source.name));
      if (!is_own || !reduce->loops.empty()) check.Doubt(reduce->name);
      continue;
    }
    if (next->name == "FreeTensor") continue;
    const auto read = std::find_if(next->arguments.begin() + 1, next->arguments.end(), is_source);
    const bool is_plain = kernel.Computes(*next) || next->name.starts_with("DataCopy");
    const bool in_other_branch = HasWord({reduce->name.end(), next->name.begin()}, "else");
    if (read != next->arguments.end() || !is_plain) {
      check.Note(next->name,
                 is_plain && !in_other_branch && kernel.TensorOf(*read).offset == source.offset);
    }
  }
}

void CheckRepeats(const AscendCheck& check) {
  for (const Call& call : check.kernel.calls()) {
    const std::optional<size_t> place = RepeatPlace(call);
    if (!place || call.Argument(*place).empty() || !check.kernel.Computes(call)) continue;
    const std::optional<int64_t> repeats = check.kernel.Number(call.Argument(*place));
    if (!repeats || static_cast<double>(*repeats) > check.Limit("most")) {
      check.Note(call.name, repeats.has_value());
    }
  }
}

}  // namespace

AscendChecks ComputeChecks() {
  return {{"A3.3", CheckHandMasks},
          {"A3.4", CheckAddedAfterMatmul},
          {"A3.5", CheckRepeatedReduction},
          {"A4.2", CheckSumsOutsideL0c},
          {"A4.4", CheckBiasInUb},
          {"A4.5", CheckQuantisingInUb},
          {"A5.3", CheckSynchronousIterate},
          {"A6.1", CheckElementLoops},
          {"N1", CheckNarrowMaths},
          {"N4", CheckReducedSource},
          {"N6", CheckRepeats}};
}

}  // namespace tuner
