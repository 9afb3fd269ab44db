#include "tuner/advice/ascend_kernel.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <set>

namespace tuner {
namespace {

constexpr char kDeviceMark[] =
    R"(\b(?:__aicore__|__vector__|__cube__|__mix__|__sim[dt]_vf__|CATLASS_DEVICE)\b)";
constexpr char kCubePosition[] = R"(\A(?:[ABC][12]|CO[12]|TSCM)\z)";
// How many assignments Expanded follows.
constexpr int kExpansions = 3;

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// From the bracket that `rest` starts with to its partner. Empty if it has none.
Code Bracketed(Code rest) {
  if (rest.empty()) return {};
  const char open = rest.front();
  const char close = open == '(' ? ')' : open == '[' ? ']' : '}';
  int depth = 0;
  for (size_t i = 0; i < rest.size(); ++i) {
    depth += (rest[i] == open) - (rest[i] == close);
    if (depth == 0) return rest.substr(0, i + 1);
  }
  return {};
}

Code Inner(Code bracketed) { return bracketed.substr(1, bracketed.size() - 2); }

Code After(Code part, Code whole) { return {part.end(), whole.end()}; }

// A block, or else up to the end of the first statement.
Code StatementAt(Code rest) {
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == ';') return rest.substr(0, i + 1);
    if (rest[i] == '{') return rest.substr(0, i + Bracketed(rest.substr(i)).size());
    if (rest[i] == '(') i += std::max<size_t>(Bracketed(rest.substr(i)).size(), 1) - 1;
  }
  return rest;
}

}  // namespace

bool MentionsDeviceCode(Code text) { return Contains(text, kDeviceMark); }

std::vector<Code> ArgumentsAt(Code rest) {
  const Code whole = Bracketed(rest);
  std::vector<Code> arguments;
  for (size_t start = 1, i = 1; i < whole.size(); ++i) {
    if (Code("([{").find(whole[i]) != Code::npos) {
      i += std::max<size_t>(Bracketed(whole.substr(i)).size(), 1) - 1;
    } else if (whole[i] == ',' || i + 1 == whole.size()) {
      const Code argument = Trimmed(whole.substr(start, i - start));
      if (!argument.empty()) arguments.push_back(argument);
      start = i + 1;
    }
  }
  return arguments;
}

AscendKernel::AscendKernel(const std::map<std::string, std::string>& texts)
    : source_(CppSource::WithoutStrings(texts)) {
  for (const CppSource::File& file : source_.files()) ReadFunctions(file);
  for (const Function& function : functions_) ReadBody(function);
  MarkRepeated();
  ReadTensors();
}

void AscendKernel::ReadFunctions(const CppSource::File& file) {
  const Code code = file.code;
  const std::string head = std::string(kDeviceMark) +
                           R"((?:\s*\([\d\s,]*\))?(?:[^;(){}#]|__attribute__\s*\(\(.*?\)\))*?)"
                           R"(\b(operator\s*\(\)|[A-Za-z]\w*)\s*(?:<[^;(){}]*>)?\s*(\())";
  std::vector<Function> found;
  for (const CodeMatch& match : FindAll(head, code)) {
    if (!found.empty() && Encloses(found.back().body, match[1])) continue;
    const Code parameters = Bracketed({match[2].begin(), code.end()});
    const Code rest = parameters.empty() ? Code() : After(parameters, code);
    const size_t next = rest.find_first_of(";{");
    if (next != Code::npos && rest[next] == ';') continue;
    const Code body = next == Code::npos ? Code() : Bracketed(rest.substr(next));
    if (body.empty() || std::ranges::count(body, '(') > std::ranges::count(body, ')')) {
      unparsed_[file.path] = fmt::format("{}: cannot be parsed: the brackets of {} never close",
                                         source_.Where(match[1]), match[1]);
      return;
    }
    found.push_back({match[1], parameters, body});
  }
  functions_.insert(functions_.end(), found.begin(), found.end());
}

void AscendKernel::ReadBody(const Function& function) {
  static const RE2 counting(R"(\A[^;=]*?(\w+)\s*=\s*([^;]*);[^;<]*(?:<\s*([^;]*))?)");
  static const RE2 calling(R"((?:\b(\w+)(?:\[[^\[\]]*\])?\s*(?:\.|->)\s*(?:template\s+)?)?)"
                           R"(\b([A-Za-z_]\w*)\s*(?:<([\w\s:,<>*]*)>)?\s*(\())");
  const Code body = function.body;
  std::vector<const Loop*> loops;
  re2::StringPiece rest(body);
  for (re2::StringPiece object, name, options, bracket;
       RE2::FindAndConsume(&rest, calling, &object, &name, &options, &bracket);) {
    const Code tail(bracket.begin(), body.end());
    const Code header = Bracketed(tail);
    if (header.empty()) continue;
    if (name == "for" || name == "while") {
      re2::StringPiece counter;
      re2::StringPiece first;
      re2::StringPiece bound;
      RE2::PartialMatch(Inner(header), counting, &counter, &first, &bound);
      if (first == "0" && !bound.empty() && Number(Code(bound.data(), bound.size())) == 1) continue;
      loops.push_back(&loops_.emplace_back(Inner(header), StatementAt(After(header, body)),
                                           Code(counter.data(), counter.size())));
      continue;
    }
    Call call{.object = object == "this" ? Code() : Code(object.data(), object.size()),
              .name = {name.data(), name.size()},
              .options = {options.data(), options.size()},
              .arguments = ArgumentsAt(tail),
              .function = &function};
    std::ranges::copy_if(loops, std::back_inserter(call.loops),
                         [&](const Loop* loop) { return Encloses(loop->body, call.name); });
    calls_.push_back(std::move(call));
  }
}

void AscendKernel::MarkRepeated() {
  for (bool changed = true; changed;) {
    changed = false;
    std::set<Code> names;
    for (const Call& call : calls_) {
      if (call.Repeated()) names.insert(call.name);
    }
    for (Function& function : functions_) {
      if (!function.repeated && names.contains(function.name)) function.repeated = changed = true;
    }
  }
}

void AscendKernel::ReadTensors() {
  for (const CodeMatch& match : source_.FindAll(
           R"(\b(Global|Local)Tensor\s*<([^;(){}=]*?)>\s*&?\s*(\w+(?:\s*,\s*\w+)+\s*;|\w+))")) {
    for (const CodeMatch& name : FindAll(R"(\w+)", match[3])) {
      tensors_.emplace(name[0], Declaration{name[0], Trimmed(match[2]), match[1] == "Global"});
    }
  }
  for (const CodeMatch& match : source_.FindAll(
           R"((\bauto\s*&?\s*)?\b(\w+)\s*=\s*(?:this->)?(\w+)(?:\[[^\]]*\])?\s*(?:\.|->)\s*)"
           R"((?:template\s+)?(?:AllocTensor|DeQue|Get|GetWithOffset)\s*<([^;()]*)>)")) {
    owners_.emplace(match[2], match[3]);
    if (!match[1].empty()) tensors_.emplace(match[2], Declaration{match[2], Trimmed(match[4])});
  }
  for (const CodeMatch& match :
       source_.FindAll(R"(\bT(?:Que|QueBind|Buf)\s*<[\s\w:]*?(\w+)\s*[,>][^;(){}]*;)")) {
    for (const CodeMatch& name : FindAll(R"(\w+)", match[0].substr(match[0].rfind('>') + 1))) {
      positions_[name[0]] = match[1];
    }
  }
  uses_cube_memory_ = !Named("Mmad|LoadData\\w*|Fixpipe").empty() ||
                      !source_.FindAll(R"(Position::(?:[ABC][12]|CO[12]|TSCM)\b)").empty();
}

std::vector<const AscendKernel::Call*> AscendKernel::Named(const std::string& names) const {
  const RE2 pattern(names);
  std::vector<const Call*> found;
  for (const Call& call : calls_) {
    if (RE2::FullMatch(call.name, pattern)) found.push_back(&call);
  }
  return found;
}

std::vector<const AscendKernel::Call*> AscendKernel::InRunningOrder() const {
  std::map<const Function*, std::vector<const Call*>> calls_of;
  std::set<Code> called;
  for (const Call& call : calls_) {
    calls_of[call.function].push_back(&call);
    called.insert(call.name);
  }
  std::multimap<Code, const Function*> waiting;
  for (const Function& function : functions_) waiting.emplace(function.name, &function);
  std::vector<const Call*> order;
  const std::function<void(Code)> run = [&](Code name) {
    while (const auto next = waiting.extract(name)) {
      for (const Call* call : calls_of[next.mapped()]) {
        order.push_back(call);
        run(call->name);
      }
    }
  };
  for (const Function& function : functions_) {
    if (!called.contains(function.name)) run(function.name);
  }
  return order;
}

bool AscendKernel::IsOwnFunction(Code name) const {
  return std::ranges::count(functions_, name, &Function::name) > 0;
}

bool AscendKernel::Computes(const Call& call) const {
  static const RE2 moves(R"(DataCopy\w*|Load\w*|Mmad\w*|Fixpipe|Dump\w*|[a-z_]\w*)");
  return call.object.empty() && !RE2::FullMatch(call.name, moves) &&
         TensorOf(call.Argument(0)).IsLocal() && !IsOwnFunction(call.name);
}

bool AscendKernel::Mentions(const std::string& pattern) const {
  const RE2 compiled(pattern, RE2::Latin1);
  return std::ranges::any_of(
      functions_, [&](const Function& one) { return RE2::PartialMatch(one.body, compiled); });
}

const AscendKernel::Function* AscendKernel::FunctionAt(Code code) const {
  const auto found = std::ranges::find_if(functions_, [&](const Function& one) {
    return Encloses({one.parameters.begin(), one.body.end()}, code);
  });
  return found == functions_.end() ? nullptr : &*found;
}

AscendKernel::Memory AscendKernel::LocalMemory(Code name) const {
  if (!uses_cube_memory_) return Memory::kUb;
  static const RE2 cube(kCubePosition);
  std::set<Memory> memories;
  for (auto [at, end] = owners_.equal_range(name); at != end; ++at) {
    const auto position = positions_.find(at->second);
    if (position == positions_.end()) return Memory::kSomeLocal;
    if (position->second.starts_with("VEC")) memories.insert(Memory::kUb);
    if (RE2::FullMatch(position->second, cube)) memories.insert(Memory::kCube);
  }
  return memories.size() == 1 ? *memories.begin() : Memory::kSomeLocal;
}

AscendKernel::Tensor AscendKernel::TensorOf(Code argument) const {
  if (argument.starts_with("this->")) argument.remove_prefix(Code("this->").size());
  Tensor tensor{.name = {argument.begin(), std::ranges::find_if_not(argument, IsWordCharacter)}};
  if (tensor.name.empty()) return tensor;
  Code rest = After(tensor.name, argument);
  if (const Code index = rest.starts_with('[') ? Bracketed(rest) : Code(); !index.empty()) {
    tensor.offset = Inner(index);
    rest = After(index, rest);
  }
  const bool is_recast = HasWord(rest, "ReinterpretCast");
  if (rest.starts_with('.') && !is_recast) return {};

  // Its own function's declaration, or else the members of that name, which must agree.
  const Function* function = FunctionAt(argument);
  std::vector<const Declaration*> own;
  std::vector<const Declaration*> members;
  for (auto [at, end] = tensors_.equal_range(tensor.name); at != end; ++at) {
    const Function* home = FunctionAt(at->second.name);
    if (home == nullptr) members.push_back(&at->second);
    if (home != nullptr && home == function) own.push_back(&at->second);
  }
  const std::vector<const Declaration*>& found = own.empty() ? members : own;
  if (found.empty()) return tensor;
  const auto agree = [&](auto member) {
    return std::ranges::all_of(found, [&](auto* one) { return one->*member == found[0]->*member; });
  };
  if (!agree(&Declaration::is_global)) return tensor;
  tensor.memory = found[0]->is_global ? Memory::kGlobal : LocalMemory(tensor.name);
  if (agree(&Declaration::element) && !is_recast) tensor.element = found[0]->element;
  return tensor;
}

std::optional<int64_t> AscendKernel::Number(Code expression) const {
  if (expression.empty()) return std::nullopt;
  const Function* function = FunctionAt(expression);
  if (function != nullptr) {
    for (const CodeMatch& name : FindAll(R"(([A-Za-z_]\w*)\s*[,)=])", function->parameters)) {
      if (HasWord(expression, name[1])) return std::nullopt;
    }
  }
  if (expression.starts_with("this->")) expression.remove_prefix(Code("this->").size());
  if (!IsIdentifier(expression)) return source_.ValueOf(expression);
  const std::string change = fmt::format(
      R"(\b{0}\s*=\s*([^=;][^;]*);|\b{0}\s*(?:[-+*/%|&]=|\+\+|--|[({{])|(?:\+\+|--|&){0}\b)",
      expression);
  const bool is_local = function != nullptr &&
                        Contains(function->body, fmt::format(R"(\w\s+{}\s*[=({{])", expression));
  if (!is_local) {
    if (const std::optional<int64_t> value = source_.ValueOf(expression)) return value;
  }
  const auto changes = is_local ? FindAll(change, function->body) : source_.FindAll(change);
  if (changes.size() != 1 || changes[0][1].empty()) return std::nullopt;
  const std::optional<int64_t> value = source_.ValueOf(changes[0][1]);
  // Zero is what a variable starts with before something out of sight sets it.
  return value == 0 ? std::nullopt : value;
}

std::string AscendKernel::Expanded(Code expression) const {
  std::string expanded(expression);
  const Function* function = FunctionAt(expression);
  if (function == nullptr) return expanded;
  auto assignments = FindAll(R"(\b(\w+)\s*[-+*]?=([^=;][^;]*);)", function->body);
  for (int round = 0; round < kExpansions; ++round) {
    std::erase_if(assignments, [&](const CodeMatch& assignment) {
      if (!HasWord(expanded, assignment[1])) return false;
      expanded.append(" ").append(assignment[2]);
      return true;
    });
  }
  return expanded;
}

}  // namespace tuner
