// How commands print: tables and notices.
#pragma once

#include <string>
#include <vector>
#include "common/text/format.h"
#include "search/confirmation/answer.h"

namespace tuner {

using Row = std::vector<std::string>;

// Columns as wide as their widest cell, to stdout.
void PrintTable(const std::vector<Row>& rows, const std::string& indent = "");

// Labelled lines on a configuration's time, speed-up and ratio to the reference.
std::vector<Row> DescribeChoice(const Choice& choice);

// To stderr, and never fails: a closed terminal must not end a search.
void PrintProgress(const std::string& text);
void PrintNotice(const std::string& text);

}  // namespace tuner
