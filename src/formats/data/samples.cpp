#include "formats/data/samples.hpp"

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/data/columns.hpp"

namespace odesmith {

SampleColumns read_samples(const Equations& model, const Tables& tables,
                           std::vector<std::string>& warnings) {
  const Table& table = tables.files.at(0).at(0);
  const Meanings meanings(model, tables.options);
  Remarks remarks;
  Labels labels;
  std::deque<Table> turned;
  const std::vector<TableBlock> blocks = find_blocks(table, meanings, turned);
  if (blocks.size() > 1)
    refuse(option("samples") + ": " + quote(table.name()) + " holds several tables");
  const Sheet sheet(blocks[0], meanings, labels, remarks);
  warnings.insert(warnings.end(), remarks.warnings.begin(), remarks.warnings.end());
  for (const std::string& name : sheet.unmatched()) {
    warnings.push_back("the column " + quote(name) + " of " + table.name() +
                       " is no parameter, and is left out");
  }
  SampleColumns samples;
  for (const Column& column : sheet.columns()) {
    if (column.role != Column::Role::setting) {
      refuse(option("samples") + ": " + quote(column.heading) + " is not a parameter",
             "the initial value of a state x is called x.0");
    }
    std::vector<double>& values = samples.emplace_back(column.heading, 0).second;
    if (!find_parameter(model, column.heading)) samples.back().first = column.name;
    for (const std::size_t row : sheet.rows()) {
      const auto value = sheet.number(row, column);
      if (!value)
        refuse(sheet.cell(row, column), quote(column.name) + " has no value in this row",
               "every run needs one");
      values.push_back(*value);
    }
  }
  if (samples.empty())
    refuse(option("samples") + ": no column of " + table.name() + " is a parameter");
  return samples;
}

}  // namespace odesmith
