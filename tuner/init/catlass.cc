// `tuner init catlass`.
#include "tuner/init/catlass.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "tuner/init/constants.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

constexpr size_t kFilesListed = 5;

// The checkout of Catlass that holds `folder`, if one does.
std::optional<fs::path> FindCheckout(fs::path folder) {
  for (std::error_code ignored; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "include/catlass/catlass.hpp", ignored) &&
        fs::exists(folder / "scripts/build.sh", ignored)) {
      return folder;
    }
  }
  return std::nullopt;
}

// The target of the example that holds the tiles, or empty if they are in no example.
std::string ExampleTarget(const CppDraft& draft, const std::vector<TileAlias>& tiles) {
  if (tiles.empty()) return "";
  const fs::path file = draft.program_file().empty() ? draft.source().FileOf(tiles[0].name).path
                                                     : draft.program_file();
  const std::string text = draft.folder().Read(file.parent_path() / "CMakeLists.txt").value_or("");
  const auto targets = FindAll(R"(^\s*catlass_example_add_executable\(\s*([\w.-]+)([^)]*))", text);
  for (const CodeMatch& target : targets) {
    if (HasWord(target[2], file.filename().native())) return std::string(target[1]);
  }
  return targets.empty() ? "" : std::string(targets[0][1]);
}

absl::Status RequireOneKernel(const CppDraft& draft, const std::vector<TileAlias>& tiles) {
  if (tiles.empty()) {
    return BadInput(
        "no file in {} has `using L1TileShape = ...;` or the like; for other code try `tuner init "
        "ascend-c` or `tuner init command`",
        draft.folder().root().native());
  }
  std::set<std::string> files;
  for (const TileAlias& tile : tiles) {
    if (tile.MatmulLevel() == 1) files.insert(draft.source().FileOf(tile.name).path);
  }
  if (files.size() <= 1 || !draft.program_file().empty() || draft.has_kernel())
    return absl::OkStatus();
  std::vector<std::string> paths(files.begin(), files.end());
  paths.resize(std::min(files.size(), kFilesListed));
  return BadInput(
      "{} files have tiles, and a study tunes one: {}{}. Name its folder, or name it with --only",
      files.size(), absl::StrJoin(paths, ", "), files.size() > kFilesListed ? ", ..." : "");
}

// Drafts a plain matmul if that is what the tiles are. Gives the other tiles.
std::vector<TileAlias> DraftIfMatmul(CppDraft& draft, const std::vector<TileAlias>& tiles) {
  std::vector<TileAlias> levels[2];
  std::vector<TileAlias> others;
  for (const TileAlias& tile : tiles) {
    const std::optional<int> level = tile.MatmulLevel();
    (level ? levels[*level] : others).push_back(tile);
  }
  if (levels[0].empty() || levels[1].empty()) return tiles;
  const CppSource::File& file = draft.source().FileOf(levels[1][0].name);
  const auto is_plain = [&](const TileAlias& tile) {
    return tile.IsConstant() && &draft.source().FileOf(tile.name) == &file;
  };
  if (!std::ranges::all_of(levels[0], is_plain) || !std::ranges::all_of(levels[1], is_plain) ||
      std::ranges::any_of(PolicyAliases(file.code), &PolicyAlias::IsForAttention)) {
    return tiles;
  }
  DraftMatmul(draft, levels[1], levels[0]);
  return others;
}

}  // namespace

bool HasCatlassTiles(const CppSource& source) {
  return std::ranges::any_of(TileAliases(source), [](const TileAlias& tile) {
    return std::ranges::any_of(tile.sides, [](auto side) { return side.has_value(); });
  });
}

absl::StatusOr<std::string> DraftCatlassSpace(CppDraft& draft) {
  const CppSource& source = draft.source();
  const std::vector<TileAlias> tiles = TileAliases(source);
  RETURN_IF_ERROR(RequireOneKernel(draft, tiles));
  const Code code = source.FileOf(tiles[0].name).code;
  draft.SetForAscend950(Contains(code, R"(Arch::Ascend950)") && !Contains(code, "Arch::AtlasA2"));
  const std::vector<TileAlias> others = DraftIfMatmul(draft, tiles);
  DraftTiles(draft, others);
  if (others.size() == tiles.size()) {
    DraftSwizzle(draft, code);
    draft.ToDo(
        "constraints: they are only a part of this kernel's; a tile that breaks another costs a "
        "trial");
  }
  const ValueFlow flow(source);
  const CppSource::Tuned tuned = TuneConstants(draft, flow, Dialect::kCatlass);
  if (!source.FindAll(R"(\bTilingContext\b)").empty()) TuneHostTiling(draft, flow, tuned);
  WriteRules(draft, flow, tuned, Dialect::kCatlass);
  draft.Set("round_catlass", "yes");
  if (draft.baseline().empty()) {
    return BadInput("{}: {} is not three numbers or constants, as in GemmShape<128, 256, 64>",
                    source.Where(tiles[0].name), tiles[0].name);
  }
  return draft.AscendModel();
}

absl::StatusOr<Scaffold> InitCatlassStudy(const SourceFolder& folder, const InitTarget& target) {
  ASSIGN_OR_RETURN(const CppSource whole, CppSource::Read(folder));
  CppDraft draft(folder, whole);
  RETURN_IF_ERROR(ChooseKernel(draft, target.functions));
  const std::optional<fs::path> checkout = FindCheckout(folder.root());
  const std::string example = checkout ? ExampleTarget(draft, TileAliases(draft.source())) : "";
  if (!example.empty()) draft.SetSourceRoot(*checkout);
  ASSIGN_OR_RETURN(const std::string model, DraftCatlassSpace(draft));
  RETURN_IF_ERROR(DraftAclHooks(draft));
  const bool is_950 = model.starts_with("Ascend950");
  if (!target.device_model.empty() && target.device_model.starts_with("Ascend950") != is_950 &&
      !draft.source().FindAll(is_950 ? "Arch::Ascend950" : "AtlasA2").empty() &&
      draft.source().FindAll("CATLASS_ARCH").empty()) {
    draft.ToDo(fmt::format("the code is written for {}, and not for the {}",
                           is_950 ? "Ascend950" : "A2 and A3", target.device_model));
  }
  if (example.empty()) {
    RETURN_IF_ERROR(DraftBuild(draft));
  } else {
    draft.Set("build", fmt::format("bash scripts/build.sh {}{}",
                                   is_950 ? "-DCATLASS_ARCH=3510 " : "", example));
    draft.Set("program", "./output/bin/" + example);
    draft.Set("example", "yes");
  }
  DraftUsage(draft, example);
  if (draft.source().FindAll("Compare success").empty()) {
    draft.ToDo("check: pass_pattern must match the line that your program prints when it is right");
  }
  return draft.Finish("catlass", model);
}

}  // namespace tuner
