#include "tuner/init/scaffold.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <kainjow/mustache.hpp>

#include "common/files/install_folders.h"
#include "common/text/text.h"

namespace tuner {
namespace {

namespace mustache = kainjow::mustache;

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

// A line that holds only a section's tag should leave nothing, but the library leaves it blank
// where the section is false. So such lines get a mark, and Render takes them out.
absl::StatusOr<std::string> ReadTemplate(const fs::path& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  RE2::GlobalReplace(&text, R"((?m)^\{\{[#^/]\w+\}\}$)", "\x01\\0");
  return text;
}

}  // namespace

std::string EscapeForTextFormat(const std::string& text) {
  // Single quotes are common in expressions, and need no escape between double ones.
  return absl::StrReplaceAll(absl::Utf8SafeCEscape(ValidUtf8(text)),
                             {{R"(\\)", R"(\\)"}, {R"(\')", "'"}});
}

absl::StatusOr<std::string> Render(const std::string& name, const Fields& fields) {
  const fs::path folder = FindInstallFolders().share / "resources/init";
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

std::string DefaultModel(const std::string& device_kind) {
  if (device_kind == "npu") return "Ascend910B3";
  return device_kind == "gpu" ? "NVIDIA H200" : "";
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
