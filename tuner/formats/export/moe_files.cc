#include "tuner/formats/export/moe_files.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/text/format.h"
#include "common/values/json.h"
#include "common/values/pairs.h"
#include "tuner/study/moe_names.h"

namespace tuner {
namespace {

// Under the engines' names, and without those that they lack.
absl::StatusOr<Values> InEngineNames(const Values& values,
                                     std::string (*engine_name)(std::string_view)) {
  Values renamed;
  std::map<std::string, std::string> sources;
  for (const auto& [name, value] : values) {
    const std::string theirs = engine_name(name);
    if (theirs.empty()) continue;
    if (const auto [other, is_new] = sources.emplace(theirs, name); !is_new) {
      return BadInput("both '{}' and '{}' could be the engine's {}", other->second, name, theirs);
    }
    renamed.Set(theirs, value);
  }
  return renamed;
}

absl::StatusOr<int64_t> PositiveIn(const Values& values, const std::string& name) {
  const Value* value = values.Find(name);
  if (value == nullptr) {
    return BadInput("the engine needs {}, which the study lacks; give --set {}=NUMBER", name, name);
  }
  const auto* whole = std::get_if<int64_t>(value);
  if (whole != nullptr && *whole > 0) return *whole;
  return BadInput("{} must be a whole number above 0, not '{}'", name, ToText(*value));
}

absl::StatusOr<bool> IsOnIn(const Values& values, const std::string& name) {
  const Value* value = values.Find(name);
  if (value == nullptr) return false;
  if (const std::optional<double> number = AsNumber(*value)) return *number != 0;
  return BadInput("{} must be true or false, not '{}'", name, ToText(*value));
}

class MoeWriter {
 public:
  MoeWriter(const ExportTable& table, Engine engine, const Values& given)
      : table_(table), is_vllm_(engine == Engine::kVllm), given_(given) {}

  absl::StatusOr<MoeFiles> Write() {
    RETURN_IF_ERROR(CheckGiven());
    ASSIGN_OR_RETURN(const std::string folder, Folder());
    ASSIGN_OR_RETURN(device_, DeviceName());
    for (const ExportTable::Row& row : table_.rows) {
      RETURN_IF_ERROR(WithContext(Add(row), "the case '" + FormatPairs(row.case_values) + "'"));
    }
    if (files_.empty()) return NotFound("each choice has failed a check on another case");
    if (!unknown_.empty()) {
      written_.notices.push_back("left out parameters that the engine's kernel does not take: " +
                                 Listed({unknown_.begin(), unknown_.end()}));
    }
    for (const auto& [name, entries] : files_) {
      Json json;
      for (const auto& [tokens, entry] : entries) json[std::to_string(tokens)] = entry.config;
      written_.texts[folder + name] = json.dump(4) + "\n";
      written_.cases += entries.size();
    }
    return std::move(written_);
  }

 private:
  struct Entry {
    Values case_values;
    Json config;
  };

  absl::Status CheckGiven() const {
    for (const std::string& name : given_.Names()) {
      if (MoeCaseName(name).empty() && !Takes(MoeParameterName(name)) && name != "device_name" &&
          name != "triton_version") {
        return BadInput(
            "--set names '{}', which is not E, N, M, dtype, block_shape, per_channel_quant, "
            "down_moe, device_name, triton_version or a parameter of the engine's kernel",
            name);
      }
    }
    return absl::OkStatus();
  }

  // The engine passes each key to its kernel, where an unknown one is an error.
  bool Takes(const std::string& parameter) const {
    return !parameter.empty() && parameter != (is_vllm_ ? "USE_TMA" : "SPLIT_K");
  }

  absl::StatusOr<std::string> Folder() const {
    if (is_vllm_) return "";
    const Value* given = given_.Find("triton_version");
    std::string version;
    if (!RE2::PartialMatch(given != nullptr ? "triton " + ToText(*given) : table_.toolchain,
                           R"((?i)\btriton[ =:]+(\d+\.\d+\.\d[\w.+]*))", &version)) {
      return BadInput(
          "SGLang's folder is named for the version of Triton, which the study's toolchain command "
          "did not print; give it whole, as in --set triton_version=3.4.0");
    }
    std::ranges::replace(version, '.', '_');
    return "configs/triton_" + version + "/";
  }

  absl::StatusOr<std::string> DeviceName() const {
    const Value* given = given_.Find("device_name");
    std::string name = given != nullptr ? ToText(*given) : table_.device_model;
    RE2::GlobalReplace(&name, is_vllm_ ? "[ /]" : " ", "_");
    if (name.find('/') != std::string::npos) {
      return BadInput("no file can be named for the device '{}'; give --set device_name=NAME",
                      name);
    }
    // vLLM has one file for the whole family.
    const bool is_h200 = RE2::PartialMatch(name, "(^|_)H200(_|$)");
    return is_vllm_ && is_h200 && given == nullptr ? "NVIDIA_H200" : name;
  }

  absl::StatusOr<Values> WithGiven(const Values& values,
                                   std::string (*engine_name)(std::string_view)) const {
    ASSIGN_OR_RETURN(Values all, InEngineNames(values, engine_name));
    ASSIGN_OR_RETURN(const Values given, InEngineNames(given_, engine_name));
    all.SetAll(given);
    return all;
  }

  absl::Status Add(const ExportTable::Row& row) {
    if (row.exact_only) {
      written_.notices.push_back(fmt::format(
          "left out '{}': its choice has failed a check on another case, and the engine would use "
          "it for sizes nearby",
          FormatPairs(row.case_values)));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Values layer, WithGiven(row.case_values, MoeCaseName));
    ASSIGN_OR_RETURN(const int64_t tokens, PositiveIn(layer, "M"));
    ASSIGN_OR_RETURN(const std::string name, FileName(layer));
    ASSIGN_OR_RETURN(const Json config, ConfigOf(table_.configurations[row.configuration], name));
    const auto [entry, is_new] = files_[name].try_emplace(tokens, Entry{row.case_values, config});
    if (is_new) return absl::OkStatus();
    return BadInput("the engine cannot tell it from '{}'; choose with --case",
                    FormatPairs(entry->second.case_values));
  }

  absl::StatusOr<std::string> FileName(const Values& layer) const {
    ASSIGN_OR_RETURN(const int64_t experts, PositiveIn(layer, "E"));
    ASSIGN_OR_RETURN(const int64_t columns, PositiveIn(layer, "N"));
    std::string name = fmt::format("E={},N={},device_name={}", experts, columns, device_);
    if (const Value* value = layer.Find("dtype")) {
      const std::optional<std::string> dtype = MoeDtype(*value);
      if (!dtype) {
        return BadInput("the engine has no dtype '{}'; give its own, as in --set dtype=int8_w8a16",
                        ToText(*value));
      }
      if (!dtype->empty()) name += ",dtype=" + *dtype;
    }
    if (const Value* value = layer.Find("block_shape")) {
      const auto* sizes = std::get_if<IntList>(value);
      if (sizes == nullptr || sizes->size() != 2 || std::ranges::min(*sizes) < 0) {
        return BadInput("block_shape must be two sizes, or 0,0 for none, not '{}'", ToText(*value));
      }
      if (std::ranges::min(*sizes) > 0) {
        name += ",block_shape=[" + absl::StrJoin(*sizes, is_vllm_ ? "," : ", ") + "]";
      }
    }
    ASSIGN_OR_RETURN(const bool per_channel, IsOnIn(layer, "per_channel_quant"));
    ASSIGN_OR_RETURN(const bool down, IsOnIn(layer, "down_moe"));
    if (per_channel && !is_vllm_) name += ",per_channel_quant=True";
    if (down && !is_vllm_) name += "_down";
    return name + ".json";
  }

  absl::StatusOr<Json> ConfigOf(const Values& configuration, const std::string& file_name) {
    for (const std::string& name : configuration.Names()) {
      if (!Takes(MoeParameterName(name))) unknown_.insert(name);
    }
    ASSIGN_OR_RETURN(const Values all, WithGiven(configuration, MoeParameterName));
    // For weights that are quantised alone and in blocks, the engine can choose these itself.
    const bool chooses_n_and_k = RE2::PartialMatch(file_name, "a16,block_shape=");
    for (const std::string name :
         {"BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K", "GROUP_SIZE_M"}) {
      if (chooses_n_and_k && !name.ends_with('M') && all.Find(name) == nullptr) continue;
      RETURN_IF_ERROR(PositiveIn(all, name).status());
    }
    Values taken;
    for (const auto& [name, value] : all) {
      if (!AsNumber(value)) return BadInput("{} must be a number, not '{}'", name, ToText(value));
      if (Takes(name)) taken.Set(name, value);
    }
    return ToJson(taken);
  }

  const ExportTable& table_;
  const bool is_vllm_;
  const Values& given_;
  std::string device_;
  // By the file's name, and then by the number of tokens.
  std::map<std::string, std::map<int64_t, Entry>> files_;
  std::set<std::string> unknown_;
  MoeFiles written_;
};

}  // namespace

absl::StatusOr<MoeFiles> WriteMoeFiles(const ExportTable& table, Engine engine,
                                       const Values& given) {
  return MoeWriter(table, engine, given).Write();
}

}  // namespace tuner
