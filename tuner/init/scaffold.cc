#include "tuner/init/scaffold.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <kainjow/mustache.hpp>

#include "common/values/text.h"
#include "runners/process/install_folders.h"
#include "tuner/source/source_tree.h"

namespace tuner {
namespace {

namespace mustache = kainjow::mustache;

constexpr uint64_t kMaxCodeBytes = 4 << 20;

bool IsWithin(const std::string& path, const std::string& place) {
  return place == "." || path == place || path.starts_with(place + "/");
}

mustache::data ToData(const Fields& fields) {
  mustache::data data;
  for (const auto& [name, text] : fields.texts) {
    data.set(name, text.empty() ? mustache::data(false) : mustache::data(text));
  }
  for (const auto& [name, items] : fields.lists) {
    mustache::data list(mustache::data::type::list);
    for (const Fields& item : items) list.push_back(ToData(item));
    data.set(name, list);
  }
  return data;
}

std::string EscapeForTextFormat(const std::string& text) {
  // Single quotes are common in expressions, and need no escape between double ones.
  return absl::StrReplaceAll(absl::Utf8SafeCEscape(ValidUtf8(text)),
                             {{R"(\\)", R"(\\)"}, {R"(\')", "'"}});
}

// A line that holds only a section's tag should leave nothing, but the library leaves it blank
// where the section is false. So such lines get a mark, and Render takes them out.
absl::StatusOr<std::string> ReadTemplate(const fs::path& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  RE2::GlobalReplace(&text, R"((?m)^\{\{[#^/]\w+\}\}$)", "\x01\\0");
  return text;
}

}  // namespace

absl::StatusOr<SourceFolder> SourceFolder::Open(const fs::path& root,
                                                const std::vector<std::string>& only) {
  std::error_code error;
  if (!fs::is_directory(root, error)) return BadInput("{} is not a folder", root.native());
  ASSIGN_OR_RETURN(const SourceTree source, SourceTree::Scan(root, {}, {}));
  SourceFolder folder;
  folder.root_ = fs::canonical(root, error);
  for (const v1::FileEntry& entry : source.tree().entries()) {
    if (entry.folder() || entry.has_link_target() || entry.size_bytes() > kMaxCodeBytes) continue;
    folder.files_.push_back(entry.path());
  }
  std::ranges::sort(folder.files_);
  for (const std::string& given : only) {
    const fs::path inside = folder.root_ / given;
    const std::string place =
        fs::relative(fs::exists(inside, error) ? inside : fs::path(given), folder.root_, error);
    if (std::ranges::none_of(folder.files_, [&](auto& path) { return IsWithin(path, place); })) {
      return BadInput("there is no source file '{}' in {}", given, root.native());
    }
    folder.only_.push_back(place);
  }
  return folder;
}

std::string SourceFolder::StudyName() const {
  std::string name = root_.filename();
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '-'; }, '_');
  return name.find_first_not_of("_-") == std::string::npos ? "kernel" : name;
}

std::vector<std::string> SourceFolder::Files(const std::vector<std::string_view>& endings) const {
  std::vector<std::string> files = AllFiles(endings);
  std::erase_if(files, [&](const std::string& path) {
    return !only_.empty() &&
           std::ranges::none_of(only_, [&](auto& place) { return IsWithin(path, place); });
  });
  return files;
}

std::vector<std::string> SourceFolder::AllFiles(
    const std::vector<std::string_view>& endings) const {
  std::vector<std::string> files;
  std::ranges::copy_if(files_, std::back_inserter(files), [&](const std::string& path) {
    return std::ranges::any_of(endings, [&](auto ending) { return path.ends_with(ending); });
  });
  return files;
}

bool SourceFolder::Has(const std::string& path) const {
  return std::ranges::binary_search(files_, path);
}

absl::StatusOr<std::string> SourceFolder::Read(const std::string& path) const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(root_ / path, kMaxCodeBytes));
  return absl::StrReplaceAll(std::string(WithoutBom(text)), {{"\r\n", "\n"}});
}

absl::StatusOr<std::string> Render(const std::string& name, const Fields& fields) {
  const fs::path folder = FindInstallFolders().share / "configs/init";
  ASSIGN_OR_RETURN(const std::string text, ReadTemplate(folder / (name + ".mustache")));
  mustache::data data = ToData(fields);
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() != ".mustache") continue;
    ASSIGN_OR_RETURN(std::string partial, ReadTemplate(path));
    // The line that names a partial has its own newline.
    if (partial.ends_with('\n')) partial.pop_back();
    if (data.get(path.stem()) == nullptr) {
      data.set(path.stem(), mustache::partial([partial] { return partial; }));
    }
  }
  mustache::mustache parsed(text);
  parsed.set_custom_escape(EscapeForTextFormat);
  const std::string rendered = parsed.render(data);
  if (!parsed.is_valid()) {
    return Error(absl::StatusCode::kInternal, "template {}: {}", name, parsed.error_message());
  }
  return absl::StrReplaceAll(rendered, {{"\x01\n", ""}, {"\x01", ""}});
}

std::string LiteralPattern(std::string_view text) {
  // RE2::QuoteMeta escapes spaces and commas too, and people have to read these patterns.
  constexpr std::string_view kSpecial = R"(\.+*?()|[]{}^$)";
  std::string pattern;
  for (const char c : text) {
    if (c == '\n') {
      pattern += R"(\r?\n)";
    } else if (!absl::ascii_isprint(c)) {
      pattern += fmt::format(R"(\x{:02x})", static_cast<unsigned char>(c));
    } else {
      if (kSpecial.find(c) != std::string_view::npos) pattern += '\\';
      pattern += c;
    }
  }
  return pattern;
}

std::string LiteralReplacement(std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"$", "$$"}, {"\\", R"(\\)"}});
}

}  // namespace tuner
