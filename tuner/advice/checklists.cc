#include "tuner/advice/checklists.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "common/text/text.h"
#include "tuner/advice/ascend_checks.h"
#include "tuner/advice/catlass_checks.h"
#include "tuner/advice/rules.pb.h"
#include "tuner/scan/python_scan.h"
#include "tuner/source/exclusions.h"
#include "tuner/source/saved_text.h"

namespace tuner {
namespace {

using Texts = std::map<std::string, std::string>;

constexpr size_t kMaxFiles = 200'000;
constexpr size_t kMaxSourceBytes = 4 << 20;
constexpr size_t kMaxQuoteBytes = 160;

struct KernelLanguage {
  advice::Rule::Checklist checklist;
  const char* name;
  // What a Python file in it is sure to hold.
  const char* telltale;
};
constexpr KernelLanguage kLanguages[] = {{advice::Rule::TRITON, "Triton", "triton"},
                                         {advice::Rule::PYPTO, "PyPTO", "pypto"},
                                         {advice::Rule::ASCEND_C, "Ascend C", nullptr},
                                         {advice::Rule::CATLASS, "Catlass", nullptr}};

// Less copies of Catlass, and what a study would leave out. Links to folders are not followed.
absl::StatusOr<std::vector<fs::path>> KernelFilesBelow(const fs::path& root) {
  std::error_code error;
  Exclusions exclusions(fs::canonical(root, error), {}, {});
  RETURN_IF_ERROR(exclusions.Enter(""));
  std::vector<fs::path> files;
  size_t seen = 0;
  for (fs::recursive_directory_iterator
           at(root, fs::directory_options::skip_permission_denied, error),
       end;
       !error && at != end; at.increment(error)) {
    if (++seen > kMaxFiles) return BadInput("{}: holds over {} files", root.native(), kMaxFiles);
    std::error_code dangling;
    const std::string path = at->path().lexically_relative(root);
    const bool is_folder = at->is_directory(dangling);
    const bool is_catlass =
        is_folder && fs::exists(at->path() / "include/catlass/catlass.hpp", dangling);
    if (is_catlass || exclusions.Always(path, is_folder) || exclusions.ByDefault(path, is_folder)) {
      at.disable_recursion_pending();
    } else if (is_folder) {
      RETURN_IF_ERROR(exclusions.Enter(path));
    } else if (at->is_regular_file(dangling) && IsKernelFile(path)) {
      files.push_back(at->path());
    }
  }
  if (error) return BadInput("{}: {}", root.native(), error.message());
  return files;
}

std::vector<fs::path> HeadersBeside(const fs::path& file, Code text) {
  std::vector<fs::path> headers;
  for (const CodeMatch& line : FindAll(R"re(^[ \t]*#[ \t]*include[ \t]*"([^"/\n]+)")re", text)) {
    const fs::path header = file.parent_path() / line[1];
    std::error_code ignored;
    if (IsKernelFile(header) && fs::is_regular_file(header, ignored)) headers.push_back(header);
  }
  return headers;
}

absl::Status ReadTexts(const fs::path& path, Texts& texts, Texts& unparsed) {
  std::vector<fs::path> files = {path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    ASSIGN_OR_RETURN(files, KernelFilesBelow(path));
  } else if (!fs::is_regular_file(path, ignored) || !IsKernelFile(path)) {
    return BadInput("{} is neither a folder nor a Python or C++ file", path.native());
  }
  const bool is_one_file = files == std::vector{path};
  while (!files.empty()) {
    const fs::path file = std::move(files.back());
    files.pop_back();
    const std::string name = file.lexically_normal();
    if (texts.contains(name)) continue;
    const absl::StatusOr<std::string> text = ReadFile(file, kMaxSourceBytes);
    if (!text.ok()) {
      unparsed[name] = MessageOf(text.status());
    } else if (text->find('\0') != std::string::npos) {
      unparsed[name] = name + ": cannot be parsed: it is binary, or saved as UTF-16";
    } else {
      texts[name] = SavedText(*text).text;
      if (is_one_file)
        std::ranges::copy(HeadersBeside(name, texts[name]), std::back_inserter(files));
    }
  }
  return absl::OkStatus();
}

void AddJudged(const nlohmann::json& judged, KernelSource& source) {
  CheckedSource& checked = source.languages[judged["checklist"]];
  checked.kernel_code[judged["file"]] = judged["code"];
  for (const auto& [rule, sites] : judged["sites"].items()) {
    std::vector<CheckedSite>& known = checked.sites[rule];
    for (const nlohmann::json& site : sites) {
      known.push_back(
          {{site["file"], site["line"], site["code"]}, site["sure"], site["parameter"]});
    }
  }
}

absl::Status CheckPython(const RuleLimits& limits, KernelSource& source, Texts& unparsed) {
  nlohmann::json numbers = nlohmann::json::object();
  for (const auto& [rule, values] : limits) {
    numbers[rule] = nlohmann::json::object();
    for (const auto& [name, value] : values) numbers[rule][name] = AsNumber(value).value_or(0);
  }
  std::vector<std::string> command = {"advise", numbers.dump()};
  const size_t fixed_arguments = command.size();
  for (const auto& [path, text] : source.texts) {
    if (path.ends_with(".py")) command.push_back(path);
  }
  if (command.size() == fixed_arguments) return absl::OkStatus();
  ASSIGN_OR_RETURN(const nlohmann::json reply, ScanPython(command));
  for (const nlohmann::json& judged : reply["judged"]) AddJudged(judged, source);
  unparsed.merge(reply["unparsed"].get<Texts>());
  return absl::OkStatus();
}

std::vector<CheckedSite> Matches(const std::string& pattern, const CheckedSource& checked) {
  std::vector<CheckedSite> sites;
  for (const auto& [path, code] : checked.kernel_code) {
    int line = 1;
    const char* counted = code.data();
    for (const CodeMatch& match : FindAll(pattern, code)) {
      if (match[0].find_first_not_of(" \t\n") == Code::npos) continue;
      line += static_cast<int>(std::count(counted, match[0].data(), '\n'));
      counted = match[0].data();
      sites.push_back({{path, line}});
    }
  }
  return sites;
}

// Each once, in order, with its line quoted.
std::vector<SourcePlace> PlacesOf(const std::vector<CheckedSite>& sites, const Texts& texts) {
  std::set<SourcePlace> places;
  std::map<std::string, std::vector<std::string>> lines;
  for (const CheckedSite& site : sites) {
    SourcePlace place = site.place;
    if (const auto text = texts.find(place.file); text != texts.end() && place.code.empty()) {
      std::vector<std::string>& of_file = lines[place.file];
      if (of_file.empty()) of_file = absl::StrSplit(text->second, '\n');
      if (std::cmp_less_equal(place.line, of_file.size())) place.code = of_file[place.line - 1];
    }
    absl::StripAsciiWhitespace(&place.code);
    place.code = ValidUtf8(place.code.substr(0, kMaxQuoteBytes));
    if (!place.file.empty()) places.insert(std::move(place));
  }
  return {places.begin(), places.end()};
}

// Nothing if the rule has no check of the source.
std::optional<Finding> FromSource(const Rulebook& rules, const advice::Rule& rule,
                                  const KernelSource& source,
                                  const std::vector<std::string>& parameters) {
  const std::string& language = advice::Rule::Checklist_Name(rule.checklist());
  const CheckedSource& checked = source.languages.at(language);
  if (rule.pattern().empty() && !checked.sites.contains(rule.id())) return std::nullopt;
  std::vector<CheckedSite> sites =
      rule.pattern().empty() ? checked.sites.at(rule.id()) : Matches(rule.pattern(), checked);
  if (!rule.doubt().empty()) {
    for (const CheckedSite& site : Matches(rule.doubt(), checked))
      sites.push_back({site.place, false});
  }
  RuleStatus status = RuleStatus::kByHand;
  if (std::ranges::any_of(sites, &CheckedSite::sure)) {
    status = RuleStatus::kFound;
    std::erase_if(sites, std::not_fn(&CheckedSite::sure));
  } else if (sites.empty() && std::ranges::count(source.incomplete, language) == 0) {
    status = RuleStatus::kClear;
  }
  Finding finding = rules.Describe(rule, status, rules.LimitsOf(rule), parameters);
  finding.evidence.clear();
  finding.places = PlacesOf(sites, source.texts);
  std::set<std::string> named;
  for (const CheckedSite& site : sites) named.insert(site.parameter);
  named.erase("");
  if (!named.empty()) {
    finding.parameters = {named.begin(), named.end()};
    finding.test = rules.HowToTest(finding, std::ranges::all_of(named, [&](const auto& name) {
                                     return std::ranges::count(parameters, name) > 0;
                                   }));
  }
  return finding;
}

// One finding is enough, and it is clear only if the source and every measurement agree.
Finding ResultOf(const Rulebook& rules, const advice::Rule& rule, const KernelSource& source,
                 const std::vector<Finding>& measured, const std::vector<std::string>& parameters) {
  std::vector<Finding> results;
  if (auto finding = FromSource(rules, rule, source, parameters)) results.push_back(*finding);
  std::ranges::copy_if(measured, std::back_inserter(results),
                       [&](const Finding& one) { return one.rule == rule.id(); });
  const auto open = [&] {
    Finding finding = rules.Describe(rule, RuleStatus::kByHand, rules.LimitsOf(rule), parameters);
    finding.evidence.clear();
    if (!rule.measure().empty()) finding.test = rule.measure();
    return finding;
  };
  const bool lacks_measurement =
      !rule.when().empty() && std::ranges::count(measured, rule.id(), &Finding::rule) == 0;
  for (const RuleStatus status : {RuleStatus::kFound, RuleStatus::kByHand}) {
    const auto first = std::ranges::find(results, status, &Finding::status);
    if (first != results.end()) return *first;
  }
  const bool is_clear = !results.empty() && !lacks_measurement &&
                        std::ranges::count(results, RuleStatus::kUnmeasured, &Finding::status) == 0;
  return is_clear ? results.front() : open();
}

}  // namespace

bool IsKernelFile(const fs::path& path) {
  return Contains(path.extension().native(), R"(\A\.(py|cc|cpp|cxx|h|hpp|inc|asc|cce)\z)");
}

absl::StatusOr<KernelSource> ReadKernelSource(const Rulebook& rules,
                                              const std::vector<fs::path>& paths) {
  KernelSource source;
  Texts unparsed;
  for (const fs::path& path : paths) RETURN_IF_ERROR(ReadTexts(path, source.texts, unparsed));
  RuleLimits limits;
  for (const advice::Rule& rule : rules.file().rules()) limits[rule.id()] = rules.LimitsOf(rule);

  Texts cpp = source.texts;
  std::erase_if(cpp, [](const auto& file) { return file.first.ends_with(".py"); });
  CheckedSource ascend = CheckAscendC(cpp, limits, unparsed);
  if (!ascend.kernel_code.empty()) source.languages["ASCEND_C"] = std::move(ascend);
  CheckedSource catlass = CheckCatlass(cpp, limits);
  if (!catlass.kernel_code.empty()) source.languages["CATLASS"] = std::move(catlass);
  RETURN_IF_ERROR(CheckPython(limits, source, unparsed));
  for (const auto& [file, problem] : unparsed) {
    source.unparsed.push_back(problem);
    const auto text = source.texts.find(file);
    for (const auto& [checklist, name, telltale] : kLanguages) {
      if (file.ends_with(".py") != (telltale != nullptr)) continue;
      if (telltale == nullptr || text == source.texts.end() ||
          text->second.find(telltale) != std::string::npos) {
        source.incomplete.push_back(advice::Rule::Checklist_Name(checklist));
      }
    }
  }
  return source;
}

std::vector<SourcePlace> FindInKernels(const KernelSource& source, const std::string& pattern) {
  std::vector<CheckedSite> sites;
  for (const auto& [language, checked] : source.languages)
    std::ranges::copy(Matches(pattern, checked), std::back_inserter(sites));
  return PlacesOf(sites, source.texts);
}

std::vector<Checklist> FillChecklists(const Rulebook& rules, const KernelSource& source,
                                      const std::vector<Finding>& measured,
                                      const std::vector<std::string>& parameters) {
  std::vector<Checklist> checklists;
  for (const KernelLanguage& language : kLanguages) {
    const auto checked = source.languages.find(advice::Rule::Checklist_Name(language.checklist));
    if (checked == source.languages.end()) continue;
    Checklist& checklist = checklists.emplace_back(language.name);
    for (const auto& [path, code] : checked->second.kernel_code) checklist.files.push_back(path);
    for (const advice::Rule& rule : rules.file().rules()) {
      if (rule.checklist() == language.checklist) {
        checklist.results.push_back(ResultOf(rules, rule, source, measured, parameters));
      }
    }
  }
  return checklists;
}

}  // namespace tuner
