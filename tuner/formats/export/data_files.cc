#include "common/tables/csv_table.h"
#include "common/values/json.h"
#include "tuner/formats/export/code.h"

namespace tuner {

std::string WriteJson(const ExportTable& table) {
  const auto configuration_at = [&](std::optional<size_t> place) {
    return place ? ToJson(table.configurations[*place]) : Json();
  };
  Json json = {{"study", table.study},
               {"revision", table.revision},
               {"device", table.device_model},
               {"toolchain", table.toolchain},
               {"baseline", configuration_at(table.baseline)}};
  if (!table.release.empty()) json["release"] = table.release;
  for (const ExportTable::Row& row : table.rows) {
    json["cases"].push_back({{"case", ToJson(row.case_values)},
                             {"config", configuration_at(row.configuration)},
                             {"time_us", TimeOrNull(row.time_us)},
                             {"match", row.time_us > 0 ? "exact" : "inferred"},
                             {"verified", row.verified},
                             {"stale", row.stale},
                             {"exact_only", row.exact_only},
                             {"baseline", configuration_at(row.baseline)},
                             {"revision", row.key.revision()}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string WriteCsv(const ExportTable& table) {
  Values columns;
  for (const ExportTable::Row& row : table.rows) columns.SetAll(row.case_values);
  columns.SetAll(table.configurations.front());
  std::vector<std::string> header = columns.Names();
  header.insert(header.end(), {"time_us", "verified", "stale", "device", "study", "revision"});
  std::string text = CsvLine(header);
  for (const ExportTable::Row& row : table.rows) {
    Values values = row.case_values;
    values.SetAll(table.configurations[row.configuration]);
    std::vector<std::string> cells;
    for (const auto& [name, unused] : columns)
      cells.push_back(values.Find(name) != nullptr ? ToText(*values.Find(name)) : "");
    cells.insert(cells.end(),
                 {row.time_us > 0 ? ToText(row.time_us) : "", ToText(row.verified),
                  ToText(row.stale), table.device_model, table.study, row.key.revision()});
    text += CsvLine(cells);
  }
  return text;
}

}  // namespace tuner
