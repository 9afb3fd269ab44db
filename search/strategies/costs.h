// Which builds exist or are under way, and what a trial will take.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

// A build is named by Space::BuildOf. Whether it serves other cases is learnt from what they pay.
class Costs {
 public:
  explicit Costs(size_t cases) : device_(cases) {}

  // The trial is pending, and later it is over. Either may be repeated, and a start left out.
  void Start(size_t case_index, size_t build, const Point& point);
  void Finish(size_t case_index, size_t build, const Point& point);
  // For a trial that has started and not finished.
  void Note(size_t case_index, const Point& point, const TrialCost& cost);

  double DeviceSeconds(size_t case_index) const;
  // Of a build that no case has made.
  double NewBuildSeconds() const { return building_[kNew].Usual(); }
  // What a trial of the build would spend on building.
  double BuildSeconds(size_t case_index, size_t build) const;
  // Whether one case's build spares the others most of theirs.
  bool BuildsAreShared() const { return !IsDear(kOtherCase); }
  // Whether a trial of it would spend about as much on building as a new build does.
  bool NeedsBuild(size_t case_index, size_t build) const {
    return IsDear(NoveltyOf(case_index, build));
  }
  // Whether a trial of it would wait for a build that is under way.
  bool Awaits(size_t case_index, size_t build) const;
  // The pending trials that have to build.
  std::vector<Point> UnderWay() const;
  // A point of each build that was made, oldest first.
  const std::vector<Point>& made() const { return made_; }
  bool IsMade(size_t build) const { return made_on_.contains(build); }

 private:
  // Who has made the build before.
  enum Novelty { kNew, kOtherCase, kSameCase };

  // The median of the latest, rounded so that small changes leave every choice as it was.
  class Latest {
   public:
    void Add(double seconds);
    double Usual() const { return usual_; }

   private:
    std::deque<double> seconds_;
    double usual_ = 0;
  };

  struct Pending {
    size_t build = 0;
    Novelty novelty = kNew;
    // Another trial was making the build when this one began.
    bool waits = false;
  };

  bool IsDear(Novelty novelty) const { return 2 * building_[novelty].Usual() >= NewBuildSeconds(); }
  Novelty NoveltyOf(size_t case_index, size_t build) const;

  std::map<std::pair<size_t, Point>, Pending> pending_;
  std::unordered_map<size_t, std::set<size_t>> made_on_;
  std::vector<Point> made_;
  std::array<Latest, 3> building_;
  std::vector<Latest> device_;
  Latest any_device_;
};

}  // namespace tuner
