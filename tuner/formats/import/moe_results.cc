#include "tuner/formats/import/moe_results.h"

#include <re2/re2.h>

#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/study/moe_names.h"

namespace tuner {
namespace {

Values LayerInName(const std::string& name) {
  Values layer;
  int64_t first = 0;
  int64_t second = 0;
  if (RE2::PartialMatch(name, R"((?i)E=(\d+),N=(\d+))", &first, &second)) {
    layer = {{"E", first}, {"N", second}};
  }
  if (std::string dtype; RE2::PartialMatch(name, R"((?i),dtype=(\w+?)(?:_down)?\b)", &dtype)) {
    layer.Set("dtype", dtype);
  }
  if (RE2::PartialMatch(name, R"((?i),block_shape=\[(\d+), ?(\d+)\])", &first, &second)) {
    layer.Set("block_shape", IntList{first, second});
  }
  if (RE2::PartialMatch(name, "(?i),per_channel_quant=True")) layer.Set("per_channel_quant", true);
  if (RE2::PartialMatch(name, R"((?i)_down\b)")) layer.Set("down_moe", true);
  return layer;
}

// Empty if the name has none.
std::string DeviceInName(const std::string& name, const KnownStudy& known) {
  std::string device;
  RE2::PartialMatch(name, R"((?i),device_name=(.+?)(?:_down)?(?:,|(?: \(\d+\))?\.json|$))",
                    &device);
  const auto alike = std::ranges::find(known.device_models, FoldedName(device), FoldedName);
  if (!device.empty() && alike != known.device_models.end()) return *alike;
  std::ranges::replace(device, '_', ' ');
  return ValidUtf8(device);
}

// A name leaves out what is usual. A study whose cases state it needs a value, in its own spelling.
void AddWhatTheStudyStates(const KnownStudy& known, const Values& asked, Values& layer) {
  const Values usual = UsualMoeLayer();
  for (const std::string& name : known.CaseNames()) {
    const std::string theirs = MoeCaseName(name);
    if (const Value* value = usual.Find(theirs);
        value && !layer.Find(theirs) && !asked.Find(name)) {
      layer.Set(theirs, *value);
    }
    if (theirs != "dtype" || layer.Find(theirs) == nullptr) continue;
    const auto means_it = [&](const Values& one) {
      return one.Find(name) && MoeDtype(*one.Find(name)) == MoeDtype(*layer.Find(theirs));
    };
    std::vector<Values> cases = {asked};
    cases.insert(cases.end(), known.cases.begin(), known.cases.end());
    if (const auto same = std::ranges::find_if(cases, means_it); same != cases.end()) {
      layer.Set(theirs, *same->Find(name));
    }
  }
}

}  // namespace

absl::Status CompleteMoeResults(ResultsFile& file, const ImportOptions& options,
                                const KnownStudy& known) {
  const std::string name = fs::path(options.file).filename();
  const std::vector<std::string> case_names = known.CaseNames();
  ASSIGN_OR_RETURN(const Values asked, ParsePairsLike(options.case_pairs, case_names));
  Values layer = LayerInName(name);
  for (const auto& [part, value] : layer) {
    // Else the files of two dtypes would become one case.
    if (known.exists() && !known.is_declared &&
        !std::ranges::count(case_names, part, MoeCaseName) &&
        !std::ranges::count(options.ignored_columns, part)) {
      return BadInput(
          "its name says {}, which the cases of '{}' lack; import under another name, or --ignore "
          "{}",
          FormatPairs({{part, value}}), options.study, part);
    }
  }
  AddWhatTheStudyStates(known, asked, layer);
  const std::string device = DeviceInName(name, known);
  for (ForeignResult& result : file.results) {
    result.case_values.SetAll(layer);
    result.case_values = InStudyNames(result.case_values, case_names, MoeCaseName);
    result.configuration =
        InStudyNames(result.configuration, known.ParameterNames(), MoeParameterName);
    result.device_model = device;
  }
  file.notes.emplace_back("the file has no times, so these are starting points for a search");
  return absl::OkStatus();
}

}  // namespace tuner
