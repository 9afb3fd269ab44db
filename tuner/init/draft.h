// A study for C++ source while it is being put together, and the parts that several kinds share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tuner/init/scaffold.h"
#include "tuner/scan/cpp_source.h"

namespace tuner {

struct DraftEdit {
  std::string replacement;
  std::string when;
  // Why the edit serves tuning alone, if it does.
  std::string tuning_only;
};

class Draft {
 public:
  // Both must outlive the draft.
  Draft(const SourceFolder& folder, const CppSource& source);

  const SourceFolder& folder() const { return folder_; }
  const CppSource& source() const { return source_; }
  const Values& baseline() const { return baseline_; }

  void Found(Code site, const std::string& what);
  void ToDo(const std::string& what);
  void Set(const std::string& field, const std::string& text) { fields_.texts[field] = text; }
  void Append(const std::string& list, const Fields& item) { fields_.lists[list].push_back(item); }
  void SetBaseline(const std::string& name, const Value& value) { baseline_.Set(name, value); }
  // A parameter whose values are `values` and the one that it has now.
  void AddParameter(const std::string& name, std::set<int64_t> values, int64_t now);
  void AddFile(const std::string& path, const std::string& text) { scaffold_.files[path] = text; }
  // Adds a copy of a file below configs/, unless the folder has one just like it.
  absl::Status CopyShipped(const fs::path& path);

  // Edits each match of `pattern`, as many as `text` has. The same edit again is left out.
  void Edit(const std::string& path, Code text, const std::string& pattern, const DraftEdit& edit);
  // The same, in the file that holds `site`.
  void EditAll(Code site, const std::string& pattern, const DraftEdit& edit);
  // Replaces `part`, which is told from its like by the text from the start of `statement` on.
  void Replace(Code statement, Code part, DraftEdit edit);
  // Puts a tuning-only #include line before `first_use`, among the file's own.
  void Include(Code first_use, const std::string& header);

  // Paths in the study are then relative to this folder, which holds the user's.
  void SetSourceRoot(const fs::path& root);

  // `kind` names the template.
  absl::StatusOr<Scaffold> Finish(const std::string& kind, const std::string& device_model);

 private:
  const SourceFolder& folder_;
  const CppSource& source_;
  fs::path path_prefix_;
  Scaffold scaffold_;
  Fields fields_;
  Values baseline_;
};

// The tiles, policy and swizzle of the one Catlass kernel, for catlass-space.mustache. Gives the
// model to check the study on, or bad input if there is not exactly one such kernel.
absl::StatusOr<std::string> DraftCatlassSpace(Draft& draft);
bool HasCatlassTiles(const CppSource& source);

// Block dims, tile lengths and buffer counts with their rules, for ascend-c-space.mustache. Gives
// the model to check the study on, or bad input if there are none.
absl::StatusOr<std::string> DraftAscendCSpace(Draft& draft);

// Tuning-only edits to a program that calls ACL: it takes $TUNER_DEVICE, poisons its outputs, and
// where it uses Catlass's golden functions rejects NaN and caches the reference.
absl::Status DraftAclHooks(Draft& draft);

// Sets `build` and `program` from the folder's build files, or lists them as still to do.
absl::Status DraftBuild(Draft& draft);

}  // namespace tuner
