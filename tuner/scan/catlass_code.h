// The aliases with which a program picks its Catlass kernel: tiles, policies and element types.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/scan/cpp_source.h"

namespace tuner {

// `using L1TileShape = GemmShape<128, 256, 256>;`, or any other shape.
struct TileAlias {
  Code statement;
  Code name;
  Code type;
  // Of a std::conditional_t, the branch that is taken, or the last if `is_undecided`.
  Application shape;
  bool is_undecided = false;
  // Nothing for one that is not constant.
  std::vector<std::optional<int64_t>> sides;

  bool IsConstant() const;
  // 0 or 1 for a matmul's L0 and L1 tile.
  std::optional<int> MatmulLevel() const;
};
bool HasTileAlias(Code code);
std::vector<TileAlias> TileAliases(const CppSource& source);
// `kN` of `Int<kN>`, and `128` of `_128`.
Code BareSide(Code side);

// The dispatch policy of a block.
struct PolicyAlias {
  Code statement;
  Code type;
  // With no arguments if it is no template.
  Application policy;
  // What each of its template's parameters is for: "unit_flag", "shuffle_k", "stages", "l1_stages",
  // "l1a_stages" to "l0c_stages", or "-". Empty if the policy is not known.
  std::vector<std::string> roles;

  bool IsForAttention() const;
};
std::vector<PolicyAlias> PolicyAliases(Code code);

// Of the elements of operand "A" or "B". Nothing if they are not known.
struct Element {
  Code type;
  int bits;
};
std::optional<Element> ElementOf(const CppSource& source, Code code, const std::string& operand);

}  // namespace tuner
