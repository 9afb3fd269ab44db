// What each named number in C++ does: where it flows, and what it sizes on the way.
// Values are followed by name alone, through assignments, arguments and the tiling's fields.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "tuner/scan/cpp_source.h"

namespace tuner {

// A name in an expression.
struct Term {
  enum Part {
    // The expression is this value, or a fixed multiple, or the least or greatest of a few.
    kWhole,
    kFactor,
    kDividend,
    kAddend,
    kDivisor,
    // What the value is rounded to.
    kAlignment,
    kOther,
  };
  Code name;
  Part part;
};
std::vector<Term> TermsOf(Code expression);

// `tile` of `set_tile` and `get_tile`.
Code FieldName(Code name);

enum class Effect {
  // These three show a tile whatever else is known.
  kStepsLoop,
  kSplitsWork,
  kIsTileArgument,

  kBoundsLoop,
  kSizesBuffer,
  kDividesBuffer,
  kSizesCopy,
  kIsTemplateArgument,
  kDivides,
  kCountsBuffers,
  kCountsBlocks,
  kCountsThreads,
  kUnrolls,

  // These speak against tuning it. Data may be a workspace; an input is what the host copies.
  kSizesData,
  kSizesInput,
  kIsDivided,
  kAligns,
  kIsCompared,
};
using Effects = std::set<Effect>;

class ValueFlow {
 public:
  // A value that a name gets.
  struct Flow {
    Code name;
    Code value;
    Code statement;
    std::vector<Term> terms;
    // Whether the name is a parameter and the value an argument.
    bool is_argument = false;
  };

  // The source must outlive it.
  explicit ValueFlow(const CppSource& source);

  const std::vector<Flow>& flows() const { return flows_; }
  // Those into `name`. A `scope` that is not empty is the function of a local name.
  std::vector<const Flow*> Into(Code name, Code scope = {}) const;
  bool IsRead(Code name, Code scope = {}) const;
  Effects EffectsOf(Code name, Code scope = {}) const;
  // The names that hold its value unchanged, itself among them.
  std::set<Code> CopiesOf(Code name) const;
  // The names that are computed from it, however indirectly.
  std::set<Code> Downstream(Code name) const;
  // Whether more is done with it than to copy it, or to refuse a problem that is too large.
  bool Matters(Code name) const;
  // Whether a loop up to `whole` goes in steps of `part`.
  bool StepsThrough(Code part, Code whole) const;

 private:
  // A place where an expression has an effect.
  struct Use {
    Effect effect;
    Term term;
  };

  void ReadCall(const CppOutline::Call& call);
  void ReadArguments(const CppOutline::Call& call, const std::vector<Code>& parameters,
                     const std::vector<Code>& arguments);
  void ReadLibraryCall(const CppOutline::Call& call);
  void ReadOtherUses(const CppOutline& outline);
  void ReadQuotients();
  void AddFlow(Code name, Code value, Code statement, bool is_argument = false);
  void AddUse(Effect effect, Code expression, const std::set<Term::Part>& parts);
  // The names from which a value reaches a use with this effect, as one of `parts`.
  std::set<Code> Upstream(const Effects& effects, const std::set<Term::Part>& parts) const;
  bool SizesInput(Code name, Code scope) const;
  std::set<Code> Reached(Code name, Code scope, const std::set<Term::Part>& parts) const;

  const CppSource& source_;
  std::multimap<Code, const std::vector<Code>*> parameters_;
  std::multimap<Code, const std::vector<Code>*> template_parameters_;
  std::vector<Flow> flows_;
  // By the name that gets the value, and by each name that is read.
  std::multimap<Code, size_t> flows_into_;
  std::multimap<Code, std::pair<Term, size_t>> flows_from_;
  std::multimap<Code, Use> uses_;
  // Each word of the source, where it is not being given a value.
  std::multimap<Code, Code> reads_;
};

}  // namespace tuner
