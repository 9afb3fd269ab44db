#include "runners/trial/trial.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "common/rpc/rpc.h"
#include "common/text/text.h"
#include "runners/profiles/metric_lines.h"
#include "runners/profiles/profile_reader.h"
#include "runners/trial/environment.h"
#include "runners/trial/judge.h"
#include "runners/trial/step.h"
#include "runners/trial/validate.h"
#include "runners/workspace/folders.h"
#include "runners/workspace/source.h"
#include "runners/workspace/workspace.h"

namespace tuner {
namespace {

using Clock = std::chrono::steady_clock;

// Time for a command that prints all its samples at its end to exit by itself.
constexpr auto kTooSlowGrace = std::chrono::milliseconds(300);
constexpr std::string_view kTimerMark = "tuner.timer=";
// Keeps the list of profiler files well within a message.
constexpr size_t kMaxProfileListBytes = 1 << 20;

std::string BuildKey(const v1::Job& job, const JobSource& source, const Device& device) {
  Hasher hasher;
  hasher.AddField(source.Fingerprint())
      .AddField(job.setup())
      .AddField(job.build().step().command())
      .AddField(job.build().scope())
      .AddField(device.description().model());
  const Environment sorted(job.build().variables().begin(), job.build().variables().end());
  for (const auto& [name, value] : sorted) hasher.AddField(name).AddField(value);
  // The rules decide whether a build counts as failed.
  for (const auto& rule : job.outcome_rules()) hasher.AddField(rule.SerializeAsString());
  return hasher.Finish();
}

// Says when a measure command has shown itself too slow and has had its chance to finish.
class SlownessWatch {
 public:
  SlownessWatch(const v1::Job::Measure& measure, const Samples& samples)
      : measure_(measure), samples_(samples) {}

  bool ShouldStop() {
    const bool slow = measure_.too_slow_us() > 0 && samples_.least_us() > measure_.too_slow_us() &&
                      samples_.count() >= measure_.too_slow_samples();
    if (!slow) return false;
    if (!stop_at_) stop_at_ = Clock::now() + kTooSlowGrace;
    return Clock::now() >= *stop_at_;
  }

 private:
  const v1::Job::Measure& measure_;
  const Samples& samples_;
  std::optional<Clock::time_point> stop_at_;
};

// The methods that run steps leave the outcome in `result_`; their status is for our own faults.
class TrialRun {
 public:
  TrialRun(const v1::Job& job, const Device& device, const JobSource& source, const Host& host,
           const Client& client)
      : job_(job), device_(device), source_(source), host_(host), client_(client) {
    waiter_ = {.owner = job.owner(),
               .cancelled = client.cancelled,
               .notify = [this](const std::string& line) {
                 v1::JobEvent event;
                 event.set_notice(line);
                 client_.send(event);
               }};
    result_.set_outcome(v1::OUTCOME_OK);
  }

  absl::StatusOr<v1::JobResult> Run() {
    absl::Status status = RunSteps();
    if (absl::IsCancelled(status) || IsMissingBlob(status)) return status;
    RETURN_IF_ERROR(wrong_device_);
    if (!status.ok()) Record({v1::OUTCOME_HOST_FAULT, OneLine(MessageOf(status))});
    if (!Passing() && result_.outcome() != v1::OUTCOME_TOO_SLOW) {
      result_.clear_time_us();
      result_.clear_samples_us();
    }
    if (job_.keep_workspace() && workspace_ != nullptr && status.ok()) {
      workspace_->Keep();
      result_.set_workspace(workspace_->path());
    }
    // While we still hold what this job used, which the next is likely to want.
    host_.folder.Trim();
    return std::move(result_);
  }

 private:
  // Runs under the device's lock.
  using Steps = std::function<absl::Status(const Descriptor&)>;

  bool Passing() const { return result_.outcome() == v1::OUTCOME_OK; }

  void Record(const Judgement& judgement) {
    result_.set_outcome(judgement.outcome);
    result_.set_reason(judgement.reason);
  }

  void FailFor(const std::optional<std::string>& broken_limit) {
    if (!Passing() || !broken_limit) return;
    Record({v1::OUTCOME_WRONG_RESULT, "check: " + *broken_limit});
    result_.set_checked(false);
  }

  absl::Status RunSteps() {
    ASSIGN_OR_RETURN(scratch_, host_.folder.ClaimScratch());
    ASSIGN_OR_RETURN(build_cache_, ClaimBuildCache(job_, host_, run_environment_));
    if (job_.has_worker()) {
      ASSIGN_OR_RETURN(workers_, FindWorkers(job_, device_, host_, waiter_));
      workers_->WarmUp(device_);
    }
    RETURN_IF_ERROR(IsGiven(job_.build().step()) ? FindOrMakeBuild() : CopySource());
    if (!Passing()) return absl::OkStatus();
    RETURN_IF_ERROR(MakeRunEnvironment());
    if (IsGiven(job_.prepare())) RETURN_IF_ERROR(Prepare());
    if (!Passing()) return absl::OkStatus();
    RETURN_IF_ERROR(RunOnDevice());
    build_metrics_.AddTo(result_);
    metric_lines_.AddTo(result_);
    if (job_.measure().keep_profile_bytes() > 0) SendProfileFiles();
    return absl::OkStatus();
  }

  absl::Status TakeWorkspace(const std::string& key, size_t most_copies) {
    ASSIGN_OR_RETURN(workspace_,
                     Workspace::Take(host_.folder, host_.blobs, key, most_copies, waiter_));
    return absl::OkStatus();
  }

  // Jobs with any edits share the copies of a tree, since only the edited files then change.
  absl::Status CopySource() {
    RETURN_IF_ERROR(TakeWorkspace(job_.tree_hash(), SIZE_MAX));
    return workspace_->CopySource(source_);
  }

  absl::Status FindOrMakeBuild() {
    const std::string key = BuildKey(job_, source_, device_);
    // Jobs for one device take it in turn anyway, so a second copy would gain them nothing.
    const size_t most_copies = host_.devices.SideBySide(device_);
    if (most_copies > 1) {
      ASSIGN_OR_RETURN(turn_, device_.TakeTurn(key, waiter_));
    }
    RETURN_IF_ERROR(TakeWorkspace(key, most_copies));
    const BuildFailure failure(host_.folder, key);
    // A cached failure has no workspace to keep.
    if (job_.build().ignore_cache() || job_.build().ignore_cached_failure() ||
        job_.keep_workspace()) {
      failure.Forget();
    }
    if (std::optional<v1::JobResult> failed = failure.Load()) {
      result_ = *std::move(failed);
      result_.set_build_cached(true);
      return absl::OkStatus();
    }
    if (!job_.build().ignore_cache()) {
      ASSIGN_OR_RETURN(std::optional<v1::StepResult> built, workspace_->RestoreBuild());
      if (built) {
        *result_.add_steps() = *std::move(built);
        result_.set_build_cached(true);
        return absl::OkStatus();
      }
    }
    return Compile([&](const Descriptor& lock) { return Build(failure, lock); });
  }

  // A build that passes its deadline beside others may only have lacked a core, so it gets another
  // try alone.
  absl::Status Compile(const Steps& steps) {
    const v1::JobResult before = result_;
    for (const Device::Use use : {Device::Use::kCompile, Device::Use::kCompileAlone}) {
      const uint64_t overlaps = device_.build_overlaps();
      ASSIGN_OR_RETURN(const Device::Lease lease, device_.Lock(use, job_.urgent(), waiter_));
      Restart(before);
      RETURN_IF_ERROR(steps(lease.lock));
      if (result_.outcome() != v1::OUTCOME_BUILD_TIMEOUT || device_.build_overlaps() == overlaps)
        break;
    }
    return absl::OkStatus();
  }

  // An earlier job may have spoilt the worker, so only a failure in a fresh one counts.
  absl::Status WithWorker(WorkerGroup::Role role, const Steps& steps, const Descriptor& lock) {
    if (workers_ == nullptr) return steps(lock);
    WorkerGroup::Lease worker(*workers_, device_, role);
    worker_ = &worker;
    if (job_.fresh_worker() && role == WorkerGroup::Role::kDevice) worker.RequireFresh();
    const v1::JobResult before = result_;
    absl::Status status = steps(lock);
    const auto failed = [&] {
      return status.ok() && !Passing() && result_.outcome() != v1::OUTCOME_TOO_SLOW &&
             !job_.expects_failure();
    };
    if (failed() && !worker.fresh()) {
      worker.Discard();
      Restart(before);
      status = steps(lock);
    }
    // A crash may have left its device in any state.
    const v1::Outcome outcome = result_.outcome();
    if (failed() && outcome != v1::OUTCOME_WRONG_RESULT && outcome != v1::OUTCOME_BUILD_FAILED)
      worker.Discard();
    result_.set_worker_start_seconds(result_.worker_start_seconds() + worker.start_seconds());
    worker_ = nullptr;
    return status;
  }

  void Restart(const v1::JobResult& earlier) {
    result_ = earlier;
    metric_lines_.Clear();
  }

  absl::Status Build(const BuildFailure& failure, const Descriptor& lock) {
    // Copying disturbs a measurement too, so it is done under the lock.
    RETURN_IF_ERROR(workspace_->BeginBuild(source_));
    Environment environment = run_environment_;
    for (const auto& [name, value] : job_.build().variables()) environment[name] = value;
    StepRequest request = Request("build", job_.build().step(), environment, lock);
    request.on_lines = [&](const Lines& lines) { build_metrics_.Read(lines); };
    ASSIGN_OR_RETURN(const StepReport report, Execute(request));
    const Judgement judgement = JudgeBuild(report);
    Record(judgement);
    if (judgement.passed()) return workspace_->CompleteBuild(report.result);
    return IsLastingFailure(report, judgement) ? failure.Save(result_) : absl::OkStatus();
  }

  absl::Status MakeRunEnvironment() {
    if (!job_.cache_name().empty()) {
      ASSIGN_OR_RETURN(cache_, host_.folder.ClaimCache(job_.cache_name()));
    }
    const fs::path cache = (cache_ ? cache_ : scratch_)->path() / WorkFolder::kContentName;
    RETURN_IF_ERROR(MakeFolders(cache));
    const fs::path case_file = scratch_->path() / "case.jsonl";
    RETURN_IF_ERROR(WriteNewFile(case_file, job_.case_file()));
    for (const auto& [name, value] : job_.variables()) run_environment_[name] = value;
    for (const auto& [name, value] : HostVariables(device_)) run_environment_[name] = value;
    run_environment_["TUNER_CACHE"] = cache;
    run_environment_["TUNER_CASE_FILE"] = case_file;
    return absl::OkStatus();
  }

  absl::Status Prepare() {
    const Steps prepare = [this](const Descriptor& lock) {
      ASSIGN_OR_RETURN(StepRequest request, RunRequest("prepare", job_.prepare(), lock));
      request.on_lines = [&](const Lines& lines) { build_metrics_.Read(lines); };
      ASSIGN_OR_RETURN(const StepReport report, Execute(request));
      Record(JudgePrepare(report));
      return absl::OkStatus();
    };
    return Compile([&](const Descriptor& lock) {
      return WithWorker(WorkerGroup::Role::kPrepare, prepare, lock);
    });
  }

  absl::Status RunOnDevice() {
    if (!IsGiven(job_.check().step()) && !IsGiven(job_.measure().step())) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Device::Lease lease,
                     device_.Lock(Device::Use::kRun, job_.urgent(), waiter_));
    return WithWorker(WorkerGroup::Role::kDevice, std::bind_front(&TrialRun::CheckAndMeasure, this),
                      lease.lock);
  }

  absl::Status CheckAndMeasure(const Descriptor& lock) {
    const bool checks = IsGiven(job_.check().step());
    const bool measures = IsGiven(job_.measure().step());
    const bool checks_last = checks && measures && job_.check().only_below_us() > 0;
    if (checks && !checks_last) RETURN_IF_ERROR(Check(lock));
    if (measures && Passing()) RETURN_IF_ERROR(Measure(lock));
    if (checks_last && Passing() && result_.time_us() < job_.check().only_below_us()) {
      RETURN_IF_ERROR(Check(lock));
    }
    // A check that was kept for leaders has not had its say.
    if (result_.checked() || !IsGiven(job_.check().step())) FailFor(metric_lines_.Unreported());
    return absl::OkStatus();
  }

  absl::Status Check(const Descriptor& lock) {
    ASSIGN_OR_RETURN(StepRequest request, RunRequest("check", job_.check().step(), lock));
    request.check = &job_.check();
    request.on_ascend = OnAscend();
    request.on_lines = [&](const Lines& lines) { metric_lines_.Read(lines); };
    ASSIGN_OR_RETURN(const StepReport report, Execute(request));
    Record(JudgeCheck(report));
    result_.set_checked(Passing());
    FailFor(metric_lines_.BrokenLimit());
    return absl::OkStatus();
  }

  absl::Status Measure(const Descriptor& lock) {
    const v1::Job::Check& check = job_.check();
    const bool is_check =
        !IsGiven(check.step()) && !(check.pass_pattern().empty() && check.fail_pattern().empty());
    const std::unique_ptr<ProfileReader> reader = MakeProfileReader(job_.measure());
    const Profile& profile = reader->profile();
    SlownessWatch slowness(job_.measure(), profile.samples);

    ASSIGN_OR_RETURN(StepRequest request, RunRequest("measure", job_.measure().step(), lock));
    if (is_check) request.check = &check;
    request.on_ascend = OnAscend();
    request.on_lines = [&](const Lines& lines) {
      reader->Read(lines);
      metric_lines_.Read(lines);
      ForEachLineWith(kTimerMark, lines.text, [&](std::string_view line) {
        if (line.starts_with(kTimerMark))
          result_.set_timer(OneLine(line.substr(kTimerMark.size())));
      });
    };
    request.should_stop = [&] { return client_.cancelled() || slowness.ShouldStop(); };
    ASSIGN_OR_RETURN(const StepReport report, Execute(request));
    Record(JudgeMeasure(report));
    if (is_check) result_.set_checked(Passing());
    FailFor(metric_lines_.BrokenLimit());
    if (Passing()) {
      const absl::Status read = reader->Finish(OutputFolder("measure"));
      if (!read.ok()) Record({v1::OUTCOME_PROFILER_FAILED, "measure: " + OneLine(MessageOf(read))});
    }
    wrong_device_ = RequireOwnDevice(profile);
    const Samples& samples = profile.samples;
    result_.set_time_us(Passing() ? samples.MedianUs() : samples.least_us());
    result_.mutable_samples_us()->Add(samples.kept_us().begin(), samples.kept_us().end());
    result_.mutable_metrics()->insert(profile.metrics.begin(), profile.metrics.end());
    return absl::OkStatus();
  }

  bool OnAscend() const {
    return device_.description().kind() == "npu" || job_.measure().has_reader();
  }

  // The lock does not choose the chip. Where a variable renumbers the chips, a profiler may give
  // either number.
  absl::Status RequireOwnDevice(const Profile& profile) const {
    for (const std::string& id : profile.device_ids) {
      if (!device_.is_accelerator() || id == device_.RuntimeId() || id == device_.chip().id)
        continue;
      return BadInput(
          "the profile says that the kernel ran on device {}, but the trial holds device {}, so "
          "it may share a device with other trials. Make the program use $TUNER_DEVICE",
          OneLine(id), device_.RuntimeId());
    }
    return absl::OkStatus();
  }

  fs::path OutputFolder(const std::string& step) const {
    return scratch_->path() / (step + "-output");
  }

  StepRequest Request(const std::string& name, const v1::Step& step, const Environment& environment,
                      const Descriptor& device_lock) const {
    StepRequest request{.name = name,
                        .step = step,
                        .job = job_,
                        .environment = environment,
                        .workspace = workspace_->path(),
                        .scratch = scratch_->path(),
                        .locks = {device_lock.get(), workspace_->lock(), scratch_->lock()},
                        .worker = worker_,
                        .should_stop = client_.cancelled};
    for (const Claim* cache : {cache_.get(), build_cache_.get()}) {
      if (cache != nullptr) request.locks.push_back(cache->lock());
    }
    if (job_.stream_output()) {
      request.on_output = [this](std::string_view bytes) {
        v1::JobEvent event;
        event.set_output(std::string(bytes));
        client_.send(event);
      };
    }
    return request;
  }

  // For a step after the build, which gets a $TUNER_OUTPUT of its own.
  absl::StatusOr<StepRequest> RunRequest(const std::string& name, const v1::Step& step,
                                         const Descriptor& device_lock) const {
    const fs::path output = OutputFolder(name);
    // A step may be run again.
    RETURN_IF_ERROR(RemoveTree(AT_FDCWD, output));
    if (mkdir(output.c_str(), S_IRWXU) != 0) return SystemError(errno, output.native());
    StepRequest request = Request(name, step, run_environment_, device_lock);
    request.environment["TUNER_OUTPUT"] = output;
    if (step.request().empty() || job_.setup().empty()) return request;
    // The worker has the runner's variables as the setup line left them.
    const Environment inherited = CleanEnvironment();
    std::erase_if(request.environment, [&](const auto& variable) {
      return inherited.contains(variable.first) && !job_.variables().contains(variable.first);
    });
    return request;
  }

  absl::StatusOr<StepReport> Execute(const StepRequest& request) {
    if (client_.cancelled()) return absl::CancelledError("cancelled");
    if (job_.stream_output()) {
      v1::JobEvent event;
      event.set_step_started(request.name);
      client_.send(event);
    }
    ASSIGN_OR_RETURN(StepReport report, RunStep(request));
    if (client_.cancelled()) return absl::CancelledError("cancelled");
    *result_.add_steps() = report.result;
    return report;
  }

  void SendProfileFiles() {
    const fs::path folder = OutputFolder("measure");
    std::vector<std::pair<uint64_t, std::string>> files;
    VisitTree(folder, [&](const std::string& path, const struct stat& status) {
      if (S_ISREG(status.st_mode) && path != folder) files.emplace_back(status.st_size, path);
    });
    std::ranges::sort(files);
    uint64_t bytes_left = job_.measure().keep_profile_bytes();
    size_t list_bytes = 0;
    std::set<std::string> sent;
    for (const auto& [size, path] : files) {
      if (size > bytes_left || list_bytes > kMaxProfileListBytes || client_.cancelled()) break;
      const absl::StatusOr<std::string> content = ReadFile(path, bytes_left);
      if (!content.ok()) continue;
      v1::FileEntry& entry = *result_.add_profile_files();
      entry.set_path(path.substr(folder.native().size() + 1));
      entry.set_hash(HashOf(*content));
      entry.set_size_bytes(content->size());
      bytes_left -= content->size();
      list_bytes += entry.ByteSizeLong();
      if (!sent.insert(entry.hash()).second) continue;
      SendInChunks(entry.hash(), *content, [this](const v1::Chunk& chunk) {
        v1::JobEvent event;
        *event.mutable_profile_chunk() = chunk;
        client_.send(event);
        return true;
      });
    }
  }

  const v1::Job& job_;
  const Device& device_;
  const JobSource& source_;
  const Host& host_;
  const Client& client_;
  Waiter waiter_;
  std::unique_ptr<Claim> scratch_;
  std::unique_ptr<Claim> cache_;
  // Outlasts the workspace, so that the next in turn finds that free.
  Device::Turn turn_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Claim> build_cache_;
  std::shared_ptr<WorkerGroup> workers_;
  // While steps run that may be requests.
  WorkerGroup::Lease* worker_ = nullptr;
  Environment run_environment_ = CleanEnvironment();
  MetricLines metric_lines_{job_.check()};
  // No limit applies to them.
  MetricLines build_metrics_{v1::Job::Check::default_instance()};
  absl::Status wrong_device_;
  v1::JobResult result_;
};

}  // namespace

absl::StatusOr<v1::JobResult> RunJob(const v1::Job& job, const Host& host, const Client& client) {
  RETURN_IF_ERROR(ValidateJob(job));
  ASSIGN_OR_RETURN(const Device* device, host.devices.Find(job.device_id()));
  const absl::StatusOr<JobSource> source = JobSource::Load(job, host.blobs);
  if (source.ok()) return TrialRun(job, *device, *source, host, client).Run();
  if (absl::IsInvalidArgument(source.status()) || IsMissingBlob(source.status())) {
    return source.status();
  }
  v1::JobResult result;
  result.set_outcome(v1::OUTCOME_HOST_FAULT);
  result.set_reason(OneLine(MessageOf(source.status())));
  return result;
}

}  // namespace tuner
