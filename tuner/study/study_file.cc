#include "tuner/study/study_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/status/suggest.h"
#include "common/values/unknown_fields.h"
#include "tuner/study/lookalikes.h"

namespace tuner {
namespace {

namespace pb = google::protobuf;

constexpr size_t kMaxStudyBytes = 2 << 20;

// Protobuf's own words, with a hint for the two slips that people make most.
std::string Explain(const std::string& message) {
  std::string type;
  std::string field;
  if (RE2::FullMatch(message, R"re(Message type "(.*)" has no field named "(.*)"\.)re", &type,
                     &field)) {
    const pb::Descriptor* descriptor =
        pb::DescriptorPool::generated_pool()->FindMessageTypeByName(type);
    std::vector<std::string> known;
    known.reserve(descriptor->field_count());
    for (int i = 0; i < descriptor->field_count(); ++i)
      known.push_back(descriptor->field(i)->name());
    return fmt::format("unknown field '{}' in {}{}", field, descriptor->name(),
                       DidYouMean(field, known));
  }
  if (message.starts_with("Invalid escape")) return message + R"( Write a backslash twice: "\\d".)";
  return message;
}

class FirstError : public pb::io::ErrorCollector {
 public:
  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("{}: {}", line + 1, Explain(message));
  }

  std::string text;
};

// The parsers name only a byte of it, or stumble further on.
absl::Status RefuseLookalike(const std::string& text, const fs::path& path) {
  const std::optional<Lookalike> found = FindLookalikeInCode(text);
  if (!found) return absl::OkStatus();
  return BadInput("{}:{}: {}", path.native(), found->line, found->complaint);
}

// No text study holds a control character, and every complete binary one does.
bool IsBinary(const std::string& content) {
  return std::ranges::any_of(
      content, [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
}

}  // namespace

struct StudyFile::Lines {
  pb::TextFormat::ParseInfoTree tree;
};

absl::StatusOr<StudyFile> StudyFile::Read(const fs::path& path) {
  const absl::StatusOr<std::string> content = ReadFile(path, kMaxStudyBytes);
  if (!content.ok()) return BadInput("cannot read the study {}", MessageOf(content.status()));
  StudyFile file;
  file.path_ = path;
  const pb::LogSilencer silencer;
  const std::string text(WithoutBom(*content));
  if (IsBinary(*content)) {
    if (!file.proto_.ParseFromString(*content) || HasUnknownFields(file.proto_)) {
      return file.Locate(BadInput("neither UTF-8 text nor a whole binary tuner.v1.Study"));
    }
  } else if (absl::StripLeadingAsciiWhitespace(text).substr(0, 1) == "{") {
    pb::util::JsonParseOptions options;
    options.case_insensitive_enum_parsing = true;
    const auto status = pb::util::JsonStringToMessage(text, &file.proto_, options);
    if (!status.ok()) {
      RETURN_IF_ERROR(RefuseLookalike(text, path));
      return file.Locate(BadInput("{}", status.message().as_string()));
    }
  } else {
    RETURN_IF_ERROR(file.ParseText(text));
  }
  return file;
}

StudyFile StudyFile::Holding(v1::Study proto) const {
  StudyFile other;
  other.path_ = path_;
  other.proto_ = std::move(proto);
  return other;
}

absl::Status StudyFile::ParseText(const std::string& text) {
  lines_ = std::make_shared<Lines>();
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(&lines_->tree);
  if (!parser.ParseFromString(text, &proto_)) {
    RETURN_IF_ERROR(RefuseLookalike(text, path_));
    return BadInput("{}:{}", path_.native(), error.text);
  }
  // The text parser lets through strings that the wire would refuse.
  if (!v1::Study().ParseFromString(proto_.SerializeAsString())) {
    return Locate(BadInput("a quoted text is not UTF-8; save the file as UTF-8"));
  }
  return absl::OkStatus();
}

int StudyFile::LineOf(const std::string& field) const {
  const pb::TextFormat::ParseInfoTree* tree = lines_ ? &lines_->tree : nullptr;
  const pb::Descriptor* type = v1::Study::descriptor();
  int line = 0;
  for (const absl::string_view step : absl::StrSplit(field, '.')) {
    if (tree == nullptr || type == nullptr) break;
    const std::string name(step.substr(0, step.find('[')));
    const pb::FieldDescriptor* member = type->FindFieldByName(name);
    if (member == nullptr) break;
    int index = 0;
    RE2::PartialMatch(std::string(step), R"(\[(\d+)\])", &index);
    if (!member->is_repeated()) index = -1;
    // A list in brackets has one location for all of its items.
    int found = tree->GetLocation(member, index).line;
    if (found < 0 && index > 0) found = tree->GetLocation(member, 0).line;
    if (found >= 0) line = found + 1;
    tree = tree->GetTreeForNested(member, index);
    type = member->message_type();
  }
  return line;
}

absl::Status StudyFile::Locate(const absl::Status& status) const {
  // A damaged database is no fault of the study.
  if (status.ok() || absl::IsDataLoss(status)) return status;
  const std::string field = FieldOf(status);
  const int line = LineOf(field);
  return BadInput("{}{}: {}{}", path_.native(), line > 0 ? fmt::format(":{}", line) : "",
                  field.empty() ? "" : field + ": ", MessageOf(status));
}

}  // namespace tuner
