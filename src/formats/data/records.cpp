#include "formats/data/records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith {
namespace {

constexpr int old_bolus = 101;  // As nlmixr2 once spelt EVID = 1.

// A state that the model's `on` events set is the likely place of its doses.
std::string dose_line(const Equations& model) {
  for (const Event& event : model.events) {
    if (!std::holds_alternative<Event::On>(event.trigger)) continue;
    for (const auto& [slot, value] : event.assignments) {
      if (slot.argument == Argument::state)
        return fmt::format("in place of line {} of the model, write: dose into {}",
                           event.span.line(), model.states[slot.index].name);
    }
  }
  return "add a line such as this to the model: dose into " +
         (model.states.empty() ? "A" : model.states[0].name);
}

}  // namespace

RecordReader::RecordReader(const Equations& model, const Sheet& sheet,
                           std::vector<std::string>& warnings)
    : model_(model), sheet_(sheet), warnings_(warnings) {
  for (const Column& one : sheet.columns()) {
    if (const auto field = one.field()) fields_.at(static_cast<std::size_t>(*field)) = &one;
  }
}

void RecordReader::warn(std::size_t row, const Column& column, std::string_view text) {
  if (warned_.emplace(text).second)
    warnings_.push_back(fmt::format("{}: {}", sheet_.cell(row, column).where(), text));
}

std::optional<double> RecordReader::number(std::size_t row, RecordField field) const {
  return column(field) != nullptr ? sheet_.number(row, *column(field)) : std::nullopt;
}

void RecordReader::refuse_field(std::size_t row, RecordField field, std::string_view message,
                                std::string_view hint) const {
  refuse(column(field) != nullptr ? sheet_.cell(row, *column(field)) : sheet_.table().cell(row, 0),
         message, hint);
}

std::optional<int> RecordReader::code(std::size_t row, RecordField field,
                                      std::initializer_list<int> known) const {
  const auto value = number(row, field);
  if (!value) return std::nullopt;
  if (std::ranges::count(known, *value) > 0) return static_cast<int>(*value);
  std::vector<std::string> codes;
  for (const int one : known) codes.push_back(std::to_string(one));
  refuse_field(row, field, fmt::format("{} = {} is not supported", column(field)->heading, *value),
               "the values that are read are " + in_words(codes));
}

bool RecordReader::picks(const std::optional<RowPick>& pick, std::size_t row) const {
  if (!pick) return true;
  const auto is_it = [&](const Column& one) {
    return one.role == Column::Role::pick && one.name == pick->column;
  };
  const auto place = std::ranges::find_if(sheet_.columns(), is_it);
  if (place == sheet_.columns().end()) {
    refuse(sheet_.table().cell(sheet_.header(), 0),
           fmt::format("the model picks rows by {}, and this table has no such column",
                       quote(pick->column)),
           option("map", "COLUMN=" + pick->column) + " renames a column");
  }
  const std::string_view text = sheet_.text(row, *place);
  const auto value = parse_number(text);
  return (value && value == parse_number(pick->label)) ||
         lower_case(label_key(text)) == lower_case(label_key(pick->label));
}

Forcing::Record RecordReader::read_dose(std::size_t row, double amount) const {
  using enum RecordField;
  Forcing::Record record{.rate = number(row, rate).value_or(0),
                         .interval = number(row, ii).value_or(0),
                         .additional = number(row, addl).value_or(0),
                         .steady = code(row, ss, {0, 1, 2}).value_or(0)};
  if (record.rate < 0 && record.rate != -2) {
    refuse_field(row, rate, fmt::format("RATE = {} is not supported", record.rate),
                 "write -2, and give the 'dose' statement a duration");
  }
  if (record.additional < 0 || record.additional != std::floor(record.additional))
    refuse_field(row, addl, "ADDL counts the doses that follow, so it must be a whole number");
  if (amount > 0 && (record.additional > 0 || record.steady > 0) && !(record.interval > 0))
    refuse_field(row, record.additional > 0 ? addl : ss, "repeated doses need an II above zero");
  if (amount == 0 && record.steady > 0 && !(record.rate > 0))
    refuse_field(row, ss, "with SS, a row needs an AMT, or the RATE of an endless infusion");
  return record;
}

void RecordReader::require_plain(std::size_t row, const Forcing::Record& record,
                                 bool is_first) const {
  using enum RecordField;
  const std::optional<RecordField> field = record.steady > 0       ? ss
                                           : record.additional > 0 ? addl
                                           : record.rate != 0      ? rate
                                           : record.resets && !is_first
                                               ? evid
                                               : std::optional<RecordField>();
  if (!field) return;
  refuse_field(row, *field,
               fmt::format("{} matters here, and only a model with a 'dose' statement reads it",
                           quote(column(*field)->heading)),
               dose_line(model_));
}

void RecordReader::find_routes(std::size_t row, Forcing::Record& record) {
  using enum RecordField;
  const std::vector<Route>& routes = model_.trial.routes;
  for (std::size_t r = 0; r < routes.size(); ++r) {
    if (!picks(routes[r].where, row)) continue;
    record.routes.push_back(r);
    if (record.rate < 0 && !routes[r].duration) {
      refuse_field(row, rate, "RATE = -2 asks for the model's duration, and it has none",
                   fmt::format("add {{duration = D}} to line {}", routes[r].span.line()));
    }
  }
  if (record.routes.empty()) {
    refuse_field(row, amt, "no 'dose' statement takes this row",
                 fmt::format("add one with: where {} = ...", routes[0].where->column));
  }
  if (const auto span = model_.trial.not_autonomous; span && record.steady > 0) {
    refuse_field(row, ss,
                 fmt::format("SS is not supported in a model that follows the clock, as this one "
                             "does on line {}",
                             span->line()),
                 "write the earlier doses with ADDL");
  }
  if (column(cmt) == nullptr ||
      std::ranges::any_of(routes, [](auto& one) { return !!one.where; }) ||
      sheet_.is_blank(row, *column(cmt)))
    return;
  dosed_.insert(label_key(sheet_.text(row, *column(cmt))));
  if (dosed_.size() > 1) {
    refuse_field(row, cmt, "the doses go into several compartments, and the model tells none apart",
                 fmt::format("write a line for each, such as: dose into {} where {} = {}",
                             routes[0].state, column(cmt)->heading, *dosed_.begin()));
  }
}

RecordReader::Row RecordReader::read(std::size_t row, bool is_first) {
  using enum RecordField;
  const bool has_routes = !model_.trial.routes.empty();
  Row result{.amount = number(row, amt).value_or(0)};
  const auto event = code(row, evid, {0, 1, 2, 3, 4, old_bolus});
  const auto missing = code(row, mdv, {0, 1});
  const bool may_dose = !event || event == 1 || event == 4 || event == old_bolus;
  if (!may_dose && result.amount != 0)
    refuse_field(row, amt, fmt::format("a row with EVID = {} is no dose, and has no AMT", *event),
                 "a dose has EVID = 1");
  if (event && may_dose && column(amt) != nullptr && !number(row, amt) && !number(row, ss) &&
      event != 4)
    refuse_field(row, amt, "this row is a dose by its EVID, and has no AMT",
                 "write 0 for a dose that was not given");
  if (has_routes && result.amount < 0) refuse_field(row, amt, "a dose cannot be below zero");
  Forcing::Record record;
  const bool is_dose = may_dose && (result.amount != 0 || number(row, ss).value_or(0) != 0);
  if (is_dose) record = read_dose(row, result.amount);
  record.resets = event == 3 || event == 4;
  if (has_routes && is_dose) find_routes(row, record);
  if (!has_routes) require_plain(row, record, is_first);
  if (has_routes && (is_dose || record.resets))
    result.record = std::make_shared<Forcing::Record>(std::move(record));

  const bool is_unmarked_dose = is_dose && !event && !missing;
  result.is_sample = event.value_or(0) == 0 && missing != 1 && !(is_unmarked_dose && has_routes);
  result.has_placeholders = is_unmarked_dose;
  if (!result.is_sample) return result;
  const int censored = code(row, cens, {-1, 0, 1}).value_or(0);
  if (censored != 0) result.censoring = censored > 0 ? Censoring::below : Censoring::above;
  if (column(cens) != nullptr && number(row, limit))
    refuse_field(row, limit, "LIMIT, a second limit of a censored value, is not supported",
                 "to do without it, give " + option("map", column(limit)->heading + "="));
  if (column(cmt) != nullptr && has_routes && !sheet_.is_blank(row, *column(cmt)) &&
      std::ranges::none_of(model_.trial.measures, [](auto& one) { return !!one.where; })) {
    sampled_.insert(label_key(sheet_.text(row, *column(cmt))));
    if (sampled_.size() > 1)
      warn(row, *column(cmt),
           "the samples are from several compartments, and no 'measure' "
           "statement tells them apart with 'where'");
  }
  return result;
}

}  // namespace odesmith
