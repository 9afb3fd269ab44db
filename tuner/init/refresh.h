// Brings a study up to date with its source, and keeps what the user has made of it. Comments at
// the end of the study note what `init` wrote, which tells that from the user's own lines.
#pragma once

#include <string>
#include <vector>

#include "tuner/init/scaffold.h"
#include "tuner/source/source_tree.h"

namespace tuner {

// What `init` was told.
struct InitRequest {
  // Its parts are empty where the study does not say.
  static InitRequest NotedIn(const std::string& study_text);

  std::string kind;
  std::vector<std::string> only;
  std::vector<std::string> functions;
  std::string device;
};

// The comments that end a study which `init` has drafted.
std::string NotesOn(const InitRequest& request, const std::string& draft);

struct Refresh {
  // The files that change, by their paths in the folder. A new one is not in `before`.
  FileTexts before;
  FileTexts after;
  std::vector<std::string> to_do;
};

// `fresh` is what `init` would write today. It writes nothing.
absl::StatusOr<Refresh> PlanRefresh(const fs::path& folder, const InitRequest& request,
                                    const Scaffold& fresh);

}  // namespace tuner
