// The two ways to answer for a case: from its own trials, or from those of others.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "search/confirmation/answer.h"
#include "tuner/catalogue/catalogue.h"

namespace tuner {

struct Answer {
  // A case that an inferred answer drew on.
  struct Neighbour {
    v1::Key key;
    // From the asked case: 1 is a factor of two in one size.
    double distance = 0;
    size_t configurations = 0;
    // What the answer took on it; 0 if it never ran there.
    double time_us = 0;
  };

  bool inferred() const { return !neighbours.empty(); }

  // An inferred one has no time.
  Choice choice;
  // Where it was measured. For an inferred one, the nearest neighbour's key with the asked case.
  v1::Key key;
  // Whether it rests on another revision or toolchain than the current one.
  bool stale = false;
  // Nearest first.
  std::vector<Neighbour> neighbours;
  // Best first.
  std::vector<Choice> runners_up;
  // Empty for the work in progress.
  std::string release;
};

// Here and below, `top` counts the answer and its runners-up, and kNotFound says why there is none.
absl::StatusOr<Answer> ExactAnswer(const Catalogue& catalogue, const Catalogue::Case& tuned,
                                   size_t top = 1);

// Keeps what it has read and fitted, so that further cases cost less. Thread-safe.
class Inference {
 public:
  // The catalogue outlives it, and is first read by Infer.
  explicit Inference(const Catalogue& catalogue) : catalogue_(catalogue) {}

  absl::StatusOr<Answer> Infer(const Values& written, size_t top = 1);

 private:
  class Learner;

  const Catalogue& catalogue_;
  std::mutex mutex_;
  std::shared_ptr<Learner> learner_;
};

// The key of the exact answer, at less cost.
absl::StatusOr<v1::Key> AnsweringKey(const Catalogue& catalogue, const Catalogue::Case& tuned);

}  // namespace tuner
