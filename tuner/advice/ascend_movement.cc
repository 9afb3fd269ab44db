// The Ascend C rules on copies, queues and buffers.
#include <algorithm>

#include "tuner/advice/ascend_checks.h"

namespace tuner {
namespace {

using Call = AscendKernel::Call;
using Memory = AscendKernel::Memory;
using Tensor = AscendKernel::Tensor;

// Where the element's type is a template's parameter.
constexpr int kWidestElementBytes = 4;
constexpr int64_t kMostElementsOfFlag = 16;

struct Copy {
  const Call* call;
  Tensor to;
  Tensor from;

  const Tensor& Global() const { return to.memory == Memory::kGlobal ? to : from; }
  const Tensor& Other() const { return to.memory == Memory::kGlobal ? from : to; }
  bool IsGlobal() const { return Global().memory == Memory::kGlobal; }
  // Or might be.
  bool LeavesCore() const { return !to.IsLocal() || !from.IsLocal(); }
};

std::vector<Copy> Copies(const AscendKernel& kernel, const std::vector<const Call*>& calls) {
  std::vector<Copy> copies;
  for (const Call* call : calls) {
    if (call->name.starts_with("DataCopy") && call->arguments.size() >= 3) {
      copies.push_back(
          {call, kernel.TensorOf(call->arguments[0]), kernel.TensorOf(call->arguments[1])});
    }
  }
  return copies;
}

std::vector<Copy> Copies(const AscendKernel& kernel) {
  return Copies(kernel, kernel.Named("DataCopy(Pad)?"));
}

// Whether it is DataCopy with a number of elements, as against a structure of strides.
bool CopiesOneRun(const AscendKernel& kernel, const Call& call) {
  const Code count = call.arguments[2];
  if (call.name != "DataCopy" || call.arguments.size() != 3 || count.ends_with('}')) return false;
  if (Contains(count, "(?i)param")) return false;
  return !IsIdentifier(count) ||
         kernel.source().FindAll(fmt::format(R"(Params\s*&?\s*{}\b)", count)).empty();
}

std::optional<int> ElementBytes(const AscendKernel& kernel, const Tensor& tensor) {
  return tensor.element.empty() ? std::nullopt : kernel.source().BytesOf(tensor.element);
}

bool ComputesAnything(const AscendKernel& kernel) {
  return std::ranges::any_of(kernel.calls(), [&](auto& call) { return kernel.Computes(call); });
}

// Catlass and the like move data in code that is out of sight.
void DoubtUnseenCopies(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!kernel.Named("copy_(gm|ubuf)_to\\w+|asc_copy\\w+").empty() ||
      (Copies(kernel).empty() && !kernel.functions().empty())) {
    check.LeaveOpen();
  }
}

std::optional<int64_t> ElementCount(const AscendKernel& kernel, const Copy& copy) {
  return CopiesOneRun(kernel, *copy.call) ? kernel.Number(copy.call->arguments[2]) : std::nullopt;
}

// Whether a loop takes tile after tile. A flag, or a copy made once, may be all there is to move.
bool MovesTiles(const Copy& copy, std::optional<int64_t> count) {
  return copy.IsGlobal() && copy.call->Repeated() && !copy.Global().offset.empty() &&
         count > kMostElementsOfFlag;
}

void CheckSmallCopies(const AscendCheck& check) {
  const double least_bytes = check.Limit("least_kb") * 1024;
  for (const Copy& copy : Copies(check.kernel)) {
    if (!copy.LeavesCore()) continue;
    const std::optional<int64_t> count = ElementCount(check.kernel, copy);
    const std::optional<int> bytes = ElementBytes(check.kernel, copy.Global());
    if (count && 1.0 * *count * bytes.value_or(1) >= least_bytes) continue;
    check.Note(copy.call->name,
               MovesTiles(copy, count) &&
                   1.0 * *count * bytes.value_or(kWidestElementBytes) < least_bytes);
  }
  DoubtUnseenCopies(check);
}

// The base address is the caller's, so this is never clear while something is copied.
void CheckAlignment(const AscendCheck& check) {
  const auto alignment = std::max<int64_t>(1, static_cast<int64_t>(check.Limit("alignment")));
  for (const Copy& copy : Copies(check.kernel)) {
    if (!copy.LeavesCore()) continue;
    const std::optional<int64_t> count = ElementCount(check.kernel, copy);
    const std::optional<int> bytes = ElementBytes(check.kernel, copy.Global());
    const auto product = FindAll(R"(\A\s*([\w>-]+)\s*\*\s*([\w>-]+)\s*\z)", copy.Global().offset);
    const bool steps_by_count = !product.empty() && (check.kernel.Number(product[0][1]) == count ||
                                                     check.kernel.Number(product[0][2]) == count);
    check.Note(copy.call->name, MovesTiles(copy, count) && bytes && steps_by_count &&
                                    *count % alignment * *bytes % alignment != 0);
  }
  DoubtUnseenCopies(check);
}

void CheckRowCopies(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  for (const Copy& copy : Copies(kernel)) {
    if (!copy.LeavesCore() || copy.call->loops.empty()) continue;
    const AscendKernel::Loop& loop = *copy.call->loops.back();
    const bool only_copies = std::ranges::all_of(kernel.calls(), [&](const Call& call) {
      return !Encloses(loop.body, call.name) || call.name.starts_with("DataCopy") ||
             call.name == "sizeof" || call.name == "static_cast";
    });
    if (copy.to.offset.empty() && copy.from.offset.empty()) continue;
    if (!only_copies && copy.Other().offset.empty()) continue;
    const auto strides = [&](const Tensor& tensor) {
      const std::string offset = kernel.Expanded(tensor.offset);
      return HasWord(offset, loop.counter) && !Contains(offset, R"([%\[]|GetValue)");
    };
    check.Note(copy.call->name, copy.IsGlobal() && only_copies && strides(copy.to) &&
                                    strides(copy.from) && CopiesOneRun(kernel, *copy.call));
  }
  DoubtUnseenCopies(check);
}

// What stands before the innermost brace that is open at the end of `code`.
Code EnclosingHead(Code code) {
  for (int depth = 0; !code.empty() && depth >= 0; code.remove_suffix(1)) {
    depth += (code.back() == '}') - (code.back() == '{');
  }
  return code.substr(code.find_last_of(";{}") + 1);
}

void CheckPipeMember(const AscendCheck& check) {
  const CppSource& source = check.kernel.source();
  for (const CodeMatch& match : source.FindAll(R"(\bTPipe\s+(\w+)\s*[;={])")) {
    const Code head = EnclosingHead({source.FileOf(match[0]).code.data(), match[0].begin()});
    if (Contains(head, R"(\b(class|struct)\s+\w[^()]*\z)")) check.Note(match[1], true);
  }
}

void CheckCopyOnlyQueues(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const auto queues = [&](const char* position) {
    return kernel.source().FindAll(fmt::format(R"(\bTQue\s*<[\s\w:]*\b{}\b)", position));
  };
  const std::vector<CodeMatch> outputs = queues("VECOUT");
  if (outputs.empty() || queues("VECIN").empty() || ComputesAnything(kernel)) return;
  const bool passes_on = std::ranges::any_of(Copies(kernel), std::not_fn(&Copy::LeavesCore));
  const bool works = kernel.Mentions(R"(\b(SetValue|GetPhyAddr|Iterate\w*|Mmad)\b)");
  check.Note(outputs[0][0], passes_on && !works);
}

// Cores that wait for each other hand data over in global memory, and have no other way.
void CheckRoundTrips(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const bool shares = kernel.Mentions(R"(\b(SyncAll|CrossCore\w+|IB(Set|Wait)|Iterate\w*|Mmad)\b)");
  const std::vector<Copy> copies = Copies(kernel, kernel.InRunningOrder());
  for (auto read = copies.begin(); read != copies.end(); ++read) {
    if (read->from.memory != Memory::kGlobal) {
      if (read->from.memory == Memory::kUnknown) check.Doubt(read->call->name);
      continue;
    }
    const auto touches = [&](const Copy& copy) { return copy.Global().name == read->from.name; };
    const auto last = std::find_if(std::make_reverse_iterator(read), copies.rend(), touches);
    if (last == copies.rend() || last->to.memory != Memory::kGlobal) continue;
    // Between two loops, all of the data is on its way, and may not fit.
    const bool in_step = last->call->function == read->call->function
                             ? last->call->loops == read->call->loops
                             : last->call->loops.empty() && read->call->loops.empty();
    const bool is_rebound =
        std::ranges::count(kernel.Named("SetGlobalBuffer"), read->from.name, &Call::object) > 1;
    check.Note(read->call->name, !shares && !is_rebound && in_step &&
                                     last->to.offset == read->from.offset &&
                                     last->from.memory == Memory::kUb);
  }
  DoubtUnseenCopies(check);
}

// Whether the smaller matrix would fit is not in the source.
void CheckReloadedMatrices(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  for (const Copy& copy : Copies(kernel)) {
    const bool to_l1 = copy.to.memory == Memory::kCube || copy.to.memory == Memory::kSomeLocal;
    if (to_l1 && copy.LeavesCore() && copy.call->Repeated()) check.Doubt(copy.call->name);
  }
  for (const Call* call : kernel.Named("Iterate(All)?")) {
    if (call->Repeated()) check.Doubt(call->name);
  }
  DoubtUnseenCopies(check);
}

void CheckStages(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  if (!kernel.Named("EnQue").empty() && !kernel.Named("DeQue").empty()) return;
  // Two sets of buffers and flags make the same pipeline by hand.
  const bool by_hand = kernel.Mentions(R"(\bSetFlag\b)");
  for (const Copy& copy : Copies(kernel)) {
    if (copy.LeavesCore()) {
      check.Note(copy.call->name, copy.Other().memory == Memory::kUb && copy.call->Repeated() &&
                                      !by_hand && ComputesAnything(kernel));
      return;
    }
  }
  DoubtUnseenCopies(check);
}

void CheckSingleBuffers(const AscendCheck& check) {
  const AscendKernel& kernel = check.kernel;
  const std::vector<const Call*> allocations = kernel.Named("AllocTensor");
  const std::vector<const Call*> buffers = kernel.Named("InitBuffer");
  for (const Call* call : buffers) {
    if (call->arguments.size() != 3) continue;
    const std::optional<int64_t> count = kernel.Number(call->arguments[1]);
    if (count > 1) continue;
    const Code queue = kernel.TensorOf(call->arguments[0]).name;
    bool is_taken = false;
    bool in_loop = false;
    for (const Call* allocation : allocations) {
      is_taken |= allocation->object == queue;
      in_loop |= allocation->object == queue && allocation->Repeated();
    }
    // One that nothing is queued in is scratch space.
    const bool is_stage = std::ranges::count(kernel.Named("EnQue"), queue, &Call::object) > 0;
    if (in_loop || !is_taken) check.Note(call->name, count && in_loop && is_stage);
  }
  if (buffers.empty()) DoubtUnseenCopies(check);
}

void CheckUnpaddedCopies(const AscendCheck& check) {
  for (const Copy& copy : Copies(check.kernel)) {
    if (copy.call->name != "DataCopy" || !copy.LeavesCore()) continue;
    if (copy.to.memory == Memory::kCube || copy.from.memory == Memory::kCube) continue;
    check.Note(copy.call->name, copy.IsGlobal() && copy.Other().memory == Memory::kUb);
  }
}

}  // namespace

AscendChecks MovementChecks() {
  return {{"A2.1", CheckSmallCopies},      {"A2.2", CheckAlignment},
          {"A2.3", CheckRowCopies},        {"A3.1", CheckPipeMember},
          {"A3.2", CheckCopyOnlyQueues},   {"A4.1", CheckRoundTrips},
          {"A4.3", CheckReloadedMatrices}, {"A5.1", CheckStages},
          {"A5.2", CheckSingleBuffers},    {"N3", CheckUnpaddedCopies}};
}

}  // namespace tuner
