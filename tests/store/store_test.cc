#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "common/files/hash.h"
#include "common/values/wire.h"
#include "store/service/store_client.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

using ::testing::HasSubstr;

v1::Key KeyOf(const std::string& study, int64_t size, const std::string& revision = "r1") {
  v1::Key key;
  key.set_study(study);
  key.set_revision(revision);
  key.set_device_model("cpu");
  *key.mutable_case_values() = ToWire({{"size", size}});
  return key;
}

v1::Trial TimedTrial(int number, const v1::Key& key, int64_t tile, double time_us) {
  v1::Trial trial;
  trial.set_id(fmt::format("{:08x}", number));
  *trial.mutable_key() = key;
  *trial.mutable_configuration() = ToWire({{"tile", tile}});
  trial.set_outcome(v1::OUTCOME_OK);
  trial.set_purpose(v1::PURPOSE_SEARCH);
  trial.set_checked(true);
  trial.set_time_us(time_us);
  trial.add_samples_us(time_us);
  trial.set_finished_unix_us(number);
  return trial;
}

v1::AppendRequest Appending(const std::vector<v1::Trial>& trials, const std::string& log = "") {
  v1::AppendRequest request;
  for (const v1::Trial& trial : trials) {
    v1::LoggedTrial& logged = *request.add_trials();
    *logged.mutable_trial() = trial;
    logged.set_log(log);
  }
  return request;
}

std::vector<std::string> Listed(const StoreClient& store, v1::ListTrialsRequest request) {
  request.set_with_samples(true);
  std::vector<std::string> trials;
  EXPECT_OK(store.ForEachTrial(
      request, [&](const v1::Trial& trial) { trials.push_back(trial.SerializeAsString()); }));
  return trials;
}

v1::ListTrialsRequest OfStudy(const std::string& study) {
  v1::ListTrialsRequest request;
  request.set_study(study);
  return request;
}

// The store as a plain list, which answers by looking at every trial.
class Model {
 public:
  void Add(const v1::Trial& trial) { by_date_.emplace(trial.finished_unix_us(), trial); }

  std::vector<std::string> Trials(const v1::ListTrialsRequest& request) const {
    std::vector<std::string> trials;
    for (const auto& [date, trial] : by_date_) {
      if (request.has_key() ? Has(trial, request.key()) : trial.key().study() == request.study()) {
        trials.push_back(trial.SerializeAsString());
      }
    }
    return trials;
  }

  std::vector<int64_t> RankedTiles(const v1::Key& key) const {
    std::map<int64_t, std::vector<v1::Trial>> judged;
    for (const auto& [date, trial] : by_date_) {
      if (Has(trial, key) && trial.outcome() != v1::OUTCOME_PROFILER_FAILED) {
        judged[trial.configuration(0).int_value()].push_back(trial);
      }
    }
    std::map<std::pair<bool, double>, int64_t> ranked;
    for (const auto& [tile, trials] : judged) {
      std::vector<double> times;
      bool checked = false;
      bool wrong = false;
      for (const v1::Trial& trial : trials) {
        checked |= trial.checked();
        wrong |= trial.outcome() == v1::OUTCOME_WRONG_RESULT;
        if (trial.outcome() == v1::OUTCOME_OK) times.push_back(trial.time_us());
      }
      if (wrong || trials.back().outcome() != v1::OUTCOME_OK) continue;
      if (times.size() > 15) times.erase(times.begin(), times.end() - 15);
      std::ranges::sort(times);
      ranked[{!checked, times[times.size() / 2]}] = tile;
    }
    std::vector<int64_t> tiles;
    tiles.reserve(ranked.size());
    for (const auto& [rank, tile] : ranked) tiles.push_back(tile);
    return tiles;
  }

 private:
  static bool Has(const v1::Trial& trial, const v1::Key& key) {
    return trial.key().SerializeAsString() == key.SerializeAsString();
  }

  std::map<int64_t, v1::Trial> by_date_;
};

class StoreTest : public ::testing::Test {
 protected:
  std::unique_ptr<StoreClient> Open(Access access) {
    return Unwrap(StoreClient::Open(path, access));
  }

  TemporaryFolder folder;
  fs::path path = folder.path() / "tuner.db";
};

void ExpectAgreement(const StoreClient& store, const Model& model, const v1::Key& key) {
  v1::ListTrialsRequest of_key;
  *of_key.mutable_key() = key;
  EXPECT_EQ(Listed(store, of_key), model.Trials(of_key));
  EXPECT_EQ(Listed(store, OfStudy(key.study())), model.Trials(OfStudy(key.study())));
  const v1::Leaders leaders = Unwrap(store.GetLeaders(key, 100));
  std::vector<int64_t> tiles;
  for (const auto& standing : leaders.standings()) {
    tiles.push_back(standing.configuration(0).int_value());
  }
  EXPECT_EQ(tiles, model.RankedTiles(key));
}

TEST_F(StoreTest, AgreesWithAModelUnderRepeatedAndUnorderedAppends) {
  // One study's name starts with the other's, to catch a prefix that reaches too far.
  const std::vector keys = {KeyOf("mat", 1), KeyOf("mat", 2), KeyOf("mat", 1, "r2"),
                            KeyOf("matmul", 1)};
  std::mt19937 random(7);
  std::vector<v1::Trial> trials;
  for (int number = 0; number < 900; ++number) {
    const int64_t tile = random() % 2 == 0 ? 0 : random() % 12;
    v1::Trial trial = TimedTrial(number, keys[random() % keys.size()], tile,
                                 std::uniform_real_distribution(0.5, 900.0)(random));
    trial.set_checked(tile % 3 != 1);
    if (random() % 10 == 0) trial.set_outcome(v1::OUTCOME_RUN_FAILED);
    if (random() % 10 == 0) trial.set_outcome(v1::OUTCOME_PROFILER_FAILED);
    if (tile > 0 && random() % 40 == 0) trial.set_outcome(v1::OUTCOME_WRONG_RESULT);
    trials.push_back(trial);
  }
  Model model;
  auto store = Open(Access::kWrite);
  for (int step = 0; step < 150; ++step) {
    std::vector<v1::Trial> batch(random() % 12);
    for (v1::Trial& trial : batch) model.Add(trial = trials[random() % trials.size()]);
    ASSERT_OK(store->Append(Appending(batch)));
    if (step % 25 == 0) {
      store.reset();
      store = Open(Access::kWrite);
    }
    if (step % 5 == 0) ExpectAgreement(*store, model, keys[random() % keys.size()]);
  }
  const auto reader = Open(Access::kRead);
  for (const v1::Key& key : keys) ExpectAgreement(*reader, model, key);
  for (const v1::StudySummary& study : Unwrap(reader->ListStudies())) {
    EXPECT_EQ(study.trials(), model.Trials(OfStudy(study.name())).size());
  }
}

TEST_F(StoreTest, AReaderBesideABusyWriterMissesNothingAcknowledged) {
  const auto writer = Open(Access::kWrite);
  ASSERT_OK(writer->Append(Appending({TimedTrial(0, KeyOf("s", 1), 0, 1)})));
  std::atomic<size_t> acknowledged = 1;
  const std::jthread writing([&](const std::stop_token& stop) {
    std::mt19937 random(1);
    // Logs this large make it flush and compact all the time.
    std::string log(200'000, ' ');
    std::ranges::generate(log, random);
    for (int number = 1; !stop.stop_requested() && number < 1500; ++number) {
      EXPECT_OK(writer->Append(Appending({TimedTrial(number, KeyOf("s", 1), number, 1)}, log)));
      ++acknowledged;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
  for (int open = 0; open < 60; ++open) {
    const size_t before = acknowledged;
    size_t seen = 0;
    ASSERT_OK(Open(Access::kRead)->ForEachTrial(OfStudy("s"), [&](const v1::Trial&) { ++seen; }));
    ASSERT_GE(seen, before);
  }
}

TEST_F(StoreTest, NeverRanksAnUnusableTime) {
  const auto store = Open(Access::kWrite);
  const v1::Key key = KeyOf("s", 1);
  ASSERT_OK(store->Append(
      Appending({TimedTrial(1, key, 1, 0), TimedTrial(2, key, 2, -3), TimedTrial(3, key, 3, NAN),
                 TimedTrial(4, key, 4, INFINITY), TimedTrial(5, key, 5, 80)})));
  const v1::Leaders leaders = Unwrap(store->GetLeaders(key, 10));
  ASSERT_EQ(leaders.standings_size(), 1);
  EXPECT_EQ(leaders.standings(0).configuration(0).int_value(), 5);
}

TEST_F(StoreTest, ABadRecordStoresNothingOfItsRequest) {
  const auto store = Open(Access::kWrite);
  const v1::Trial nameless = TimedTrial(2, KeyOf("", 1), 1, 5);
  EXPECT_FALSE(store->Append(Appending({TimedTrial(1, KeyOf("s", 1), 1, 5), nameless})).ok());
  EXPECT_TRUE(Unwrap(store->ListStudies()).empty());
}

TEST_F(StoreTest, BlobsAndListsPassTheLimitOfOneMessage) {
  const auto store = Open(Access::kWrite);
  for (const std::string& content : {std::string(), std::string(9 << 20, 'x')}) {
    ASSERT_OK(store->PutBlob(content));
    EXPECT_TRUE(Unwrap(store->GetBlob(HashOf(content))) == content);
  }
  for (int number = 0; number < 70; ++number) {
    v1::Trial trial = TimedTrial(number, KeyOf("s", 1), number, 1);
    trial.mutable_samples_us()->Resize(10'000, 1.0);
    ASSERT_OK(store->Append(Appending({trial})));
  }
  EXPECT_EQ(Listed(*store, OfStudy("s")).size(), 70);
}

TEST_F(StoreTest, FindsATrialByTheStartOfItsId) {
  const auto store = Open(Access::kWrite);
  const v1::Key key = KeyOf("s", 1);
  ASSERT_OK(store->Append(
      Appending({TimedTrial(0x1a000000, key, 1, 5), TimedTrial(0x1b000000, key, 2, 6)}, "log")));
  EXPECT_EQ(Unwrap(store->GetTrial("s", "1b")).trial().time_us(), 6);
  EXPECT_EQ(Unwrap(store->GetTrial("s", "1b")).log(), "log");
  EXPECT_THAT(MessageOf(store->GetTrial("s", "1").status()), HasSubstr("several"));
  EXPECT_TRUE(absl::IsNotFound(store->GetTrial("s", "2").status()));
}

}  // namespace
}  // namespace tuner
