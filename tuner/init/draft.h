// A study while it is being put together, for every kind. It alone turns parameters, rules and
// edits into the study's text, through the partials `space`, `baseline` and `edits`.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/init/scaffold.h"

namespace tuner {

struct DraftEdit {
  std::string replacement;
  std::string when;
  // Why the edit serves tuning alone, if it does.
  std::string tuning_only;
  // Whether values are written as Python has them.
  bool python = false;
  // Of the file, for the reader. 0 if there is none to name.
  int line = 0;
};

class Draft {
 public:
  explicit Draft(const std::string& study_name);

  const Values& baseline() const { return baseline_; }
  const std::vector<LeftConstant>& left() const { return scaffold_.left; }

  // What `init` says. `place` is "<file>:<line>". The same again is left out.
  void Found(const std::string& place, const std::string& what);
  // A constant that was seen and is not tuned.
  void Leave(const std::string& place, const std::string& name, const std::string& reason);
  void ToDo(const std::string& what);

  // Fields of the kind's own template.
  void Set(const std::string& field, const std::string& text) { fields_.texts[field] = text; }
  bool IsSet(const std::string& field) const { return fields_.texts.contains(field); }
  void Append(const std::string& list, const Fields& item) { fields_.lists[list].push_back(item); }

  // Starts a paragraph of the space. Parameters and rules go to the last, in the order of the
  // calls.
  void BeginSite(const std::string& title);
  void SetBaseline(const std::string& name, const Value& value) { baseline_.Set(name, value); }
  // A parameter whose values are `values` and the one that it has now.
  void AddParameter(const std::string& name, std::set<int64_t> values, int64_t now);
  // The same for ints, bools or texts, all of the type of `now`.
  void AddChoice(const std::string& name, std::vector<Value> values, const Value& now);
  void AddUnrollList(const std::string& name, const IntList& factors, int max_length,
                     const IntList& now);
  void Derive(const std::string& name, const std::string& expression, const std::string& why = "");
  void Require(const std::string& expression, const std::string& why = "");

  // An edit whose pattern has `count` matches. The same edit again is left out.
  void AddEdit(const std::string& path, const std::string& pattern, size_t count,
               const DraftEdit& edit);
  void AddFile(const std::string& path, const std::string& text) { scaffold_.files[path] = text; }

  // The study's text. `kind` names the template.
  absl::StatusOr<std::string> RenderStudy(const std::string& kind) const;
  // With that text as config.pb.
  absl::StatusOr<Scaffold> Finish(const std::string& kind, const std::string& device_model);

 private:
  void AddToSite(const Fields& entry);

  Scaffold scaffold_;
  Fields fields_;
  Values baseline_;
};

}  // namespace tuner
