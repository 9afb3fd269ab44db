// Blobs, workspaces, the build cache and the work folder's limit.

#include <random>

#include "common/files/hash.h"
#include "runners/workspace/folders.h"
#include "runners/workspace/snapshot.h"
#include "tests/runners/runner_fixture.h"

namespace tuner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Prints all that a command could tell about the workspace.
constexpr const char* kListing =
    "find . -printf '%p %y %m %T@ %l\\n' | sort; find . -type f -exec cksum {} + | sort";

class WorkspaceTest : public RunnerTest {
 protected:
  v1::Job JobOf(const std::string& build, const std::string& check) const {
    v1::Job job = MakeJob("");
    job.mutable_build()->mutable_step()->set_command(build);
    job.mutable_check()->mutable_step()->set_command(check);
    return job;
  }

  std::vector<fs::path> FilesNamed(const std::string& part) const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(WorkDir())) {
      const bool named = entry.path().native().find(part) != std::string::npos;
      if (named && entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }
};

v1::Chunk ChunkOf(const std::string& hash, const std::string& data, bool last) {
  return FromText<v1::Chunk>(fmt::format("hash: '{}' data: '{}' last: {}", hash, data, last));
}

TEST_F(WorkspaceTest, ABlobAppearsOnlyWholeAndWithItsHash) {
  const std::string hash = HashOf("ab");
  for (const std::vector<v1::Chunk>& bad : std::vector<std::vector<v1::Chunk>>{
           {ChunkOf(hash, "xy", true)},
           {ChunkOf(hash, "ab", false)},
           {ChunkOf(hash, "a", false), ChunkOf(HashOf("b"), "b", true)},
           {ChunkOf("../ab", "ab", true)}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(client().Upload(bad)));
    EXPECT_THAT(Unwrap(client().FindMissing({hash})), ElementsAre(hash));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(client().FindMissing({"../ab"}).status()));
  ASSERT_OK(client().Upload(
      {ChunkOf(hash, "a", false), ChunkOf(hash, "b", true), ChunkOf(HashOf(""), "", true)}));
  EXPECT_THAT(Unwrap(client().FindMissing({hash, HashOf("")})), IsEmpty());
}

TEST_F(WorkspaceTest, AMissingOrDamagedBlobIsAskedFor) {
  const v1::Job job = JobOf("cp kernel.c app", "cat app");
  const fs::path blob = WorkDir() / "blobs" / HashOf("original\n");
  fs::remove(blob);
  EXPECT_TRUE(absl::IsFailedPrecondition(client().TryRun(job).status()));
  folder.Write(blob, "damaged!\n");
  EXPECT_TRUE(absl::IsFailedPrecondition(StartRunner(Options()).TryRun(job).status()));
  client().Put("original\n");
  EXPECT_EQ(OutputOf(client().Run(job)), "original\n");
}

TEST_F(WorkspaceTest, RunBitsLinksEmptyFoldersAndEditsArrive) {
  v1::Job job = JobOf("",
                      "./link; cat d/a new/b; stat -c '%a %h' d/a; ls -d empty/; "
                      "[ d/a -nt run.sh ] && echo newer");
  job.set_tree_hash(PutTree({{"run.sh", "#!/bin/sh\necho ran\n"}, {"d/a", "old\n"}}, R"(
    entries { path: "link" link_target: "d/../run.sh" }
    entries { path: "empty" folder: true })"));
  AddEdit("d/a", "edited\n", job);
  AddEdit("new/b", "added\n", job);
  EXPECT_EQ(OutputOf(client().Run(job)), "ran\nedited\nadded\n644 1\nempty/\nnewer\n");
}

TEST_F(WorkspaceTest, WithNoBuildEachTrialGetsItsOwnEditsAndNothingElse) {
  const v1::Job plain = JobOf("", "grep -r . | sort; echo spoilt > kernel.c; touch left; ls -A");
  v1::Job edited = plain;
  AddEdit("kernel.c", "edited\n", edited);
  AddEdit("d/extra", "extra\n", edited);
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(OutputOf(client().Run(plain)), "kernel.c:original\nkernel.c\nleft\n");
    EXPECT_EQ(OutputOf(client().Run(edited)),
              "d/extra:extra\nkernel.c:edited\nd\nkernel.c\nleft\n");
  }
}

TEST_F(WorkspaceTest, EachTrialFindsTheWorkspaceAsTheBuildLeftIt) {
  const std::string build = fmt::format(
      "mkdir -p out/ro; echo app > out/app; echo x > out/ro/x; chmod 555 out/ro; ln -s out/app l; "
      "mkfifo pipe; echo more >> changed; rm deleted; touch -d 1960-01-01 dated; {}",
      kListing);
  const std::vector<std::string> damage = {
      "echo APP > out/app",
      "cp -p kernel.c $TUNER_OUTPUT; echo ORIGINAL > kernel.c; touch -r $TUNER_OUTPUT/* kernel.c",
      "chmod 700 out/app changed .",
      "touch dated out",
      "rm -f l pipe changed",
      "ln -sfn kernel.c l",
      "touch deleted; mkdir -p new/ro; touch new/ro/f; chmod 0 new/ro new",
      "chmod u+w out/ro; echo y > out/ro/y; chmod 500 out/ro",
      "rm -f kernel.c; mkdir -p kernel.c/d",
      "mv out $(mktemp -u moved.XXX); ln -s $NOTES out",
      "chmod -R u+rwx .; rm -rf $PWD"};
  v1::Job job = JobOf(build, "");
  job.set_tree_hash(PutTree(
      {{"kernel.c", "original\n"}, {"changed", "a\n"}, {"deleted", "b\n"}, {"dated", "c\n"}}));
  const std::string as_built = OutputOf(client().Run(job));
  ASSERT_THAT(as_built, HasSubstr("./out/ro/x"));
  EXPECT_EQ(FilesNamed("/spares/").size(), 3) << "for out/app, out/ro/x and changed";
  MakeNote("outside");

  std::mt19937 random(1);
  for (size_t round = 0; round < 3 * damage.size(); ++round) {
    std::string harm = damage[round % damage.size()];
    if (round >= damage.size()) harm += "; " + damage[random() % damage.size()];
    job.mutable_check()->mutable_step()->set_command(
        fmt::format("{}; ({}) 2> /dev/null", kListing, harm));
    const v1::JobResult result = client().Run(job);
    ASSERT_TRUE(result.build_cached()) << round;
    ASSERT_EQ(OutputOf(result), as_built) << round;
  }
  EXPECT_TRUE(fs::exists(Note("outside")));
}

TEST_F(WorkspaceTest, AChangeWithinOneTickOfTheClockIsUndone) {
  const auto work = Unwrap(WorkFolder::Open(WorkDir(), 1 << 30));
  Blobs blobs(*work);
  const SnapshotSite site{folder.path() / "site", folder.path() / "spares", blobs};
  const fs::path file = folder.Write("site/file", "before");
  Snapshot snapshot = Unwrap(TakeSnapshot(site, {}));
  folder.Write("site/file", "after!");
  // On a coarse clock the first write, the snapshot and the second write all get one time.
  const struct stat status = Unwrap(StatAt(-1, file));
  FileNode& node = snapshot.root.children.at("file");
  node.mtime_ns = Nanoseconds(status.st_mtim);
  node.identity.ctime_ns = snapshot.taken_ns = Nanoseconds(status.st_ctim);
  ASSERT_OK(Restore(site, snapshot).status());
  EXPECT_EQ(Unwrap(ReadFile(file)), "before");
}

TEST_F(WorkspaceTest, ABuildIsSharedOnlyByJobsWithItsKey) {
  const v1::Job job = JobOf("pwd > made-at", "[ $(cat made-at) = $PWD ]");
  EXPECT_FALSE(client().Run(job).build_cached());
  v1::Job other_case = job;
  (*other_case.mutable_variables())["m"] = "2";
  AddEdit("kernel.c", "original\n", other_case);
  const v1::JobResult shared = StartRunner(Options()).Run(other_case);
  EXPECT_TRUE(shared.build_cached());
  EXPECT_TRUE(shared.checked());
  EXPECT_EQ(shared.steps(0).name(), "build");

  const std::vector<std::string> changes = {
      "setup: 'true'",
      "build { scope: 'gcc 13' }",
      "build { variables { key: 'tile' value: '8' } }",
      "build { step { command: 'pwd >made-at' } }",
      "build { ignore_cache: true }",
      "edited_files { path: 'kernel.c' executable: true hash: '" + HashOf("original\n") + "' }",
      "edited_files { path: 'header.h' hash: '" + client().Put("new") + "' }"};
  for (const std::string& change : changes) {
    v1::Job changed = job;
    changed.MergeFrom(FromText<v1::Job>(change));
    const v1::JobResult result = client().Run(changed);
    EXPECT_FALSE(result.build_cached()) << change;
    EXPECT_TRUE(result.checked()) << change;
  }
}

TEST_F(WorkspaceTest, ACompilerErrorIsNotBuiltAgainForAnotherCase) {
  v1::Job job = JobOf("[ -e $NOTES/mended ] || { echo error: no; exit 1; }", "true");
  const v1::JobResult first = client().Run(job);
  MakeNote("mended");
  (*job.mutable_variables())["m"] = "2";
  const v1::JobResult second = client().Run(job);
  EXPECT_EQ(second.outcome(), v1::OUTCOME_BUILD_FAILED);
  EXPECT_TRUE(second.build_cached());
  EXPECT_EQ(second.reason(), first.reason());
  EXPECT_EQ(OutputOf(second), "error: no\n");
  EXPECT_THAT(FilesNamed("/builds/"), IsEmpty());

  job.mutable_build()->set_ignore_cached_failure(true);
  EXPECT_TRUE(client().Run(job).checked());
  EXPECT_TRUE(client().Run(job).build_cached());
  job.mutable_build()->set_ignore_cached_failure(false);
  EXPECT_TRUE(client().Run(job).checked());
}

TEST_F(WorkspaceTest, TimeoutsSignalsAndHostFaultsAreNotCached) {
  for (const char* command :
       {"sleep 1000", "kill -SEGV $$", "exit 134", "exit 137", "exit 127",
        "echo 'g++: internal compiler error: Aborted signal terminated program cc1plus'; exit 4"}) {
    v1::Job job = JobOf(command, "true");
    job.mutable_build()->mutable_step()->set_timeout_seconds(0.2);
    EXPECT_NE(client().Run(job).outcome(), v1::OUTCOME_OK) << command;
    EXPECT_FALSE(client().Run(job).build_cached()) << command;
  }
}

TEST_F(WorkspaceTest, ADamagedOrRemovedCacheIsMadeAgain) {
  const v1::Job job = JobOf("echo app > app", "cat app; rm app");
  client().Run(job);
  for (const char* name : {"/spares/", "/snapshot", "/result"}) {
    const fs::path file = FilesNamed(name).at(0);
    fs::remove(file);
    folder.Write(file, "");
    const v1::JobResult result = client().Run(job);
    EXPECT_FALSE(result.build_cached()) << name;
    EXPECT_EQ(OutputOf(result), "app\n") << name;
  }
  fs::remove_all(WorkDir());
  fs::remove_all(Options().lock_dir);
  EXPECT_TRUE(client().Run(JobOf("echo app > app", "cat app")).checked());
}

TEST_F(WorkspaceTest, TroubleWithTheWorkFolderIsAHostFault) {
  folder.Write(WorkDir() / "builds", "in the way");
  const v1::JobResult result = client().Run(JobOf("true", "true"));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_HOST_FAULT);
  EXPECT_THAT(result.reason(), HasSubstr("builds"));
}

TEST_F(WorkspaceTest, ABuildInUseIsWaitedForOnOneDeviceAndMadeAgainForAnother) {
  const v1::Job job = JobOf("pwd >> $NOTES/built", "echo 1 > $NOTES/on-$TUNER_DEVICE; await go");
  const auto first = client().Start(job);
  AwaitNumber(Note("on-0"));
  const auto second = client().Start(job);
  EXPECT_THAT(second->AwaitNotice(), HasSubstr("the same build"));

  RunnerOptions slots = Options();
  slots.devices = {"a", "b"};
  v1::Job on_slot = job;
  on_slot.set_device_id("b");
  const auto third = StartRunner(slots).Start(on_slot);
  AwaitNumber(Note("on-b"));
  MakeNote("go");
  EXPECT_FALSE(Unwrap(first->Wait()).build_cached());
  EXPECT_TRUE(Unwrap(second->Wait()).build_cached());
  EXPECT_FALSE(Unwrap(third->Wait()).build_cached());
  EXPECT_THAT(ReadNote("built"), testing::MatchesRegex(".*-0/work\n.*-1/work\n"));
}

TEST_F(WorkspaceTest, AKeptWorkspaceStaysAsItsJobLeftIt) {
  v1::Job job = JobOf("touch app", "pwd > left");
  job.set_keep_workspace(true);
  const fs::path kept = client().Run(job).workspace();
  job.set_keep_workspace(false);
  EXPECT_FALSE(client().Run(job).build_cached());
  EXPECT_EQ(Unwrap(ReadFile(kept / "left")), kept.native() + "\n");

  v1::Job failing = JobOf("touch clue; false", "true");
  client().Run(failing);
  failing.set_keep_workspace(true);
  EXPECT_TRUE(fs::exists(fs::path(client().Run(failing).workspace()) / "clue"));
}

TEST_F(WorkspaceTest, EvictsTheLeastRecentlyUsedOfWhatIsNotInUse) {
  RunnerOptions options = Options();
  options.max_work_bytes = 6 << 20;
  options.devices = {"0", "1"};
  const RunnerClient runner = StartRunner(options);
  // Half a megabyte in the workspace, and as much again in its spare.
  const auto job = [&](const std::string& name, const std::string& check = "true") {
    return JobOf("head -c 500000 /dev/urandom > " + name, check);
  };
  const std::string old_blob = client().Put("old");
  fs::last_write_time(WorkDir() / "blobs" / old_blob,
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  const fs::path foreign = folder.Write(WorkDir() / "builds/users-own/file", "");
  v1::Job with_cache = job("cached", "touch $TUNER_CACHE/old-cache");
  with_cache.set_cache_name("old");
  runner.Run(with_cache);
  v1::Job to_keep = job("kept-file");
  to_keep.set_keep_workspace(true);
  const fs::path kept = runner.Run(to_keep).workspace();
  v1::Job busy = job("busy", "echo 1 > $NOTES/busy; await go; [ -s busy ]");
  busy.set_device_id("1");
  const auto running = runner.Start(busy);
  AwaitNumber(Note("busy"));

  runner.Run(job("favourite"));
  for (int index = 0; index < 20; ++index) {
    runner.Run(job(fmt::format("once{}", index)));
    ASSERT_TRUE(runner.Run(job("favourite")).build_cached()) << index;
  }
  MakeNote("go");
  EXPECT_TRUE(Unwrap(running->Wait()).checked());
  EXPECT_LE(FilesNamed("/once").size(), 6);
  EXPECT_THAT(FilesNamed("/once0"), IsEmpty());
  EXPECT_THAT(FilesNamed("/old-cache"), IsEmpty());
  EXPECT_THAT(Unwrap(runner.FindMissing({old_blob, HashOf("original\n")})), ElementsAre(old_blob));
  EXPECT_TRUE(fs::exists(kept / "kept-file"));
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_F(WorkspaceTest, ABuildInAnEvictedWorkspaceFindsItsOwnSourceAlone) {
  RunnerOptions options = Options();
  options.max_work_bytes = 1;
  const RunnerClient runner = StartRunner(options);
  v1::Job job = JobOf("grep -r . | sort; stat -c %w%i same >> $NOTES/same; echo app > app",
                      "echo spoilt > kernel.c; echo left > left");
  job.set_tree_hash(PutTree({{"kernel.c", "original\n"}, {"same", "same\n"}}));
  v1::Job edited = job;
  AddEdit("extra", "extra\n", edited);
  EXPECT_EQ(runner.Run(edited).steps(0).output(), "extra:extra\nkernel.c:original\nsame:same\n");
  const std::string first_copy = ReadNote("same");
  EXPECT_EQ(runner.Run(job).steps(0).output(), "kernel.c:original\nsame:same\n");
  EXPECT_EQ(ReadNote("same"), first_copy + first_copy) << "the file was copied again";
  EXPECT_FALSE(runner.Run(edited).build_cached());
}

TEST_F(WorkspaceTest, ManyJobsOfSeveralRunnersShareATinyWorkFolder) {
  RunnerOptions options = Options();
  options.max_work_bytes = 100'000;
  std::vector<std::unique_ptr<Call>> calls;
  std::vector<RunnerClient> runners = {StartRunner(options), StartRunner(options)};
  options.devices = {"0"};
  runners.push_back(StartRunner(options));
  for (int index = 0; index < 60; ++index) {
    v1::Job job = JobOf(index % 7 == 0 ? "" : fmt::format("cp kernel.c app # {}", index % 4),
                        "grep -q original kernel.c && mkdir mine && echo spoilt > kernel.c");
    job.set_cache_name(std::to_string(index % 5));
    calls.push_back(runners[index % runners.size()].Start(job));
  }
  for (const auto& call : calls) EXPECT_EQ(Unwrap(call->Wait()).reason(), "");
}

}  // namespace
}  // namespace tuner
