#include "tuner/workflows/replay.h"

#include <absl/strings/str_replace.h>
#include <zlib.h>

#include "common/values/pairs.h"
#include "tests/support/support.h"
#include "tuner/formats/import/recording.h"

namespace tuner {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kCache = R"({"device_name": "Toy", "kernel_name": "k", "problem_size": 64,
  "tune_params_keys": ["a", "p"], "tune_params": {"a": [1, 2], "p": ["x", "NaN"]}, "cache": {
    "1,x": {"a": 1, "p": "x", "time": 2.0, "times": [1.5, NaN, 2.5]},
    "2,x": {"a": 2, "p": "x", "time": 0.5, "GFLOP/s": -Infinity},
    "1,NaN": {"a": 1, "p": "NaN", "time": "CompilationFailedConfig"},
    "2,NaN": {"a": 2, "p": "NaN", "time": 1e20}}})";

class ReplayTest : public ::testing::Test {
 protected:
  std::string Gzipped(const std::string& text) {
    const fs::path path = folder_.path() / "packed";
    gzFile file = gzopen(path.c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return Unwrap(ReadFile(path));
  }

  fs::path File(const std::string& content) { return folder_.Write("space.json", content); }

  TemporaryFolder folder_;
};

TEST_F(ReplayTest, ReadsACachePlainGzippedOrWithABom) {
  for (const std::string& content :
       {std::string(kCache), Gzipped(kCache), "\xEF\xBB\xBF" + std::string(kCache)}) {
    const Recording recording = Unwrap(ReadRecording(File(content)));
    EXPECT_EQ(recording.device, "Toy");
    EXPECT_EQ(FormatPairs(recording.case_values), "problem_size=64");
    EXPECT_EQ(ToText(recording.parameters[1].values[1]), "NaN");
    ASSERT_EQ(recording.results.size(), 4);
    EXPECT_EQ(recording.results[0].time_us, 2000);
    EXPECT_THAT(recording.results[0].samples_us, ElementsAre(1500, 2500));
    EXPECT_EQ(recording.results[1].failure, "CompilationFailedConfig");
    EXPECT_EQ(recording.results[3].time_us, std::nullopt);
  }
}

TEST_F(ReplayTest, RefusesABrokenRecordingWithItsCause) {
  const auto changed = [](const char* from, const char* to) {
    return absl::StrReplaceAll(kCache, {{from, to}});
  };
  const std::string packed = Gzipped(kCache);
  std::string damaged = packed;
  damaged[packed.size() - 6] ^= 1;
  for (const auto& [content, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "it is empty"},
           {std::string(kCache).substr(0, 200), "cut off: the JSON ends early"},
           {packed.substr(0, packed.size() - 4), "cut off: the gzip stream"},
           {damaged, "damaged: incorrect data check"},
           {changed("\"time\": 2.0,", "\"time\" 2.0,"), "not JSON: parse error at line 3"},
           {changed("1e20", "1e999"), "not JSON: number overflow"},
           {"[1, 2]", "not a Kernel Tuner cache"},
           {changed("\"cache\"", "\"other\""), "no results"},
           {changed("\"time\": 0.5,", ""), "the entry '2,x': it has no 'time'"},
           {changed(R"("a": 2, "p": "x",)", R"("a": 2,)"), "the entry '2,x': 'p' has no value"},
           {changed(R"("a": 2, "p": "x",)", R"("a": 1, "p": "x",)"), "the same configuration"},
       }) {
    const absl::Status status = ReadRecording(File(content)).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status));
    EXPECT_THAT(MessageOf(status), AllOf(HasSubstr("space.json: "), HasSubstr(cause)));
  }
  EXPECT_THAT(MessageOf(ReadRecording(folder_.path() / "absent").status()), HasSubstr("No such"));
  EXPECT_THAT(MessageOf(ReadRecording(folder_.path()).status()), HasSubstr("Is a directory"));
}

TEST_F(ReplayTest, GivesAScoreForEveryTrialEvenPastTheSpacesEnd) {
  const auto result = Replay({.spaces = {File(kCache)}, .strategy = "exhaustive", .trials = 6});
  EXPECT_THAT(Unwrap(result).fraction_of_best, ElementsAre(0.25, 0.25, 1, 1, 1, 1));
}

TEST_F(ReplayTest, NoiseIsJudgedOnTheWinnersTrueTime) {
  const ReplayOptions options{.spaces = {File(kCache)}, .trials = 4, .seeds = 200, .noise = 1};
  const double score = Unwrap(Replay(options)).fraction_of_best.back();
  EXPECT_LT(score, 1);
  EXPECT_GT(score, 0.9);
}

TEST_F(ReplayTest, RefusesBadOptions) {
  const fs::path space = File(kCache);
  const auto refusal = [](const ReplayOptions& o) { return MessageOf(Replay(o).status()); };
  EXPECT_THAT(refusal({.spaces = {space}, .trials = 0}), HasSubstr("trials must be from 1"));
  EXPECT_THAT(refusal({.spaces = {space}, .noise = -1}), HasSubstr("noise must be"));
  EXPECT_THAT(refusal({.spaces = {space}, .strategy = "best"}), HasSubstr("unknown strategy"));
  EXPECT_THAT(refusal({.spaces = {space}, .estimate = "problem_size[1]"}),
              HasSubstr("out of range"));
}

fs::path Matmul(const std::string& shape) {
  return SharedData() / ("spaces/triton-matmul/matmul-" + shape + ".json.gz");
}

TEST_F(ReplayTest, TheSameSeedGivesTheSameReplay) {
  REQUIRE_SHARED_DATA();
  ReplayOptions options{
      .spaces = {Matmul("1024x4096x4096")}, .trials = 25, .seeds = 3, .noise = 0.03, .pending = 4};
  const ReplayResult first = Unwrap(Replay(options));
  EXPECT_EQ(first.cases[0].configurations, 6816);
  EXPECT_DOUBLE_EQ(first.cases[0].best_time_us, 49.216);
  options.threads = 2;
  EXPECT_EQ(Unwrap(Replay(options)).fraction_of_best, first.fraction_of_best);
  options.first_seed = 3;
  EXPECT_NE(Unwrap(Replay(options)).fraction_of_best, first.fraction_of_best);
}

TEST_F(ReplayTest, SearchedHistoryHelpsOnARecordedKernel) {
  REQUIRE_SHARED_DATA();
  ReplayOptions options{.spaces = {Matmul("1024x4096x4096")}, .trials = 8, .seeds = 3};
  const double cold = Unwrap(Replay(options)).fraction_of_best.back();
  options.history = {Matmul("4096x4096x4096"), Matmul("512x14336x4096")};
  options.history_trials = 60;
  EXPECT_GT(Unwrap(Replay(options)).fraction_of_best.back(), std::max(cold, 0.9));
}

// The expert layer with 8 experts. Every other token count is tuned.
TEST_F(ReplayTest, TunesAnExpertLayerAndAnswersTheShapesBetween) {
  REQUIRE_SHARED_DATA();
  ReplayOptions options{.total_trials = 120, .seeds = 2};
  for (const int tokens :
       {1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512, 1024, 1536, 2048, 3072}) {
    auto& cases = options.spaces.size() > options.untuned.size() ? options.untuned : options.spaces;
    cases.push_back(SharedData() / fmt::format("spaces/moe/moe-{}x8x2x7168x4096.json.gz", tokens));
  }
  const ReplayResult result = Unwrap(Replay(options));
  EXPECT_GT(result.fraction_of_best.back(), 0.94);
  for (const ReplayResult::Case& one : result.untuned)
    EXPECT_GT(one.fraction_of_best, 0.75) << one.space;
}

}  // namespace
}  // namespace tuner
