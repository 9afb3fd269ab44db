// Chinese headings and verdicts in English, so that one set of rules reads both languages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tuner {

// As WordsOf, with each known Chinese term or mark replaced: "平均耗时(微秒)" is mean, time, us.
std::vector<std::string> EnglishWordsOf(std::string_view text);

// Whether `list`, which has blanks between its words, holds this one, or any of these.
bool IsAmong(const std::string& word, const char* list);
bool AnyAmong(const std::vector<std::string>& words, const char* list);

}  // namespace tuner
