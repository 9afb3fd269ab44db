// How a Catlass program is run: its arguments, a first case, and the script that makes its data.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/init/catlass.h"
#include "tuner/init/constants.h"

namespace tuner {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kDevice = "$TUNER_DEVICE";

// The names of the arguments that must be given, from the program's usage line.
Words ArgumentNames(const CppSource& source, const std::string& target) {
  const auto usage = source.FindAll(R"(\bHELPER\s*=((?:\s*"(?:[^"\\]|\\.)*")+))");
  if (usage.empty()) {
    if (!source.FindAll(R"(\bGroupedGemmOptions\b)").empty()) return {"groups", "m", "n", "k"};
    if (!source.FindAll(R"(\bGemvOptions\b)").empty()) return {"m", "n"};
    if (!source.FindAll(R"(\bGemmOptions\b)").empty()) return {"m", "n", "k"};
    return {};
  }
  const Code required = usage[0][1].substr(0, usage[0][1].find('['));
  Words names;
  for (const CodeMatch& word : FindAll(R"(\\.|Usage:\s*\S+|(\w+))", required)) {
    if (IsWord(word[1]) && word[1] != target) names.push_back(SnakeCase(word[1]));
  }
  return names;
}

// The shell lines in a README.
class Readme {
 public:
  explicit Readme(std::string text) : text_(std::move(text)) {
    absl::StrReplaceAll({{"\\\n", " "}}, &text_);
    for (const CodeMatch& line : FindAll(R"re(^[ \t]*(\w+)="?([\w.,-]+))re", text_)) {
      variables_.try_emplace(std::string(line[1]), line[2]);
    }
  }

  // The words of the first line that starts as `pattern` does, from the pattern's group on.
  Words Line(const std::string& pattern) const {
    Words words;
    for (const CodeMatch& line : FindAll(R"(^[ \t]*)" + pattern + R"(((?:[ \t].*)?)$)", text_)) {
      words.emplace_back(line[1]);
      const Code rest = line[2].substr(0, line[2].find_first_of("#;&|>"));
      for (const CodeMatch& word : FindAll(R"([^\s"{}]+(?:\{\w+)?)", rest)) {
        words.push_back(absl::StrReplaceAll(std::string(word[0]), {{"{", ""}}));
      }
      break;
    }
    const auto is_plain = [&](const std::string& word) {
      return Contains(ValueOf(word), R"(\A[\w./,-]+\z)");
    };
    return std::ranges::all_of(words, is_plain) ? words : Words();
  }

  std::string ValueOf(const std::string& word) const {
    const auto found = word.starts_with('$') ? variables_.find(word.substr(1)) : variables_.end();
    return found == variables_.end() ? word : found->second;
  }

 private:
  std::string text_;
  std::map<std::string, std::string> variables_;
};

class UsageWriter {
 public:
  UsageWriter(CppDraft& draft, const std::string& target)
      : draft_(draft),
        target_(target),
        folder_(fs::path(draft.program_file()).parent_path()),
        readme_(target.empty() ? "" : draft.folder().Read(folder_ / "README.md").value_or("")),
        names_(ArgumentNames(draft.source(), target)) {}

  void Write() {
    const Words run =
        readme_.Line(fmt::format(R"((\./(?:output/bin/)?{}))", LiteralPattern(target_)));
    const Words generate = readme_.Line(R"(python3?[ \t]+(\S*gen_data\w*\.py))");
    const bool is_plain = names_ == Words{"m", "n", "k"} && generate.empty() && !KeepsAllOfK();
    if (run.size() > names_.size() && !is_plain) {
      FollowReadme(run);
    } else {
      FollowNames();
    }
    // Data files are found from there.
    if (!generate.empty() && !run.empty() && !Contains(run[0], "output/bin")) {
      draft_.Set("enter", "cd output/bin && ");
      draft_.Set("program", "./" + target_);
    }
    if (!generate.empty()) WriteGenerator(generate, run);
    draft_.Set("arguments", absl::StrJoin(arguments_, " "));
    draft_.Set("case", absl::StrJoin(case_, " ", absl::PairFormatter("=")));
    const auto has = [&](Code name) { return std::ranges::count(names_, name) > 0; };
    if (has("m") && has("n") && has("k") && draft_.baseline().Find("tile_m") != nullptr) {
      draft_.Set("estimate", "yes");
      if (draft_.IsSet("full_load")) draft_.Set("a_depth", "k");
    }
    if (names_ != Words{"m", "n", "k"}) draft_.Set("vendor_matmul", "");
    draft_.ToDo("cases: your shapes, in place of the example");
  }

 private:
  bool KeepsAllOfK() const { return draft_.IsSet("small") || draft_.IsSet("full_load"); }

  std::string Use(const std::string& name, const std::string& value) {
    if (Contains(name, "device")) return kDevice;
    // Commands would get a list with its brackets.
    if (Contains(value, ",")) return value;
    if (std::ranges::count(case_, name, &std::pair<std::string, std::string>::first) == 0) {
      case_.emplace_back(name, value);
    }
    return "$" + name;
  }

  void FollowNames() {
    if (names_.empty()) {
      names_ = {"m", "n", "k"};
      draft_.ToDo(
          "check and measure: they pass `m n k device`; change that to what your program takes");
    }
    const char* depth = KeepsAllOfK() ? "256" : "6144";
    const std::map<std::string, std::string> usual = {{"m", "1024"}, {"n", "576"}, {"k", depth}};
    for (const std::string& name : names_) {
      arguments_.push_back(Use(name, usual.contains(name) ? usual.at(name) : "1"));
    }
    if (!draft_.source().FindAll(R"("--device")").empty()) arguments_.emplace_back("--device");
    arguments_.emplace_back(kDevice);
  }

  void FollowReadme(const Words& run) {
    for (size_t i = 1; i < run.size(); ++i) {
      const std::string& word = run[i];
      if (word.starts_with('$')) {
        arguments_.push_back(Use(SnakeCase(word.substr(1)), readme_.ValueOf(word)));
      } else if (i <= names_.size()) {
        arguments_.push_back(Use(names_[i - 1], word));
      } else {
        const bool is_device =
            run[i - 1] == "--device" || (i == names_.size() + 1 && IsNumber(word));
        arguments_.emplace_back(is_device ? kDevice : word);
      }
    }
  }

  // A number there is the case's as long as both lines have the same ones.
  void WriteGenerator(const Words& generate, const Words& run) {
    const fs::path script = draft_.PathInStudy(folder_ / fs::path(generate[0]).filename());
    Words words = {"python3", ShellWord(script.native())};
    if (!Contains(generate[0], "examples/")) {
      words = {"cd", ShellWord(script.parent_path().native()), "&&", "python3",
               ShellWord(script.filename().native())};
    }
    size_t alike = 0;
    for (size_t i = 1; i < generate.size(); ++i) {
      const std::string& word = generate[i];
      if (word.starts_with('$')) {
        words.push_back(Use(SnakeCase(word.substr(1)), readme_.ValueOf(word)));
        ++alike;
      } else if (i == alike + 1 && i <= names_.size() && i < run.size() && run[i] == word) {
        words.push_back(Use(names_[alike++], word));
      } else {
        words.push_back(word);
      }
    }
    draft_.Set("generator", absl::StrJoin(words, " "));
    if (alike < names_.size()) draft_.ToDo("prepare: its numbers must agree with each case's");
  }

  CppDraft& draft_;
  const std::string& target_;
  // The program's, in the user's folder.
  const fs::path folder_;
  const Readme readme_;
  Words names_;
  Words arguments_;
  std::vector<std::pair<std::string, std::string>> case_;
};

}  // namespace

void DraftUsage(CppDraft& draft, const std::string& target) { UsageWriter(draft, target).Write(); }

}  // namespace tuner
