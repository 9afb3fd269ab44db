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
  // The code of the kernel that is tuned. A reference to it does not follow Narrow().
  const CppSource& source() const { return part_ ? *part_ : whole_; }
  const CppSource& whole_source() const { return whole_; }
  void Narrow(CppSource part) { part_ = std::move(part); }
  // The file with main(), if the kernel is in it or in its headers. Else empty.
  const std::string& program_file() const { return program_file_; }
  void SetProgramFile(const std::string& path) { program_file_ = path; }
  bool has_kernel() const { return !source().FindAll(R"(__global__|CATLASS_GLOBAL)").empty(); }

  void SetForAscend950(bool is_for_950) { is_for_950_ = is_for_950; }
  // The model on which the study is checked.
  std::string AscendModel() const { return is_for_950_ ? "Ascend950PR_9589" : "Ascend910B3"; }
  // Gives whether the code as it stands obeys the rule there. It runs, so a rule that it breaks was
  // misread. One that no parameter affects is not written either.
  bool RequireIfObeyed(const std::string& rule, const std::string& why);
  // The parameter that is named after `stem` and is `now` in the baseline, added if there is none.
  std::string SharedParameter(const std::string& stem, const std::set<int64_t>& values,
                              int64_t now);

  void Found(Code site, const std::string& what) { Draft::Found(source().Where(site), what); }
  // A constant that was seen and is not tuned. `name` is a piece of the source.
  void Leave(Code name, const std::string& reason) {
    Draft::Leave(source().Where(name), std::string(name), reason);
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
  // Whether Replace() has been given a part that holds `code`.
  bool IsEdited(Code code) const;
  // The constants that stand in what an edit replaces.
  void NoteReplaced(Code name) { replaced_names_.insert(name); }
  bool IsReplaced(Code name) const { return replaced_names_.contains(name); }
  // Puts a tuning-only #include line before `first_use`, among the file's own.
  void Include(Code first_use, const std::string& header);

  // Paths in the study are then relative to this folder, which holds the user's.
  void SetSourceRoot(const fs::path& root);
  const fs::path& source_root() const { return source_root_; }
  fs::path PathInStudy(const fs::path& path) const { return path_prefix_ / path; }

 private:
  const SourceFolder& folder_;
  const CppSource& whole_;
  std::optional<CppSource> part_;
  std::string program_file_;
  bool is_for_950_ = false;
  fs::path source_root_;
  fs::path path_prefix_;
  std::vector<Code> edited_;
  std::set<Code> replaced_names_;
  std::set<std::string> rules_;
};

// Narrows the draft's source to one kernel with its host code: that which `names` stand for, or
// else the first. Bad input if kernels in several folders leave the choice open.
absl::Status ChooseKernel(CppDraft& draft, const std::vector<std::string>& names);
// The same for any program: to the functions that are named, if any are, their callers and callees.
absl::Status ChooseFunctions(CppDraft& draft, const std::vector<std::string>& names);

// The tiles, policy and swizzle of the one Catlass kernel, for catlass-space.mustache. Gives the
// model to check the study on, or bad input if there is not exactly one such kernel.
absl::StatusOr<std::string> DraftCatlassSpace(CppDraft& draft);
bool HasCatlassTiles(const CppSource& source);

// Constants and the host's tiling with their rules, for ascend-c-space.mustache. Gives
// the model to check the study on, or bad input if there are none.
absl::StatusOr<std::string> DraftAscendCSpace(CppDraft& draft);

// Tuning-only edits to a program that calls ACL: it takes $TUNER_DEVICE, poisons its outputs, and
// where it uses Catlass's golden functions rejects NaN and caches the reference.
absl::Status DraftAclHooks(CppDraft& draft);

// Makes the CMake project that the folder is a part of the study's source. Call it before any edit.
void FindProject(CppDraft& draft);
// Sets `build` and `program` from the folder's build files, or lists them as still to do.
absl::Status DraftBuild(CppDraft& draft);

}  // namespace tuner
