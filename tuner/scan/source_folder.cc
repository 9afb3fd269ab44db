#include "tuner/scan/source_folder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <algorithm>
#include "tuner/source/source_tree.h"

namespace tuner {
namespace {

constexpr uint64_t kMaxCodeBytes = 4 << 20;

bool IsWithin(const std::string& path, const std::string& place) {
  return place == "." || path == place || path.starts_with(place + "/");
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

}  // namespace tuner
