// The functions, loops, calls and tensors of Ascend C device code. Nothing is preprocessed.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/scan/cpp_source.h"

namespace tuner {

// Whether the text seems to hold device code.
bool MentionsDeviceCode(Code text);

// A file with all that it includes. Pieces of code point into it, so it cannot be moved.
class AscendKernel {
 public:
  struct Loop {
    // Between the brackets after `for` or `while`.
    Code header;
    Code body;
    // Empty if it is not plain.
    Code counter;
  };

  struct Function {
    Code name;
    Code parameters;
    Code body;
    // Whether a loop calls it, directly or not.
    bool repeated = false;
  };

  // `object.name<options>(arguments)`.
  struct Call {
    Code object;
    Code name;
    Code options;
    std::vector<Code> arguments;
    const Function* function = nullptr;
    // Those of its function, the outermost first, less any that runs once.
    std::vector<const Loop*> loops;

    bool Repeated() const { return function->repeated || !loops.empty(); }
    // Empty if there is none.
    Code Argument(size_t place) const { return place < arguments.size() ? arguments[place] : ""; }
  };

  enum class Memory { kUnknown, kGlobal, kUb, kCube, kSomeLocal };

  struct Tensor {
    Code name;
    // What is between the square brackets after it.
    Code offset;
    Memory memory = Memory::kUnknown;
    Code element;

    bool IsLocal() const { return memory != Memory::kUnknown && memory != Memory::kGlobal; }
  };

  explicit AscendKernel(const std::map<std::string, std::string>& texts);
  AscendKernel(const AscendKernel&) = delete;
  AscendKernel& operator=(const AscendKernel&) = delete;

  const CppSource& source() const { return source_; }
  // By path, "<path>:<line>: <cause>" for each file whose brackets do not close.
  const std::map<std::string, std::string>& unparsed() const { return unparsed_; }
  const std::deque<Function>& functions() const { return functions_; }
  // In the order of the text.
  const std::vector<Call>& calls() const { return calls_; }

  // Those whose whole names match an RE2 pattern.
  std::vector<const Call*> Named(const std::string& names) const;
  // In the order in which they first run, as far as calls by name tell.
  std::vector<const Call*> InRunningOrder() const;
  bool IsOwnFunction(Code name) const;
  // Whether it is an instruction of the vector unit.
  bool Computes(const Call& call) const;
  // Whether the device code has a match.
  bool Mentions(const std::string& pattern) const;
  // Null outside device functions.
  const Function* FunctionAt(Code code) const;

  // The tensor that an argument starts with.
  Tensor TensorOf(Code argument) const;
  // Of a constant expression, or of a variable that is assigned one, once.
  std::optional<int64_t> Number(Code expression) const;
  // The expression and, for each name in it, what its function assigns to that name.
  std::string Expanded(Code expression) const;

 private:
  struct Declaration {
    Code name;
    Code element;
    bool is_global = false;
  };

  void ReadFunctions(const CppSource::File& file);
  void ReadBody(const Function& function);
  void ReadTensors();
  void MarkRepeated();
  Memory LocalMemory(Code name) const;

  CppSource source_;
  std::map<std::string, std::string> unparsed_;
  std::deque<Function> functions_;
  std::deque<Loop> loops_;
  std::vector<Call> calls_;
  std::multimap<Code, Declaration> tensors_;
  // The queue or buffer that each tensor comes from, and the position of each of those.
  std::multimap<Code, Code> owners_;
  std::map<Code, Code> positions_;
  bool uses_cube_memory_ = false;
};

// The arguments between the bracket that `rest` starts with and its partner.
std::vector<Code> ArgumentsAt(Code rest);

}  // namespace tuner
