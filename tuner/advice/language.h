// The languages that reports and advice come in.
#pragma once

namespace tuner {

enum class Language { kEnglish, kChinese };

}  // namespace tuner
