#include "tuner/study/moe_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <initializer_list>

#include "common/text/text.h"

namespace tuner {
namespace {

// Each line is an engine's name, followed by other names for the same.
std::string FirstOfItsLine(std::string_view name, std::initializer_list<const char*> lines) {
  const std::string folded = FoldedName(name);
  for (const char* line : lines) {
    const std::vector<std::string> names = absl::StrSplit(line, ' ');
    for (const std::string& one : names) {
      if (FoldedName(one) == folded) return names.front();
    }
  }
  return "";
}

}  // namespace

std::string MoeCaseName(std::string_view name) {
  return FirstOfItsLine(name, {"M tokens num_tokens batch batch_size", "E experts num_experts", "N",
                               "dtype", "block_shape", "per_channel_quant", "down_moe"});
}

std::string MoeParameterName(std::string_view name) {
  return FirstOfItsLine(name, {"BLOCK_SIZE_M block_m tile_m", "BLOCK_SIZE_N block_n tile_n",
                               "BLOCK_SIZE_K block_k tile_k", "GROUP_SIZE_M group_m", "num_warps",
                               "num_stages", "num_ctas", "maxnreg", "waves_per_eu",
                               "matrix_instr_nonkdim", "kpack", "SPLIT_K", "USE_TMA"});
}

std::optional<std::string> MoeDtype(const Value& dtype) {
  std::string text = absl::AsciiStrToLower(ToText(dtype));
  if (text.starts_with("torch.")) text.erase(0, text.find('.') + 1);
  const std::string usual = FirstOfItsLine(
      text,
      {"auto fp16 bf16 float16 bfloat16 half", "float32 fp32 float", "fp8_w8a8 fp8 float8_e4m3fn"});
  if (!usual.empty()) return usual == "auto" ? "" : usual;
  // The others name the weights' type and the activations', as int8_w8a16 does.
  const bool names_both = IsIdentifier(text) && ("_" + text).find("_w") != std::string::npos;
  return names_both ? std::optional(text) : std::nullopt;
}

Values InStudyNames(const Values& values, const std::vector<std::string>& names,
                    std::string (*engine_name)(std::string_view)) {
  Values renamed;
  for (const auto& [name, value] : values) {
    const std::string theirs = engine_name(name);
    const auto own = std::ranges::find(names, theirs, engine_name);
    renamed.Set(
        own != names.end() && !theirs.empty() && !std::ranges::count(names, name) ? *own : name,
        value);
  }
  return renamed;
}

Values UsualMoeLayer() {
  return {{"dtype", std::string("auto")},
          {"block_shape", IntList{0, 0}},
          {"per_channel_quant", false},
          {"down_moe", false}};
}

Values AsMoeCase(const Values& case_values) {
  Values all = UsualMoeLayer();
  for (const auto& [name, value] : case_values) {
    const std::string theirs = MoeCaseName(name);
    const std::optional<std::string> dtype = theirs == "dtype" ? MoeDtype(value) : std::nullopt;
    if (dtype != "") all.Set(theirs.empty() ? name : theirs, dtype ? Value(*dtype) : value);
  }
  return all;
}

}  // namespace tuner
