#include "odesmith/data.hpp"

#include "api/access.hpp"
#include "base/text.hpp"
#include "formats/data/data.hpp"
#include "formats/data/samples.hpp"
#include "formats/data/sheets.hpp"
#include "formats/data/study.hpp"

namespace odesmith {
namespace {

// Headings are compared with their accents composed.
DataOptions with_composed_columns(DataOptions options) {
  const auto compose_keys = [](auto& entries) {
    for (const auto& [column, value] : std::exchange(entries, {}))
      entries.emplace(composed(column), value);
  };
  compose_keys(options.map);
  compose_keys(options.missing);
  compose_keys(options.where);
  options.group = composed(options.group);
  return options;
}

}  // namespace

const Tables& Access::tables(const Data& data) {
  static const Tables none;
  return data.tables_ ? *data.tables_ : none;
}

Study study_of(const Model& model, const Data& data) {
  return read_study(*Access::equations(model), Access::tables(data));
}

Data Data::load(const std::vector<TableInput>& inputs, const DataOptions& options) {
  auto tables = std::make_shared<Tables>(Tables{with_composed_columns(options)});
  for (const TableInput& input : inputs)
    tables->files.push_back(load_tables(input, options.encoding));
  return Data(std::move(tables));
}

Data Data::parse(std::string_view text, const DataOptions& options, const std::string& name) {
  auto tables = std::make_shared<Tables>(Tables{with_composed_columns(options)});
  tables->files.push_back(read_tables(name, text, options.encoding));
  return Data(std::move(tables));
}

std::vector<std::string> Data::notes(const Model& model) const {
  if (!tables_) return {};
  return Sheets(*Access::equations(model), *tables_).remarks().notes;
}

std::vector<Observation> Data::measurements(const Model& model) const {
  const std::vector<Output> all = variables(*Access::equations(model));
  std::vector<Observation> list;
  for (const Experiment& experiment : study_of(model, *this).experiments) {
    for (const Measurement& one : experiment.measurements)
      list.push_back({experiment.label, all[one.variable].quantity->name, one.time, one.value});
  }
  return list;
}

Samples Data::samples(const Model& model) const {
  if (Access::tables(*this).files.empty()) refuse("there is no table of samples");
  Samples result;
  result.columns = read_samples(*Access::equations(model), *tables_, result.warnings);
  return result;
}

}  // namespace odesmith
