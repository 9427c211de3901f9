#include "formats/data/study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "formats/data/records.hpp"
#include "formats/data/sheets.hpp"
#include "formats/data/timeline.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

struct Draft {
  Experiment experiment;
  std::vector<std::string> parts;  // Of its label.
  std::vector<TimedCell> entries{};
  double shift = 0;  // Of the present occasion's times.
  double latest = -std::numeric_limits<double>::infinity();
  bool has_begun = false;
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
    // A table without all columns of the group applies to several experiments, so it waits until
    // they are known.
    if (options_.group.empty()) draft("", {});
    for (const bool grouped : {true, false}) {
      for (const Sheet& sheet : sheets_) {
        if (names_experiments(sheet) == grouped) read_sheet(sheet);
      }
    }
    if (drafts_.empty())
      refuse(option("group") + ": no table has all of the columns " + quote(options_.group));
    for (Draft& one : drafts_) finish(one);
    find_gaps();
    for (Draft& one : drafts_) study_.experiments.push_back(std::move(one.experiment));
    if (!model_.trial.routes.empty() && sheets_.begin() == sheets_.end()) {
      study_.warnings.emplace_back("no table is named, so the model gets no doses");
    } else if (!model_.trial.routes.empty() &&
               !has_column([](const Column& c) { return c.field() == RecordField::amt; })) {
      refuse(model_.trial.routes[0].span, "no table has a column 'AMT'",
             option("map", "COLUMN=AMT") + " renames a column");
    }
    for (std::size_t e = 0; e < std::min(model_.events.size(), model_.trial.first_event); ++e) {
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

  bool names_experiments(const Sheet& sheet) const {
    return !groups_.empty() &&
           std::ranges::count(sheet.columns(), Role::group, &Column::role) == std::ssize(groups_);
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
    for (const std::string& group : groups_) require(option("group"), group);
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
    for (const Covariate& column : model_.trial.covariates) given.insert(column.parameter);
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

  Draft& draft(const std::string& label, const std::vector<std::string>& parts) {
    const auto [place, added] = index_.try_emplace(label, drafts_.size());
    if (added) drafts_.push_back({{.label = label, .start = model_.start}, parts});
    if (drafts_[place->second].parts != parts)
      refuse(option("group") + ": two experiments would be called " + quote(label));
    return drafts_[place->second];
  }

  void read_sheet(const Sheet& sheet) {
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
    RecordReader records(model_, sheet, study_.warnings);
    for (Draft& one : drafts_) {
      one.shift = 0;
      one.latest = -std::numeric_limits<double>::infinity();
    }
    for (const std::size_t row : sheet.rows()) {
      std::vector<std::string> parts(groups_.size());
      for (const Column& column : sheet.columns()) {
        if (column.role == Role::group) parts[column.target] = sheet.part_of_label(row, column);
      }
      if (names_experiments(sheet)) {
        read_row(sheet, records, row, draft(sheet.label(row), parts));
        continue;
      }
      const auto suits = [](const std::string& a, const std::string& b) {
        return a.empty() || a == b;
      };
      for (Draft& one : drafts_) {
        if (std::ranges::equal(parts, one.parts, suits)) read_row(sheet, records, row, one);
      }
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

  // After a reset the time may start again. The new occasion then follows the last one.
  void follow_occasions(const Sheet& sheet, RecordReader& records, std::size_t row, double time,
                        Draft& into) const {
    if (time + into.shift >= into.latest) return;
    const Column& column = *sheet.find(Role::time);
    if (model_.trial.not_autonomous || std::distance(sheets_.begin(), sheets_.end()) > 1) {
      refuse(sheet.cell(row, column),
             "the time starts again here, which needs one table, and a model that does not follow "
             "the clock",
             "tell the occasions apart with " + option("group", "ID,OCC"));
    }
    into.shift = into.latest - time;
    records.warn(row, column,
                 "the time starts again at this reset; in the results, such an occasion goes on "
                 "from the last time before it");
  }

  void add_setting(const Sheet& sheet, std::size_t row, const Column& column, double value,
                   Draft& into) const {
    const double known = into.experiment.settings.try_emplace(column.target, value).first->second;
    if (known == value) return;
    refuse(sheet.cell(row, column),
           fmt::format("the parameter {} was {} earlier in this experiment", quote(column.name),
                       known),
           fmt::format("separate the experiments with {}, or declare 'column {}' or 'input {}'",
                       option("group", "COLUMN"), column.name, column.name));
  }

  std::optional<TimedCell> read_measurement(const Sheet& sheet, RecordReader& records,
                                            const RecordReader::Row& marks, std::size_t row,
                                            const Column& column) const {
    const auto& measures = model_.trial.measures;
    if (!marks.is_sample) {
      const auto written = parse_number(sheet.text(row, column));
      if (marks.has_placeholders && written.value_or(0) != 0)
        records.warn(row, column,
                     "a value in the row of a dose is no measurement, unless MDV is 0");
      return std::nullopt;
    }
    if (column.measure && !records.picks(measures[*column.measure].where, row)) {
      const auto takes_it = [&](const ObservationModel& one) {
        return one.column == column.name && records.picks(one.where, row);
      };
      if (!sheet.is_blank(row, column) && std::ranges::none_of(measures, takes_it))
        records.warn(row, column,
                     "no 'measure' statement takes this row; it and its like are left out");
      return std::nullopt;
    }
    Censoring censoring = marks.censoring;
    const auto value = sheet.measurement(row, column, censoring);
    if (!value || (*value == 0 && marks.has_placeholders &&
                   (column.measure || lower_case(column.heading) == "dv")))
      return std::nullopt;
    return TimedCell{0,
                     Role::variable,
                     column.target,
                     *value,
                     sheet.cell(row, column),
                     &sheet,
                     deviation(sheet, row, column),
                     censoring,
                     column.measure};
  }

  // The row's cells, without their time.
  std::vector<TimedCell> read_cells(const Sheet& sheet, RecordReader& records,
                                    const RecordReader::Row& marks, std::size_t row) const {
    std::vector<TimedCell> cells;
    if (marks.record) {
      cells.push_back({.role = Role::dose,
                       .target = SIZE_MAX,
                       .value = marks.amount,
                       .cell = sheet.table().cell(row, 0),
                       .sheet = &sheet,
                       .record = marks.record});
    }
    for (const Column& column : sheet.columns()) {
      if (column.role == Role::variable) {
        if (auto one = read_measurement(sheet, records, marks, row, column)) cells.push_back(*one);
        continue;
      }
      const auto value = column.role < Role::input ? std::nullopt : sheet.number(row, column);
      if (!value || (column.role == Role::dose && *value == 0)) continue;
      const Cell cell = sheet.cell(row, column);
      if (column.role == Role::setting) require_within_bounds(cell, column, *value);
      cells.push_back({0, column.role, column.target, *value, cell, &sheet});
    }
    const auto is_measured = [](const TimedCell& one) { return one.role == Role::variable; };
    if (marks.censoring != Censoring::none && std::ranges::count_if(cells, is_measured) > 1) {
      refuse(sheet.table().cell(row, 0), "CENS does not say which of this row's values is censored",
             "write that value as in <0.5");
    }
    // A row's columns change first. Then its doses act, in the order of their events.
    std::ranges::stable_sort(cells, {}, [](const TimedCell& one) {
      return one.role == Role::dose ? std::pair{1, one.target}
                                    : std::pair{one.role == Role::setting ? 0 : 2, std::size_t{0}};
    });
    return cells;
  }

  std::vector<std::pair<std::size_t, double>> own_inputs(
      const std::vector<TimedCell>& cells) const {
    std::vector<std::pair<std::size_t, double>> values;
    for (const auto& [input, slots] : model_.trial.own_inputs) {
      const auto own = std::ranges::find_if(cells, [&, k = input](const TimedCell& one) {
        return one.role == Role::input && one.target == k;
      });
      values.emplace_back(slots.is_given, own != cells.end());
      if (own != cells.end()) values.emplace_back(slots.value, own->value);
    }
    return values;
  }

  void read_row(const Sheet& sheet, RecordReader& records, std::size_t row, Draft& into) const {
    auto time = sheets_.time(sheet, row, into.experiment.label);
    const RecordReader::Row marks = records.read(row, !into.has_begun);
    if (time && marks.record && marks.record->resets)
      follow_occasions(sheet, records, row, *time, into);
    if (time) {
      into.first_time = std::min(into.first_time, *time += into.shift);
      into.latest = std::max(into.latest, *time);
    }
    const std::vector<TimedCell> cells = read_cells(sheet, records, marks, row);
    for (TimedCell one : cells) {
      if (one.role == Role::setting && (!time || model_.trial.covariate(one.target) == nullptr)) {
        const auto is_it = [&](const Column& c) {
          return c.role == one.role && c.target == one.target;
        };
        add_setting(sheet, row, *std::ranges::find_if(sheet.columns(), is_it), one.value, into);
        continue;
      }
      if (!time) refuse(one.cell, "this value has no time", "fill in the time, or delete the row");
      if (std::isinf(*time) && (one.role == Role::input || one.role == Role::dose))
        refuse(one.cell, "only a measurement can be at the time inf");
      one.time = *time;
      if (one.role == Role::dose && !one.record) one.row = own_inputs(cells);
      if (one.role == Role::setting && sheet.find(Role::variable) == nullptr &&
          sheet.find(Role::dose) == nullptr && sheet.find(Role::record) == nullptr)
        one.rank = TimedCell::Rank::leads;
      into.has_begun |= one.role == Role::dose || one.role == Role::variable;
      into.entries.push_back(std::move(one));
    }
  }

  void finish(Draft& from) {
    Experiment& experiment = from.experiment;
    const std::string where = experiment.label.empty() ? ""
                                                       : fmt::format(" for {} {}", options_.group,
                                                                     quote(experiment.label));
    if (options_.start_from_data && std::isfinite(from.first_time))
      experiment.start = from.first_time;
    fill_timeline(model_, options_, std::move(from.entries), where, experiment, study_.warnings);
    auto& inputs = experiment.forcing.inputs;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Input& input = model_.inputs[k];
      inputs[k].held = input.held.value_or(options_.interpolate == Interpolation::previous);
      if (!inputs[k].times.empty()) continue;
      refuse(
          input.span,
          fmt::format("no table has values of the input {}{}", quote(input.name), where),
          "name the data after the model; " + option("map", "COLUMN=NAME") + " renames a column");
    }
  }

  const Equations& model_;
  const DataOptions& options_;
  std::vector<std::string> groups_ = group_columns(options_);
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
