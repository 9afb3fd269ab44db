// From the arguments that several commands share to the things that they name.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tuner/cli/commands.h"
#include "tuner/fleet/runners.h"
#include "tuner/study/study.h"

namespace tuner {

// The file of each study that comes with tuner, by the name of its folder.
std::map<std::string, fs::path> ReadyStudies();

// A file, a folder that holds config.pb, or the name of a ready study. Files that the database
// knows `tuner apply` to have written count as their originals.
absl::StatusOr<std::unique_ptr<const Study>> LoadStudy(const CommonArguments& common,
                                                       const std::string& argument);

// The same for a --study option, which must be of the study `name`. Null if it was not given.
absl::StatusOr<std::unique_ptr<const Study>> LoadStudyNamed(const CommonArguments& common,
                                                            const std::string& argument,
                                                            const std::string& name);

// With the devices of the kind that the study asks for.
RunnerChoice ChooseRunners(const CommonArguments& common, const RunnerArguments& arguments);
absl::StatusOr<Runners> ConnectRunners(const CommonArguments& common,
                                       const RunnerArguments& arguments, const Study& study);

// The reader that the flags of `inspect` and `compare` describe.
v1::Reader ReaderOf(const InspectArguments& arguments);

}  // namespace tuner
