// The advice from several measurements and a source, joined and ranked.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/advice/checklists.h"
#include "tuner/advice/observed.h"

namespace tuner {

// A profile, or one case of a winner or of a round.
struct AdviceSubject {
  // The same kernel before its last change.
  struct Earlier {
    std::string name;
    std::vector<Inspection::Task> longest_tasks;
  };

  // The rules' word that introduces it, such as "profile".
  std::string kind;
  // The facts that the word reads, which are also its keys in JSON.
  Values facts;
  // Tells its findings from those of other subjects.
  std::string label;
  std::vector<Finding> results;
  Observed observed;
  Earlier earlier;
  // For a swimlane: sentences on its longest task.
  std::string longest_task;
};

struct Ranking {
  struct Item {
    Finding finding;
    // The label of its subject. Empty for source.
    std::string subject;
    // Its gain as a time. 0 if nothing was timed.
    double saving_us = 0;
  };

  std::vector<Item> findings;
  // How many smaller bottlenecks there are.
  int64_t left_out = 0;
  // One for each rule that is left out because a round has tried it.
  std::vector<Finding> tried;
};

struct GatheredAdvice {
  // Judges the measurements.
  AdviceSubject& AddSubject(const Rulebook& rules, const std::string& kind,
                            const std::string& label, const Observed& observed, Values facts);
  // Call it after the subjects are added. Fills in the checklists, points the subjects' findings to
  // their lines, and bounds the gains of the source's findings by the profile.
  void JoinSource(const Rulebook& rules, const KernelSource& kernels,
                  const std::vector<std::string>& parameters);
  // The greatest saving first. Without `all`, only the top five of each subject.
  Ranking Rank(bool all) const;

  std::vector<AdviceSubject> subjects;
  // The source's paths as they were given. Empty without one.
  std::string source;
  std::vector<Checklist> checklists;
  std::vector<std::string> unparsed;
  // By a rule's id, the last rejected round that followed it.
  std::map<std::string, int64_t> tried;
};

}  // namespace tuner
