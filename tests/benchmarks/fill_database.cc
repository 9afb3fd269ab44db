// Makes a large database quickly. Usage: fill_database FOLDER CASES TRIALS_PER_CASE [SHIFT]
// With SHIFT, each case's configurations begin so many later than those of the case before.
#include <cstdlib>
#include <random>

#include "common/records/stamps.h"
#include "common/values/wire.h"
#include "store/service/store_client.h"

namespace tuner {
namespace {

constexpr int kTrialsPerWrite = 500;

v1::Search MakeSearch(int64_t cases) {
  v1::Search search;
  search.set_id(NewId());
  search.mutable_study()->set_name("toy");
  for (int64_t index = 0; index < cases; ++index) {
    search.mutable_study()->add_cases()->set_values(fmt::format("m={}", 16 * (index + 1)));
  }
  for (const char* name : {"x", "y"}) {
    v1::Parameter& parameter = *search.mutable_study()->add_parameters();
    parameter.set_name(name);
    parameter.mutable_range()->set_max(1000);
  }
  search.set_purpose(v1::PURPOSE_SEARCH);
  search.set_revision("0123456789abcdef01234567");
  search.set_device_model("benchmark");
  return search;
}

v1::LoggedTrial MakeTrial(const v1::Search& search, int64_t case_index, int64_t index,
                          std::mt19937& random) {
  v1::LoggedTrial logged;
  v1::Trial& trial = *logged.mutable_trial();
  trial.set_id(NewId());
  trial.mutable_key()->set_study(search.study().name());
  trial.mutable_key()->set_revision(search.revision());
  trial.mutable_key()->set_device_model(search.device_model());
  *trial.mutable_key()->mutable_case_values() = ToWire({{"m", 16 * (case_index + 1)}});
  *trial.mutable_configuration() = ToWire({{"x", 1 + index % 100}, {"y", 1 + index / 100}});
  trial.set_outcome(v1::OUTCOME_OK);
  trial.set_purpose(v1::PURPOSE_SEARCH);
  trial.set_checked(true);
  trial.set_time_us(std::uniform_real_distribution(100.0, 300.0)(random));
  trial.mutable_samples_us()->Resize(10, trial.time_us());
  trial.set_finished_unix_us(NowUnixUs());
  logged.set_log(fmt::format("== measure: ./bench\ntime_us={}\n", trial.time_us()));
  return logged;
}

absl::Status Fill(const fs::path& folder, int64_t cases, int64_t trials_per_case, int64_t shift) {
  ASSIGN_OR_RETURN(const auto store, StoreClient::Open(folder, Access::kWrite));
  const v1::Search search = MakeSearch(cases);
  v1::AppendRequest request;
  *request.add_searches() = search;
  std::mt19937 random(1);
  for (int64_t i = 0; i < cases * trials_per_case; ++i) {
    const int64_t case_index = i / trials_per_case;
    *request.add_trials() =
        MakeTrial(search, case_index, i % trials_per_case + shift * case_index, random);
    if (request.trials_size() == kTrialsPerWrite) {
      RETURN_IF_ERROR(store->Append(std::exchange(request, {})));
    }
  }
  return store->Append(request);
}

}  // namespace
}  // namespace tuner

int main(int argc, char** argv) {
  const absl::Status status = argc == 4 || argc == 5
                                  ? tuner::Fill(argv[1], std::stoll(argv[2]), std::stoll(argv[3]),
                                                argc == 5 ? std::stoll(argv[4]) : 0)
                                  : tuner::BadInput("usage: FOLDER CASES TRIALS_PER_CASE [SHIFT]");
  if (!status.ok()) fmt::print(stderr, "fill_database: {}\n", tuner::MessageOf(status));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
