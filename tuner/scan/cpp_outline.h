// The functions, assignments, calls and loops of one C++ file, as far as its tokens tell.
#pragma once

#include <string>
#include <vector>

#include "tuner/scan/cpp_tokens.h"

namespace tuner {

struct CppOutline {
  // A definition. A macro with parameters counts as one.
  struct Function {
    // That of a kernel which a macro names, as in `add_##TYPE`, ends before the `##`.
    Code name;
    std::vector<Code> parameters;
    // From its name to the end of its body.
    Code whole;
    Code body;
    bool is_macro = false;
    bool is_kernel = false;
    bool is_on_device = false;
  };

  struct Template {
    Code name;
    std::vector<Code> parameters;
  };

  // `name = value`, with or without a type or an object before it, or a `#define`.
  struct Assignment {
    enum Kind { kConstant, kVariable, kDefaultArgument, kStore, kUpdate };
    Kind kind;
    // From the start of the statement to the end of the value.
    Code statement;
    Code name;
    // Empty where it is out of sight, as after `&name`.
    Code value;
  };

  // `name<options><<<launch>>>(arguments)`, with at least one of the three. Also `if (...)`.
  struct Call {
    // With the objects and namespaces before the name.
    Code whole;
    Code name;
    std::vector<Code> options;
    std::vector<Code> launch;
    std::vector<Code> arguments;
  };

  struct Loop {
    Code condition;
    // What the counter is compared with, and what is added to it. Either may be empty.
    Code bound;
    Code step;
  };

  // One dimension of an array's declaration.
  struct Extent {
    Code statement;
    Code size;
  };

  explicit CppOutline(Code code);

  // The innermost that holds `code`, or null.
  const Function* FunctionAt(Code code) const;

  std::vector<Function> functions;
  std::vector<Template> templates;
  std::vector<Assignment> assignments;
  std::vector<Call> calls;
  std::vector<Loop> loops;
  std::vector<Extent> extents;
  // The text after each `#pragma`.
  std::vector<Code> pragmas;
};

// The name that a parameter declares: `size` of `const int size = 0`.
Code DeclaredName(Code parameter);

}  // namespace tuner
