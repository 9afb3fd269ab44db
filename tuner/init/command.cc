#include "tuner/init/kinds.h"

namespace tuner {

absl::StatusOr<Scaffold> InitCommandStudy(const SourceFolder& folder) {
  Scaffold scaffold;
  scaffold.to_do = {"parameters and baseline: what to tune, and the values that it has now",
                    "check: a command that fails on a wrong result",
                    "measure: a command that prints lines time_us=<number>"};
  ASSIGN_OR_RETURN(scaffold.files["config.pb"],
                   Render("command", {.texts = {{"name", folder.StudyName()}}}));
  return scaffold;
}

}  // namespace tuner
