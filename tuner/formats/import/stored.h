// What the database already holds of the study that a file is imported into.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tuner/formats/import/naming.h"
#include "tuner/formats/import/results.h"
#include "tuner/v1/store.pb.h"

namespace tuner {

class StoreClient;

class ImportTarget {
 public:
  // `store` outlives this, and may be null: the study is then new.
  static absl::StatusOr<ImportTarget> Read(const StoreClient* store, const std::string& name);

  const KnownStudy& known() const { return known_; }
  // The newest import's search on that model, or null.
  const v1::Search* LastImport(const std::string& device_model) const;

  // For the methods below: takes in the trials on these cases, given by their Identity().
  absl::Status LoadTrials(const std::set<std::string>& cases);

  // Whether the result is stored on the model: under any revision, with the same case,
  // configuration, outcome and check, and a time that differs by no more than re-saving does.
  bool Has(const ForeignResult& result, const std::string& device_model) const;
  // Nothing if the result is stored, and else an id for it that depends on its content alone. Each
  // stored trial stands for one result only, so a file's repeats are all kept.
  std::optional<std::string> NewId(const ForeignResult& result);

 private:
  const StoreClient* store_ = nullptr;
  KnownStudy known_;
  std::vector<v1::KeySummary> keys_;
  std::map<std::string, v1::Search> last_imports_;
  // The stored times that no result has matched yet, by all else that makes trials the same.
  std::unordered_map<std::string, std::multiset<double>> times_;
  std::unordered_set<std::string> ids_;
  // For each content, how many ids were tried.
  std::unordered_map<std::string, size_t> repeats_;
};

}  // namespace tuner
