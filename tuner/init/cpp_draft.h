// A study for C++ source while it is being put together, and the parts that several kinds share.
#pragma once

#include <string>

#include "tuner/init/draft.h"
#include "tuner/scan/cpp_source.h"

namespace tuner {

class CppDraft : public Draft {
 public:
  // Both must outlive the draft.
  CppDraft(const SourceFolder& folder, const CppSource& source);

  const SourceFolder& folder() const { return folder_; }
  const CppSource& source() const { return source_; }

  void Found(Code site, const std::string& what) { Draft::Found(source_.Where(site), what); }
  // A constant that was seen and is not tuned. `name` is a piece of the source.
  void Leave(Code name, const std::string& reason) {
    Draft::Leave(source_.Where(name), std::string(name), reason);
  }
  using Draft::Leave;
  // Adds a copy of a file below configs/, unless the folder has one just like it.
  absl::Status CopyShipped(const fs::path& path);

  // Edits each match of `pattern`, as many as `text` has.
  void Edit(const std::string& path, Code text, const std::string& pattern, const DraftEdit& edit);
  // The same, in the file that holds `site`.
  void EditAll(Code site, const std::string& pattern, const DraftEdit& edit);
  // Replaces `part`, which is told from its like by the text from the start of `statement` on.
  void Replace(Code statement, Code part, DraftEdit edit);
  // Puts a tuning-only #include line before `first_use`, among the file's own.
  void Include(Code first_use, const std::string& header);

  // Paths in the study are then relative to this folder, which holds the user's.
  void SetSourceRoot(const fs::path& root);

 private:
  const SourceFolder& folder_;
  const CppSource& source_;
  fs::path path_prefix_;
};

// The tiles, policy and swizzle of the one Catlass kernel, for catlass-space.mustache. Gives the
// model to check the study on, or bad input if there is not exactly one such kernel.
absl::StatusOr<std::string> DraftCatlassSpace(CppDraft& draft);
bool HasCatlassTiles(const CppSource& source);

// Block dims, tile lengths and buffer counts with their rules, for ascend-c-space.mustache. Gives
// the model to check the study on, or bad input if there are none.
absl::StatusOr<std::string> DraftAscendCSpace(CppDraft& draft);

// Tuning-only edits to a program that calls ACL: it takes $TUNER_DEVICE, poisons its outputs, and
// where it uses Catlass's golden functions rejects NaN and caches the reference.
absl::Status DraftAclHooks(CppDraft& draft);

// Sets `build` and `program` from the folder's build files, or lists them as still to do.
absl::Status DraftBuild(CppDraft& draft);

}  // namespace tuner
