// The tables of a Markdown text.
#pragma once

#include <string_view>
#include <vector>

#include "common/tables/csv_table.h"

namespace tuner {

// The rows of each, its header first. Cells lose the marks for bold and for code.
std::vector<std::vector<CsvTable::Row>> FindMarkdownTables(std::string_view text);

}  // namespace tuner
