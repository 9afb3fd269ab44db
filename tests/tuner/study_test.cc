#include "tuner/study/study.h"

#include "common/values/pairs.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

using ::testing::HasSubstr;

constexpr const char* kRequired = R"pb(
  name: "s"
  parameters {
    name: "x"
    ints: [ 1, 2 ]
  }
  check { command: "check" }
  measure { command: "measure" }
)pb";

std::unique_ptr<const Study> Load(const std::string& more, const std::string& kernel) {
  const TemporaryFolder folder;
  folder.Write("k", kernel);
  return Unwrap(Study::Load(folder.Write("config.pb", kRequired + more)));
}

// The file after the edits, or the error.
std::string Edited(const std::string& kernel, const std::string& edits, const char* scope = "x=7") {
  const auto files =
      Load(edits, kernel)->edits.Apply(Unwrap(ParsePairs(scope)), Edits::Which::kAll);
  return files.ok() ? files->at("k") : MessageOf(files.status());
}

TEST(Edits, RunInOrderWithGroupsAndExpressions) {
  EXPECT_EQ(Edited("a = 1; b = 1;", R"pb(
              edits { file: "k" pattern: "(a) = 1" replacement: "\\1 = ${x * 2} $$ \\\\" }
              edits { file: "./k" pattern: "14" replacement: "<\\0>" }
            )pb"),
            R"(a = <14> $ \; b = 1;)");
}

TEST(Edits, SpellBoolsAndLists) {
  const auto spelt = [](const std::string& spelling) {
    return Edited(
        "@",
        R"(edits { file: "k" pattern: "@" replacement: "${b} ${u}" spelling: )" + spelling + "}",
        "b=true u=8,1");
  };
  EXPECT_EQ(spelt("PLAIN"), "true 8,1");
  EXPECT_EQ(spelt("PYTHON"), "True [8, 1]");
  EXPECT_EQ(spelt("CPP"), "true {8, 1}");
}

TEST(Edits, KeepToTheirRegionCountAndCondition) {
  const std::string kernel = "v\nif {\nv\nv\n}\nv\n";
  const std::string edit = R"(edits { file: "k" pattern: "^v$" replacement: "w" )";
  const std::string region = R"(region { after: "if" before: "}" } )";
  EXPECT_EQ(Edited(kernel, edit + region + "count: 2 }"), "v\nif {\nw\nw\n}\nv\n");
  EXPECT_THAT(Edited(kernel, edit + region + "}"), HasSubstr("2 times (lines 3, 4)"));
  EXPECT_THAT(Edited(kernel, edit + R"(region { after: "v" } })"), HasSubstr("must match once"));
  EXPECT_EQ(Edited(kernel, edit + R"(when: "x > 7" })"), kernel);
}

TEST(Edits, KeepAFilesMarkLineEndsAndForeignBytes) {
  EXPECT_EQ(Edited("\xEF\xBB\xBFn = 1 # \xD6\xD0\r\nend\r\n",
                   R"(edits { file: "k" pattern: "^n = .*$" replacement: "n = ${x}\nm = 0" })"),
            "\xEF\xBB\xBFn = 7\r\nm = 0\r\nend\r\n");
}

TEST(Revision, FollowsWhatIsMeasuredAndNothingElse) {
  const std::string revision = Load("", "kernel")->revision;
  // Databases hold revisions: if this one changes, every stored trial turns stale.
  EXPECT_EQ(revision, "ef972990ca40784d04aaf413");
  for (const char* same :
       {R"(parameters { name: "y" ints: 1 })", R"(constraints: "x > 1")",
        R"(cases { values: "m=1" })", "budget { trials: 7 }", R"(baseline: "x=1")"}) {
    EXPECT_EQ(Load(same, "kernel")->revision, revision) << same;
  }
  for (const char* other :
       {R"(derived { name: "d" expression: "x" })", R"(variables { key: "A" value: "1" })",
        R"(setup: "s")", R"(build { command: "b" })", R"(edits { file: "k" pattern: "k" })",
        R"(baseline: "x=1" baseline_as_is: true)"}) {
    EXPECT_NE(Load(other, "kernel")->revision, revision) << other;
  }
  EXPECT_NE(Load("", "kernel 2")->revision, revision);
}

}  // namespace
}  // namespace tuner
