#include "tables.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

namespace odesmith::python {
namespace {

CellValue cell_value(nanobind::handle cell) {
  if (cell.is_none()) return {};
  if (PyFloat_Check(cell.ptr())) return nanobind::cast<double>(cell);
  if (nanobind::isinstance<nanobind::str>(cell)) return nanobind::cast<std::string>(cell);
  const auto [kind, microseconds] = nanobind::cast<std::pair<int, std::int64_t>>(cell);
  return Time{static_cast<Time::Kind>(kind), std::chrono::microseconds(microseconds)};
}

Frame frame_of(nanobind::handle columns) {
  Frame frame;
  for (const nanobind::handle column : columns) {
    frame.push_back({nanobind::cast<std::string>(column[0]), {}});
    for (const nanobind::handle cell : column[1]) frame.back().cells.push_back(cell_value(cell));
  }
  return frame;
}

}  // namespace

std::vector<TableInput> table_inputs(nanobind::handle tables) {
  std::vector<TableInput> inputs;
  for (const nanobind::handle table : tables) {
    if (nanobind::isinstance<nanobind::str>(table)) {
      inputs.emplace_back(std::filesystem::path(nanobind::cast<std::string>(table)));
    } else if (nanobind::isinstance<nanobind::tuple>(table)) {
      const auto bytes = nanobind::cast<nanobind::bytes>(table[1]);
      inputs.emplace_back(TableBytes{nanobind::cast<std::string>(table[0]),
                                     {bytes.c_str(), bytes.size()},
                                     nanobind::cast<std::string>(table[2])});
    } else {
      inputs.emplace_back(frame_of(table));
    }
  }
  return inputs;
}

}  // namespace odesmith::python
