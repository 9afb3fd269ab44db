// Numbers as spreadsheets spell them: 12,5 and 1.234,5 and 1,234.5.
#pragma once

#include <string>
#include <vector>

#include "common/tables/csv_table.h"

namespace tuner {

// Rewrites such cells as plain numbers. A comma is a decimal mark only where it does not separate
// the cells, and where more cells use it so than use a point. Refuses a cell that could mean
// either. The rows are of one width; `name` is the file's.
absl::Status RespellNumbers(std::vector<CsvTable::Row>& rows, char separator,
                            const std::string& name);

}  // namespace tuner
