#include "common/process/command.h"

namespace tuner {

absl::StatusOr<Ending> RunCommand(const Command& command) {
  ASSIGN_OR_RETURN(const auto process, Process::Start({command.arguments, command.environment,
                                                       command.directory, command.locks},
                                                      /*takes_input=*/false));
  ASSIGN_OR_RETURN(const auto ending,
                   process->Follow({command.timeout, command.on_output, command.should_stop}));
  return *ending;
}

}  // namespace tuner
