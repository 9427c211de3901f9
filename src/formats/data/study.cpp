#include "formats/data/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/data/sheets.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

// One cell with a time, before the rows of all tables are put in order.
struct Entry {
  double time;
  Role role;
  std::size_t target;
  double value;
  std::optional<double> sd{};
};

struct Draft {
  Experiment experiment;
  std::vector<Entry> entries;
  double first_time = std::numeric_limits<double>::infinity();
};

class StudyReader {
 public:
  StudyReader(const Equations& model, const Tables& tables)
      : model_(model), options_(tables.options), sheets_(model, tables) {
    study_.warnings = sheets_.remarks().warnings;
    study_.group = options_.group;
  }

  Study read() {
    check_options();
    // A table without the group column applies to every experiment, so it waits until all are
    // known.
    if (options_.group.empty()) draft("");
    for (const bool grouped : {true, false}) {
      for (const Sheet& sheet : sheets_) {
        if ((sheet.find(Role::group) != nullptr) == grouped) read_sheet(sheet);
      }
    }
    find_gaps();
    for (Draft& one : drafts_) study_.experiments.push_back(finish(one));
    for (std::size_t e = 0; e < model_.events.size(); ++e) {
      const auto* on = std::get_if<Event::On>(&model_.events[e].trigger);
      if (on == nullptr ||
          has_column([&](const Column& c) { return c.role == Role::dose && c.target == e; }))
        continue;
      refuse(model_.events[e].span, "no table has a column " + quote(on->column),
             "name the data after the model");
    }
    return std::move(study_);
  }

 private:
  template <class Test>
  bool has_column(const Test& test) const {
    return std::ranges::any_of(
        sheets_, [&](const Sheet& sheet) { return std::ranges::any_of(sheet.columns(), test); });
  }

  void check_options() const {
    const auto require = [&](std::string_view option, const std::string& name) {
      const std::string_view bare = Heading(name).name;
      if (has_column([&](const Column& c) {
            return c.heading == name || c.heading == bare || on_one_line(c.heading) == bare ||
                   c.name == name;
          }))
        return;
      std::vector<std::string> headings;
      for (const Sheet& sheet : sheets_) {
        std::ranges::copy(sheet.unmatched(), std::back_inserter(headings));
        for (const Column& column : sheet.columns()) headings.push_back(column.heading);
      }
      if (std::ranges::count(headings, name, composed) == 0)
        refuse(fmt::format("{}: no table has a column {}", option, quote(name)),
               suggestion(name, headings));
    };
    if (!options_.group.empty()) require(option("group"), options_.group);
    for (const auto& [column, name] : options_.map) {
      if (!name.empty()) require(option("map"), column);
    }
    for (const auto& [column, label] : options_.where) {
      if (!has_column([&](const Column& c) { return c.role == Role::filter && c.name == column; }))
        require(option("where"), column);
    }
    for (const auto& [column, marker] : options_.missing) require(option("missing"), column);
  }

  // The model's own value is only a placeholder for one that the tables give.
  void find_gaps() {
    std::set<std::size_t> given;
    for (const Draft& one : drafts_) {
      for (const auto& [parameter, value] : one.experiment.settings) given.insert(parameter);
    }
    for (Draft& one : drafts_) {
      for (const std::size_t parameter : given) {
        if (!one.experiment.settings.contains(parameter))
          one.experiment.gaps[parameter] = model_.parameters[parameter].name;
      }
    }
  }

  void require_within_bounds(Cell cell, const Column& column, double value) const {
    const Parameter& parameter = model_.parameters[column.target];
    if ((value >= parameter.min || parameter.min_formula) &&
        (value <= parameter.max || parameter.max_formula))
      return;
    refuse(cell,
           fmt::format("{} = {} lies outside its bounds, {} to {}", column.name, value,
                       parameter.min, parameter.max),
           "correct the value, or its 'min' and 'max' in the model");
  }

  Draft& draft(const std::string& label) {
    const auto [place, added] = index_.try_emplace(label, drafts_.size());
    if (added) drafts_.push_back({{.label = label, .start = model_.start}});
    return drafts_[place->second];
  }

  void read_sheet(const Sheet& sheet) {
    const Column* group = sheet.find(Role::group);
    for (const Column& column : sheet.columns()) {
      if (sheet.find(Role::time) != nullptr || !column.holds_values() ||
          column.role == Role::setting)
        continue;
      refuse(sheet.table().cell(sheet.header(), 0),
             fmt::format("there is a column for {} but none for {}", quote(column.name),
                         quote(model_.time.name)),
             fmt::format("name the time column {}, or give {}", model_.time.name,
                         option("map", "COLUMN=" + model_.time.name)));
    }
    if (!sheet.unmatched().empty()) {
      std::vector<std::string> names;
      for (const std::string& name : sheet.unmatched()) names.push_back(quote(name));
      study_.warnings.push_back(fmt::format(
          "{}: nothing in the model is named {}, so that is ignored; see {} and {}",
          printable(sheet.table().name()), in_words(names), option("map"), option("group")));
    }
    for (const std::size_t row : sheet.rows()) {
      if (group == nullptr) {
        for (Draft& one : drafts_) read_row(sheet, row, one);
        continue;
      }
      read_row(sheet, row, draft(sheet.label(row, *group)));
    }
  }

  static std::optional<double> deviation(const Sheet& sheet, std::size_t row,
                                         const Column& measured) {
    const Column* column = sheet.deviations(measured);
    if (column == nullptr) return std::nullopt;
    const auto sd = sheet.number(row, *column);
    if (sd > 0) return sd;
    refuse(sheet.cell(row, *column),
           quote(column->heading) + " must be above zero wherever " + quote(measured.heading) +
               " has a value",
           "give the standard deviation of this measurement");
  }

  void read_row(const Sheet& sheet, std::size_t row, Draft& into) const {
    const auto time = sheets_.time(sheet, row, into.experiment.label);
    if (time) into.first_time = std::min(into.first_time, *time);
    const std::size_t first_entry = into.entries.size();
    for (const Column& column : sheet.columns()) {
      const auto value = !column.holds_values() || column.role == Role::deviation
                             ? std::nullopt
                             : sheet.number(row, column);
      if (!value) continue;
      if (column.role == Role::setting) {
        require_within_bounds(sheet.cell(row, column), column, *value);
        const double known =
            into.experiment.settings.try_emplace(column.target, *value).first->second;
        if (known == *value) continue;
        refuse(sheet.cell(row, column),
               fmt::format("the parameter {} was {} earlier in this experiment", quote(column.name),
                           known),
               fmt::format("separate the experiments with {}, or declare 'input {}'",
                           option("group", "COLUMN"), column.name));
      }
      if (!time)
        refuse(sheet.cell(row, column), "this value has no time",
               "fill in the time, or delete the row");
      if (std::isinf(*time) &&
          (column.role == Role::input || (column.role == Role::dose && *value != 0)))
        refuse(sheet.cell(row, column), "only a measurement can be at the time inf");
      if (column.role != Role::dose || *value != 0)
        into.entries.push_back(
            {time.value_or(0), column.role, column.target, *value, deviation(sheet, row, column)});
    }
    // A row's doses act in the order of their events, and before its measurements are taken.
    std::stable_sort(into.entries.begin() + static_cast<std::ptrdiff_t>(first_entry),
                     into.entries.end(), [](const Entry& a, const Entry& b) {
                       return a.role == Role::dose && (b.role != Role::dose || a.target < b.target);
                     });
  }

  Experiment finish(Draft& from) {
    Experiment& experiment = from.experiment;
    const std::string where = experiment.label.empty() ? ""
                                                       : fmt::format(" for {} {}", options_.group,
                                                                     quote(experiment.label));
    if (options_.start_from_data && std::isfinite(from.first_time))
      experiment.start = from.first_time;
    auto& inputs = experiment.forcing.inputs;
    auto& doses = experiment.forcing.doses;
    inputs.resize(model_.inputs.size());
    std::ranges::stable_sort(from.entries, {}, &Entry::time);
    for (const auto& [time, role, target, value, sd] : from.entries) {
      if (role == Role::input) {
        inputs[target].times.push_back(time);
        inputs[target].values.push_back(value);
      } else if (role == Role::dose) {
        if (time < experiment.start) {
          refuse(fmt::format("there is a dose at {}{}, before the model starts at {}", time, where,
                             experiment.start),
                 "give the initial values at that time, or " + option("start_from_data"));
        }
        doses.push_back({time, target, value});
      } else if (options_.start_from_data && time == experiment.start) {
        if (target < model_.states.size())
          experiment.settings.try_emplace(model_.states[target].initial_value, value);
      } else {
        experiment.measurements.push_back({time, target, value, doses.size(), sd});
      }
    }
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Input& input = model_.inputs[k];
      inputs[k].held = input.held.value_or(options_.interpolate == Interpolation::previous);
      if (!inputs[k].times.empty()) continue;
      refuse(
          input.span,
          fmt::format("no table has values of the input {}{}", quote(input.name), where),
          "name the data after the model; " + option("map", "COLUMN=NAME") + " renames a column");
    }
    return std::move(experiment);
  }

  const Equations& model_;
  const DataOptions& options_;
  Sheets sheets_;
  std::vector<Draft> drafts_;
  std::unordered_map<std::string, std::size_t> index_;
  Study study_;
};

}  // namespace

Study read_study(const Equations& model, const Tables& tables) {
  return StudyReader(model, tables).read();
}

}  // namespace odesmith
