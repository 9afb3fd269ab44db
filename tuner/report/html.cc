#include "tuner/report/html.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "tuner/source/generated.h"

namespace tuner {
namespace {

std::string InlineHtml(const Prose& prose) {
  std::string html;
  for (const auto& [style, text] : prose.spans()) {
    const std::string escaped = EscapeHtml(text);
    switch (style) {
      case Prose::Style::kPlain:
        html += escaped;
        break;
      case Prose::Style::kCode:
        html += "<code>" + escaped + "</code>";
        break;
      case Prose::Style::kAlarm:
        html += "<strong>" + escaped + "</strong>";
        break;
      case Prose::Style::kLink:
        html += fmt::format(R"(<a href="./{0}">{0}</a>)", escaped);
    }
  }
  return html;
}

class Page {
 public:
  explicit Page(const Phrases& say) : say_(say) {}

  void operator()(const Prose& paragraph) { body += "<p>" + InlineHtml(paragraph) + "</p>\n"; }

  void operator()(const Document::Heading& heading) {
    const std::string text = InlineHtml(heading.text);
    body += fmt::format("<h{0} id=\"s{1}\">{2}</h{0}>\n", heading.level, ++headings_, text);
    if (heading.level == 2) contents += fmt::format("<a href=\"#s{}\">{}</a>\n", headings_, text);
  }

  void operator()(const Document::Bullets& bullets) {
    body += "<ul>\n";
    for (const Prose& item : bullets.items) body += "<li>" + InlineHtml(item) + "</li>\n";
    body += "</ul>\n";
  }

  void operator()(const Document::Table& table) {
    std::vector<const char*> attributes;
    for (size_t i = 0; i < table.header.size(); ++i) {
      attributes.push_back(table.HoldsNumbers(i) ? " class=n" : "");
    }
    const auto add_row = [&](const char* tag, const std::vector<Prose>& cells) {
      body += "<tr>";
      for (size_t i = 0; i < cells.size(); ++i) {
        body += fmt::format("<{0}{1}>{2}</{0}>", tag, attributes[i], InlineHtml(cells[i]));
      }
      body += "</tr>\n";
    };
    body += table.interactive ? fmt::format(R"(<div class="table interactive" data-filter="{}">)",
                                            InlineHtml(say_("filter")))
                              : R"(<div class="table">)";
    body += "<table>\n<thead>";
    add_row("th", table.header);
    body += "</thead>\n<tbody>\n";
    for (const std::vector<Prose>& row : table.rows) add_row("td", row);
    body += "</tbody></table></div>\n";
  }

  void operator()(const Document::Diff& diff) {
    body += "<pre>";
    for (const absl::string_view line : absl::StrSplit(absl::StripSuffix(diff.text, "\n"), '\n')) {
      const std::string text = EscapeHtml(std::string(line));
      const char* tag = text.starts_with('+') ? "ins" : text.starts_with('-') ? "del" : "span";
      body += fmt::format("<{0}>{1}</{0}>\n", tag, text);
    }
    body += "</pre>\n";
  }

  void operator()(const Document::Charts& charts) {
    body += fmt::format("<div class=\"charts{}\">\n", charts.small ? " small" : "");
    for (const auto& [caption, svg] : charts.charts) {
      body +=
          fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", InlineHtml(caption), svg);
    }
    body += "</div>\n";
  }

  std::string body;
  std::string contents;

 private:
  const Phrases& say_;
  int headings_ = 0;
};

}  // namespace

std::string EscapeHtml(const std::string& text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

absl::StatusOr<std::string> ToHtml(const Document& document, const Phrases& say) {
  ASSIGN_OR_RETURN(const std::string frame, ReadReportData("page.html"));
  ASSIGN_OR_RETURN(const std::string style, ReadReportData("page.css"));
  ASSIGN_OR_RETURN(const std::string script, ReadReportData("page.js"));
  Page page(say);
  for (const Document::Block& block : document.blocks) std::visit(page, block);
  return absl::StrReplaceAll(frame, {{"{{mark}}", std::string(kReportMark)},
                                     {"{{language}}", say("language_tag").Text()},
                                     {"{{title}}", EscapeHtml(document.title.Text())},
                                     {"{{style}}", style},
                                     {"{{contents}}", page.contents},
                                     {"{{body}}", page.body},
                                     {"{{script}}", script}});
}

}  // namespace tuner
