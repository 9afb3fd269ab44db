// The names in the fused-MoE configuration files of vLLM and SGLang, and a study's for the same.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/values/value.h"

namespace tuner {

// The engines' name for one of a study's: "E" for num_experts, "BLOCK_SIZE_M" for block_m. Empty if
// they have none.
std::string MoeCaseName(std::string_view name);
std::string MoeParameterName(std::string_view name);

// As a file's name has it: empty for 16-bit floats. Nothing if no engine would ask for it.
std::optional<std::string> MoeDtype(const Value& dtype);

// With each name replaced by the one of `names` that means the same to the engines, if there is
// one.
Values InStudyNames(const Values& values, const std::vector<std::string>& names,
                    std::string (*engine_name)(std::string_view));

// What a file's name leaves out.
Values UsualMoeLayer();
// With those, and in the engines' words, so that a study's case and a file's can be compared.
Values AsMoeCase(const Values& case_values);

}  // namespace tuner
