#include "formats/petab/design.hpp"

#include <cmath>

namespace odesmith::petab {
namespace {

void add_change(const Files& files, Changes& changes, const Change& change) {
  if (!changes.emplace(files.in_model(change.target.text()), change).second)
    change.target.fail(quote(change.target.text()) + " is set twice at one time");
}

// Version 1 has a column for each target, and version 2 a row.
std::map<std::string, Changes> read_conditions(const Files& files) {
  std::map<std::string, Changes> conditions;
  if (files.version == 2) {
    for (const Record& record : files.conditions)
      add_change(files, conditions[record.required("conditionId").text()],
                 {record.required("targetId"), record.required("targetValue")});
    return conditions;
  }
  for (const auto& [id, record] : by_id(files.conditions, "conditionId")) {
    Changes& changes = conditions[id];
    for (const Cell cell : record.table->row(0)) {
      const Field heading{cell.span()};
      const std::string name = heading.text();
      if (name != "conditionId" && name != "conditionName" && !record[name].is_empty())
        add_change(files, changes, {heading, record[name]});
    }
  }
  return conditions;
}

using Timetable = std::map<double, Changes>;

std::map<std::string, Timetable> read_experiments(
    const Files& files, const std::map<std::string, Changes>& conditions) {
  std::map<std::string, Timetable> experiments;
  for (const Record& record : files.experiments) {
    const Field time = record.required("time"), condition = record.in_column("conditionId");
    if (std::isinf(time.number()) && time.number() > 0)
      time.fail("a condition cannot begin at infinity", "a steady state before the start is -inf");
    Changes& changes = experiments[record.required("experimentId").text()][time.number()];
    if (condition.is_empty()) continue;
    for (const auto& [name, change] : look_up(conditions, condition, "condition table"))
      add_change(files, changes, change);
  }
  return experiments;
}

void follow(Protocol& protocol, const Timetable& timetable) {
  for (const auto& [time, changes] : timetable) {
    if (std::isinf(time)) {
      protocol.rest = changes;
    } else {
      protocol.periods.push_back({time, changes});
    }
  }
}

}  // namespace

Design::Design(const Files& files) {
  const auto conditions = read_conditions(files);
  const auto experiments = read_experiments(files, conditions);
  std::map<std::pair<std::string, std::string>, std::size_t> numbers;
  const auto text_of = [](const Field& id) { return id.is_empty() ? std::string() : id.text(); };
  for (const Record& record : files.measurements) {
    const bool is_old = files.version == 1;
    const Field id = is_old                      ? record.required("simulationConditionId")
                     : files.experiments.empty() ? record["experimentId"]
                                                 : record.in_column("experimentId");
    const Field before = record["preequilibrationConditionId"];
    const std::string first = is_old ? text_of(before) : "";
    const auto [place, added] = numbers.try_emplace({first, text_of(id)}, numbers.size());
    protocol_of.push_back(place->second);
    if (!added) continue;
    Protocol& protocol = protocols.emplace_back(id.is_empty() ? "model" : id.text(), id);
    if (is_old) {
      protocol.periods.push_back({0, look_up(conditions, id, "condition table")});
      if (first.empty()) continue;
      protocol.rest = look_up(conditions, before, "condition table");
      protocol.label += " after " + first;
    } else if (!id.is_empty()) {
      follow(protocol, look_up(experiments, id, "experiment table"));
    } else if (const Field old = record["simulationConditionId"]; !old.is_empty()) {
      old.fail("this column belongs to version 1 of PEtab", "version 2 has 'experimentId'");
    }
    if (protocol.periods.empty()) protocol.periods.push_back({0, {}});
  }
}

}  // namespace odesmith::petab
