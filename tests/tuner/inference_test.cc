#include "search/shapes/inference.h"

#include <numeric>

#include "common/values/wire.h"
#include "search/shapes/portfolio.h"
#include "tests/support/support.h"
#include "tuner/formats/import/recording.h"

namespace tuner {
namespace {

using ::testing::UnorderedElementsAre;

v1::Standing StandingOf(const Values& configuration, std::optional<double> time_us) {
  v1::Standing standing;
  *standing.mutable_configuration() = ToWire(configuration);
  standing.set_outcome(time_us ? v1::OUTCOME_OK : v1::OUTCOME_BUILD_FAILED);
  if (time_us) standing.add_timings()->set_time_us(*time_us);
  return standing;
}

struct Shape {
  Values values;
  std::vector<v1::Standing> standings;
};

// Of each shape's best speed, what the answer from all the others reaches.
std::vector<double> LeaveEachOut(const std::vector<Shape>& shapes) {
  std::vector<double> fractions;
  for (const Shape& asked : shapes) {
    const std::vector<std::string> names = FromWire(asked.standings[0].configuration()).Names();
    ResultTable others(names);
    for (const Shape& other : shapes) {
      if (&other != &asked) others.AddCase(other.values, other.standings);
    }
    const auto ranked =
        Ranker(others, {}).Rank(asked.values, [](const Values&) { return true; }, 1);
    ResultTable truth(names);
    truth.AddCase(asked.values, asked.standings);
    const ResultTable::Id answer = *truth.IdOf(others.ConfigurationOf(ranked.at(0).configuration));
    fractions.push_back(truth.cases()[0].FractionOf(*truth.cases()[0].Find(answer)));
  }
  return fractions;
}

double MeanOf(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TEST(InferenceTest, ReachesNineTenthsOfTheBestOnRecordedMatmuls) {
  REQUIRE_SHARED_DATA();
  std::vector<Shape> shapes;
  for (const fs::path& file : fs::directory_iterator(SharedData() / "spaces/triton-matmul")) {
    const Recording recording = Unwrap(ReadRecording(file));
    Shape& shape = shapes.emplace_back(Shape{recording.case_values});
    for (const Recording::Result& result : recording.results) {
      Values configuration;
      for (size_t i = 0; i < result.point.size(); ++i) {
        configuration.Set(recording.parameters[i].name,
                          recording.parameters[i].values[result.point[i]]);
      }
      shape.standings.push_back(StandingOf(configuration, result.time_us));
    }
  }
  ASSERT_EQ(shapes.size(), 10);
  EXPECT_GE(MeanOf(LeaveEachOut(shapes)), 0.9);
}

// A kernel on 20 cores, with names that give nothing away.
Shape TiledShape(int64_t rows, int64_t columns) {
  Shape shape{{{"a", rows}, {"b", columns}}};
  for (int64_t high = 16; high <= 128; high += 16) {
    for (int64_t wide = 16; wide <= 128; wide += 16) {
      const int64_t tiles = ((rows + high - 1) / high) * ((columns + wide - 1) / wide);
      const int64_t time_us = (tiles + 19) / 20 * (high * wide + 8 * (high + wide));
      shape.standings.push_back(StandingOf({{"p", wide}, {"q", high}}, time_us));
    }
  }
  return shape;
}

TEST(InferenceTest, FindsWhichParametersCutWhichSizesAndTheCores) {
  Random random(1);
  std::uniform_int_distribution<int64_t> size(100, 900);
  std::vector<Shape> shapes;
  ResultTable table({"p", "q"});
  std::vector<size_t> places;
  while (shapes.size() < 8) {
    const int64_t rows = size(random);
    places.push_back(shapes.size());
    shapes.push_back(TiledShape(rows, size(random)));
    table.AddCase(shapes.back().values, shapes.back().standings);
  }
  const Tiling tiling = FindTiling(table, {places});
  ASSERT_EQ(tiling.axes.size(), 2);
  EXPECT_EQ(tiling.axes[0].size, "b");
  EXPECT_EQ(tiling.axes[1].size, "a");
  EXPECT_EQ(tiling.cores, 20);
  EXPECT_GE(MeanOf(LeaveEachOut(shapes)), 0.98);
}

TEST(PortfolioTest, DropsTheBestAllRounderForTwoSpecialists) {
  const auto sets = ChooseSets({{{0.8, 0.8}, {1, 0.1}, {0.1, 1}}, {1, 1}}, 5);
  ASSERT_EQ(sets.size(), 2);
  EXPECT_THAT(sets[0].members, UnorderedElementsAre(0));
  EXPECT_THAT(sets[1].members, UnorderedElementsAre(1, 2));
}

TEST(PortfolioTest, ServesEveryCaseBeforeAnyIsFast) {
  const auto sets = ChooseSets({{{1, 0}, {0.1, 0.1}}, {100, 1}}, 1);
  EXPECT_THAT(sets.at(0).members, UnorderedElementsAre(1));
}

}  // namespace
}  // namespace tuner
