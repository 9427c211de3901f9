#include "formats/data/meanings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "base/typography.hpp"
#include "model/unit.hpp"

namespace odesmith {
namespace {

using Role = Column::Role;

constexpr auto words_for_date = std::to_array<std::string_view>(
    {"date", "datetime", "date time", "date_time", "date/time", "timestamp", "time stamp"});

std::string masked(std::string_view name) {
  std::string result;
  for (; !name.empty(); name.remove_prefix(first_character(name).bytes))
    result += first_character(name).code < 0x80 ? name[0] : '?';
  return lower_case(result);
}

// The place of the bracket that pairs with the last character, or 0. A unit may have brackets of
// its own, and a Modelica name its indices.
std::size_t opening_bracket(std::string_view text) {
  if (!text.ends_with(']') && !text.ends_with(')')) return 0;
  const char opening = text.ends_with(']') ? '[' : '(';
  std::size_t open = text.size() - 1;
  for (int depth = 1; depth > 0 && open > 0;) {
    --open;
    depth += (text[open] == text.back() ? 1 : 0) - (text[open] == opening ? 1 : 0);
  }
  if (open == 0) return 0;
  const std::string_view inner = without_brackets(text.substr(open));
  const bool is_index = inner.find_first_not_of("0123456789, -") == std::string_view::npos;
  return text[open - 1] != ' ' && text[open - 1] != '\n' && (is_index || parse_number(inner))
             ? 0
             : open;
}

bool is_unit_or_zone(std::string_view text) {
  const auto unit = text.size() < 20 ? Unit::parse(text) : std::nullopt;
  return (unit && unit->has_words() && unit->is_known()) || text.starts_with("°") ||
         text.starts_with("GMT") || text.starts_with("UTC");
}

}  // namespace

std::vector<std::string> group_columns(const DataOptions& options) {
  std::vector<std::string> names;
  for (std::string_view rest = options.group; !rest.empty();) {
    const std::size_t end = std::min(rest.find(','), rest.size());
    names.emplace_back(trim(rest.substr(0, end)));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return names;
}

std::string_view without_brackets(std::string_view text) {
  const bool wrapped = (text.starts_with('[') && text.ends_with(']')) ||
                       (text.starts_with('(') && text.ends_with(')'));
  return wrapped ? trim_blanks(text.substr(1, text.size() - 2)) : text;
}

std::string on_one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

Heading::Heading(std::string_view text) : name(text) {
  const auto trimmed = [](std::string_view part) { return trim_blanks(trim(trim_blanks(part))); };
  if (const std::size_t open = opening_bracket(text); open > 0) {
    name = trimmed(text.substr(0, open));
    unit = without_brackets(text.substr(open));
    // A remark, such as a serial number, is no unit.
    if (unit.find(": ") != std::string_view::npos || unit.find('#') != std::string_view::npos)
      unit = {};
  }
  title = name;
  const std::size_t mark = name.find_last_of(",\n");
  if (!unit.empty() || mark == std::string_view::npos || mark == 0) return;
  if (const std::string_view last = trimmed(name.substr(mark + 1)); is_unit_or_zone(last)) {
    unit = last;
    name = trimmed(name.substr(0, mark));
  }
}

Meanings::Meanings(const Equations& model, const DataOptions& options)
    : model_(model), options_(options), groups_(group_columns(options)) {
  add(Role::time, 0, model.time.name, model.time.unit);
  const auto measurable = variables(model);
  const auto has_statement = [&](const std::string& name) {
    return std::ranges::count(model.trial.measures, name, &ObservationModel::column) > 0;
  };
  for (std::size_t i = 0; i < measurable.size(); ++i) {
    const Quantity& variable = *measurable[i].quantity;
    if (!has_statement(variable.name)) add(Role::variable, i, variable.name, variable.unit);
  }
  for (std::size_t i = 0; i < model.inputs.size(); ++i)
    add(Role::input, i, model.inputs[i].name, model.inputs[i].unit);
  for (std::size_t i = 0; i < std::min(model.events.size(), model.trial.first_event); ++i) {
    if (const auto* on = std::get_if<Event::On>(&model.events[i].trigger))
      add(Role::dose, i, on->column, on->unit);
  }
  for (std::size_t i = 0; i < model.parameters.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (parameter.is_public() && !has_statement(parameter.name))
      add(Role::setting, i, parameter.name, parameter.unit);
  }
  for (std::size_t i = 0; i < measurable.size(); ++i) {
    const Quantity& variable = *measurable[i].quantity;
    if (!exact_.contains(variable.name + "_sd"))
      add(Role::deviation, i, variable.name + "_sd", variable.unit);
  }
  add_trial();
  for (const std::string& group : groups_) masked_.insert(masked(group));
  for (const auto& [column, name] : options.map) {
    masked_.insert(masked(Heading(column).name));
    if (name.empty() || std::ranges::count(groups_, name) > 0 || options.where.contains(name) ||
        std::ranges::count(record_fields, name) > 0 || exact_.contains(canonical_name(model, name)))
      continue;
    std::vector<std::string> names;
    for (const auto& [known, columns] : exact_) {
      if (columns[0].role != Role::deviation) names.push_back(known);
    }
    std::ranges::sort(names);
    refuse(fmt::format("{}: the model has no {}", option("map"), quote(name)),
           suggestion(name, names));
  }
}

void Meanings::add(Role role, std::size_t target, const std::string& name,
                   const std::string& unit) {
  add({role, target, name, unit});
}

void Meanings::add(const Column& column) {
  exact_[column.name].push_back(column);
  folded_[folded(column.name)].push_back(column);
  masked_.insert(masked(column.name));
}

void Meanings::add_trial() {
  const auto all = variables(model_);
  std::vector<std::string> picks;
  const auto add_pick = [&](const std::optional<RowPick>& pick) {
    if (!pick || std::ranges::count(picks, pick->column) > 0) return;
    add(Role::pick, picks.size(), pick->column, "");
    picks.push_back(pick->column);
  };
  for (std::size_t m = 0; m < model_.trial.measures.size(); ++m) {
    const ObservationModel& measure = model_.trial.measures[m];
    const std::size_t centre = find_variable(all, measure.centre);
    add({.role = Role::variable,
         .target = centre,
         .name = measure.column,
         .unit = measure.shape == Shape::binomial ? "" : all[centre].quantity->unit,
         .measure = m});
    add_pick(measure.where);
  }
  for (const Route& route : model_.trial.routes) add_pick(route.where);
  if (!model_.trial.routes.empty()) add(*match_record("AMT"));
}

std::optional<Column> Meanings::match_record(std::string_view heading) const {
  const Heading parts(heading);
  const std::string* other = mapped(heading);
  const auto* field = std::ranges::find(
      record_fields, lower_case(other != nullptr ? *other : parts.name), lower_case);
  if (field == record_fields.end()) return std::nullopt;
  Column column{.role = Role::record,
                .target = static_cast<std::size_t>(field - record_fields.begin()),
                .name = std::string(*field),
                .heading = std::string(parts.name),
                .written_unit = std::string(parts.unit)};
  const std::vector<Route>& routes = model_.trial.routes;
  const std::string& time = model_.time.unit;
  if (column.field() == RecordField::ii) column.unit = time;
  if (routes.empty() || routes[0].unit.empty()) return column;
  if (column.field() == RecordField::amt) column.unit = routes[0].unit;
  if (column.field() == RecordField::rate && !time.empty())
    column.unit = fmt::format("({})/({})", routes[0].unit, time);
  return column;
}

bool Meanings::may_match(std::string_view heading) const {
  return has_undecoded_bytes(heading) && masked_.contains(masked(Heading(heading).name));
}

// A name in another letter case matches where it can mean only one thing.
std::vector<Column> Meanings::match(std::string_view heading, Likeness likeness) const {
  const Heading parts(heading);
  const std::string* other = mapped(heading);
  if (heading.empty() || (other != nullptr && other->empty())) return {};
  const std::string name = canonical_name(model_, other == nullptr ? parts.name : *other);
  const bool exactly = likeness == Likeness::same;
  const std::string key = exactly ? name : folded(name);

  std::vector<Column> found;
  if (exactly || likeness == Likeness::other_case) {
    const auto& index = exactly ? exact_ : folded_;
    if (const auto place = index.find(key); place != index.end()) found = place->second;
    const auto is_other = [&](const Column& column) { return column.name != found[0].name; };
    if (std::ranges::any_of(found, is_other)) found.clear();
    for (std::size_t k = 0; k < groups_.size(); ++k) {
      const std::string group = exactly ? groups_[k] : folded(groups_[k]);
      if (key == group || composed(parts.name) == group)
        found.push_back({Role::group, k, groups_[k]});
    }
    std::size_t filters = 0;
    for (auto one = options_.where.begin(); one != options_.where.end();
         one = options_.where.upper_bound(one->first), ++filters) {
      if (key == (exactly ? one->first : folded(one->first)) ||
          composed(parts.name) == one->first || composed(heading) == one->first)
        found.push_back({Role::filter, filters, one->first});
    }
  } else if (likeness == Likeness::word_for_time ? key == "time"
                                                 : std::ranges::count(words_for_date, key) > 0) {
    found.push_back(exact_.at(model_.time.name)[0]);
  }
  for (Column& column : found) {
    column.heading = parts.name;
    column.written_unit = parts.unit;
  }
  return found;
}

std::vector<Column> Meanings::best_match(std::string_view heading) const {
  for (const Likeness likeness : likenesses) {
    if (std::vector<Column> found = match(heading, likeness); !found.empty()) return found;
  }
  return {};
}

const std::string* Meanings::mapped(std::string_view heading) const {
  const Heading parts(heading);
  for (const std::string_view spelling : {heading, parts.title, parts.name}) {
    for (const std::string& key : {composed(spelling), composed(on_one_line(spelling))}) {
      if (const auto place = options_.map.find(key); place != options_.map.end())
        return &place->second;
    }
  }
  return nullptr;
}

bool Meanings::is_asked_for(std::string_view heading) const {
  const std::string name = composed(Heading(heading).name);
  return mapped(heading) != nullptr || std::ranges::count(groups_, name) > 0 ||
         options_.where.contains(name);
}

}  // namespace odesmith
