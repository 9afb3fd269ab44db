#include "runners/trial/environment.h"

#include "common/files/hash.h"
#include "common/files/install_folders.h"
#include "runners/trial/step.h"

namespace tuner {

Environment CleanEnvironment() {
  Environment environment = InheritedEnvironment();
  for (const char* name :
       {"TUNER_DEVICE", "TUNER_OUTPUT", "TUNER_CACHE", "TUNER_CASE_FILE", "TUNER_CASE_INDEX",
        "TUNER_BUILD_CACHE", "TUNER_BEST_US", "TUNER_WORKER", "TUNER_FORK_SOCKET", "OLDPWD"}) {
    environment.erase(name);
  }
  return environment;
}

Environment HostVariables(const Device& device) {
  Environment variables = {{"TUNER_DEVICE", device.RuntimeId()},
                           {"TUNER_HARNESS", FindInstallFolders().share / "harness"}};
  // CUDA then numbers the cards as nvidia-smi does.
  if (device.description().kind() == "gpu") variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  return variables;
}

absl::StatusOr<std::unique_ptr<Claim>> ClaimBuildCache(const v1::Job& job, const Host& host,
                                                       Environment& environment) {
  if (job.build_cache_name().empty()) return nullptr;
  ASSIGN_OR_RETURN(auto cache, host.folder.ClaimCache("builds of " + job.build_cache_name()));
  const fs::path folder = cache->path() / WorkFolder::kContentName;
  RETURN_IF_ERROR(MakeFolders(folder));
  environment["TUNER_BUILD_CACHE"] = folder;
  return cache;
}

absl::StatusOr<std::shared_ptr<WorkerGroup>> FindWorkers(const v1::Job& job, const Device& device,
                                                         const Host& host, const Waiter& waiter) {
  const v1::Step& step = job.worker().step();
  Environment environment(job.worker().variables().begin(), job.worker().variables().end());
  Hasher key;
  for (const std::string& field : {job.owner(), job.tree_hash(), job.setup(), step.command(),
                                   job.build_cache_name(), device.description().model()}) {
    key.AddField(field);
  }
  for (const auto& [name, value] : environment) key.AddField(name).AddField(value);
  return host.workers.Find(key.Finish(), [&]() -> absl::StatusOr<std::shared_ptr<WorkerGroup>> {
    v1::Job unedited;
    unedited.set_tree_hash(job.tree_hash());
    ASSIGN_OR_RETURN(const JobSource source, JobSource::Load(unedited, host.blobs));
    ASSIGN_OR_RETURN(auto home,
                     Workspace::Take(host.folder, host.blobs, job.tree_hash(), SIZE_MAX, waiter));
    RETURN_IF_ERROR(home->CopySource(source));
    environment.merge(HostVariables(device));
    environment.merge(CleanEnvironment());
    ASSIGN_OR_RETURN(auto cache, ClaimBuildCache(job, host, environment));
    return std::make_shared<WorkerGroup>(
        Process::Program{ShellArguments(job.setup(), step.command(), "/dev/null"), environment},
        std::chrono::duration<double>(step.timeout_seconds()), std::move(home), std::move(cache));
  });
}

}  // namespace tuner
