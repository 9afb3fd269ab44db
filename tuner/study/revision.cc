#include "tuner/study/revision.h"

#include <map>

#include "common/files/hash.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

constexpr size_t kRevisionDigits = 24;

template <typename Step>
Step WithoutTimeout(Step step) {
  step.clear_timeout_seconds();
  return step;
}

std::string IdentityOfPairs(const std::string& text) {
  return ParsePairs(text).value_or(Values()).Identity();
}

// By the cases' identities, those of their baselines that differ from the study's.
std::map<std::string, std::string> OwnBaselines(const v1::Study& study) {
  std::map<std::string, std::string> own;
  const Values common = ParsePairs(study.baseline()).value_or(Values());
  for (const v1::Case& one : study.cases()) {
    Values baseline = common;
    baseline.SetAll(ParsePairs(one.baseline()).value_or(Values()));
    if (baseline != common) own[IdentityOfPairs(one.values())] = baseline.Identity();
  }
  return own;
}

}  // namespace

std::string RevisionOf(const v1::Study& study, const v1::Tree& tree) {
  v1::Study measured;
  *measured.mutable_derived() = study.derived();
  *measured.mutable_edits() = study.edits();
  if (measured.SerializeAsString().find("hw.") != std::string::npos) {
    measured.set_hardware(IdentityOfPairs(study.hardware()));
  }
  // These values then stand for the unedited source.
  if (study.baseline_as_is()) measured.set_baseline(IdentityOfPairs(study.baseline()));
  for (const v1::Parameter& parameter : study.parameters()) {
    if (!parameter.has_patch() && parameter.patches().empty()) continue;
    v1::Parameter& patched = *measured.add_parameters() = parameter;
    patched.mutable_patch()->clear_description();
    for (v1::Patch& patch : *patched.mutable_patches()) patch.clear_description();
  }
  measured.set_setup(study.setup());
  *measured.mutable_build() = WithoutTimeout(study.build());
  *measured.mutable_prepare() = WithoutTimeout(study.prepare());
  *measured.mutable_check() = WithoutTimeout(study.check());
  *measured.mutable_measure() = WithoutTimeout(study.measure());
  *measured.mutable_reference() = WithoutTimeout(study.reference());
  if (study.has_worker()) *measured.mutable_worker() = WithoutTimeout(study.worker());
  *measured.mutable_outcome_patterns() = study.outcome_patterns();

  Hasher hasher;
  hasher.AddField(measured.SerializeAsString());
  // A map's serialised order is arbitrary.
  const std::map<std::string, std::string> variables(study.variables().begin(),
                                                     study.variables().end());
  for (const auto& [name, value] : variables) hasher.AddField(name).AddField(value);
  if (study.baseline_as_is()) {
    for (const auto& [values, baseline] : OwnBaselines(study)) {
      hasher.AddField(values).AddField(baseline);
    }
  }
  for (const v1::FileEntry& entry : tree.entries()) {
    // A folder that holds only logs or profiles comes and goes, and is empty to us.
    if (!entry.folder()) hasher.AddField(entry.SerializeAsString());
  }
  return hasher.Finish().substr(0, kRevisionDigits);
}

}  // namespace tuner
