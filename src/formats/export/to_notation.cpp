#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/export/draft.hpp"
#include "formats/export/export.hpp"

namespace odesmith::exporting {
namespace {

class NotationWriter {
 public:
  explicit NotationWriter(Draft& draft) : draft_(draft) {}

  Text write() {
    for (std::size_t i = 0; i < draft_.states.size(); ++i) {
      const std::size_t start = model_.states[i].initial_value;
      if (draft_.starts(start, i)) draft_.parameters[start] = at_start(i);
    }
    for (const Input& input : model_.inputs)
      printer_.name(input.value, inputs_.emplace_back(draft_.new_name(input.name)));
    add_heading();
    section("Reactions", &NotationWriter::add_reactions);
    section("Equations", &NotationWriter::add_equations);
    section("Formulas", &NotationWriter::add_derived);
    section("Events", &NotationWriter::add_events);
    section("Initial values", &NotationWriter::add_initial_values);
    section("Parameters", &NotationWriter::add_parameters);
    section("Parts of the formulas above", &NotationWriter::add_parts);
    if (has_units_)
      draft_.warnings.emplace_back("the units are now comments, so a table's are not converted");
    return {std::move(text_), std::move(draft_.warnings)};
  }

 private:
  void line(const std::string& text) { (text_ += text) += '\n'; }

  void section(std::string_view title, void (NotationWriter::*add)()) {
    const std::size_t begin = text_.size();
    (this->*add)();
    if (text_.size() > begin) text_.insert(begin, fmt::format("\n# {}\n", title));
  }

  std::string at_start(std::size_t state) const {
    return fmt::format("{}({})", draft_.states[state], exact_digits(model_.start));
  }

  // The formulas hold the factors between units, so the units would convert a second time.
  std::string notes_on(const Quantity& quantity) {
    std::string list;
    const auto add = [&](const char* key, const std::string& value) {
      list += fmt::format("{}{} = {}", list.empty() ? " {" : ", ", key, value);
    };
    if (quantity.nominal) add("nominal", exact_digits(*quantity.nominal));
    for (const auto& [key, number, formula] :
         {std::tuple{"min", quantity.min, quantity.min_formula},
          {"max", quantity.max, quantity.max_formula}}) {
      if (formula || std::isfinite(number))
        add(key, formula ? printer_.value(*formula) : exact_digits(number));
    }
    has_units_ |= !quantity.unit.empty();
    return list + (list.empty() ? "" : "}") +
           (quantity.unit.empty() ? "" : "  # " + printable(quantity.unit));
  }

  void add_heading() {
    const std::string file = std::filesystem::path(model_.source.name()).filename();
    line("# Exported from " + printable(file) + "." +
         (model_.time.unit.empty() ? "" : " The unit of time is " + model_.time.unit + "."));
    if (model_.to) {
      line(fmt::format("time from {} to {}",
                       model_.from ? printer_.value(*model_.from) : exact_digits(model_.start),
                       printer_.value(*model_.to)));
    }
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const auto held = model_.inputs[k].held;
      has_units_ |= !model_.inputs[k].unit.empty();
      line("input " + inputs_[k] +
           (held ? fmt::format(" {{interpolate = {}}}", *held ? "previous" : "linear") : ""));
    }
  }

  std::string side(std::span<const Draft::Participant> all, bool products, bool shares_scale) {
    std::string text;
    for (const auto& [balance, given, is_product] : all) {
      if (is_product != products) continue;
      const Id count = shares_scale ? given : scaled(given, *balance);
      const bool is_plain = model_.graph.constant_value(count).value_or(0) > 0;
      text += text.empty() ? "" : "+ ";
      if (count != Graph::one)
        text += is_plain ? printer_.value(count) + " " : "(" + printer_.value(count) + ") ";
      text += draft_.states[balance->state] + " ";
    }
    return text;
  }

  Id scaled(Id value, const MassBalance& balance) {
    Graph& graph = model_.graph;
    return graph.make(Op::div, graph.make(Op::mul, balance.factor, value), balance.volume);
  }

  // A volume that all species share divides the rate; any other, their coefficients.
  void add_reactions() {
    for (std::size_t r = 0; r < draft_.participants.size(); ++r) {
      const std::vector<Draft::Participant>& all = draft_.participants[r];
      if (all.empty()) continue;
      const MassBalance& first = *all[0].balance;
      const bool shares_scale = std::ranges::all_of(all, [&](const Draft::Participant& one) {
        return one.balance->volume == first.volume && one.balance->factor == first.factor;
      });
      Id rate = model_.reactions[r].rate;
      if (!draft_.reactions[r].empty()) {
        draft_.parameters.push_back(draft_.reactions[r]);
        rate = model_.graph.symbol(Argument::parameter, draft_.parameters.size() - 1);
      }
      line(side(all, false, shares_scale) + "-> " + side(all, true, shares_scale) + "rate " +
           printer_.value(shares_scale ? scaled(rate, first) : rate));
    }
  }

  void add_equations() {
    bool names_time = model_.time.name == "t";
    for (std::size_t i = 0; i < draft_.states.size(); ++i) {
      const State& state = model_.states[i];
      if (draft_.is_species[i]) continue;
      const std::string left = state.algebraic ? "0"
                               : std::exchange(names_time, true)
                                   ? draft_.states[i] + "'"
                                   : draft_.states[i] + "'(" + model_.time.name + ")";
      line(left + " = " + printer_.value(state.equation));
    }
    if (names_time) return;
    // Only a derivative can give the time another name than t.
    const std::string clock = draft_.new_name("clock");
    line(fmt::format("{}'({}) = 1", clock, model_.time.name));
    line(fmt::format("{0}({1}) = {1}", clock, exact_digits(model_.start)));
  }

  void add_derived() {
    bool varies = !model_.states.empty();
    for (std::size_t i = 0; i < draft_.derived.size(); ++i) {
      const std::string& name = draft_.derived[i];
      if (name.empty()) continue;
      const Derived& derived = model_.derived[i];
      // Without the argument, a formula of parameters would be a parameter and no column.
      const bool is_fixed = model_.graph[derived.value].is_parameter_only();
      const bool is_column =
          derived.listed || !std::isfinite(model_.graph.constant_value(derived.value).value_or(0));
      varies |= !is_fixed || is_column;
      line(name + (is_fixed && is_column ? "(" + model_.time.name + ")" : "") + " = " +
           printer_.definition(name, derived.value) + notes_on(derived));
    }
    if (!varies) line(draft_.new_name("clock") + " = " + model_.time.name);
  }

  std::string attributes_of(const Event::Queued& queued) {
    std::string list;
    const auto add = [&](const std::string& one) { list += (list.empty() ? " {" : ", ") + one; };
    if (queued.priority) add("priority = " + printer_.value(*queued.priority));
    if (!queued.persistent) add("persistent = 0");
    if (queued.fires_at_start) add("at_start = 1");
    return list + (list.empty() ? "" : "}");
  }

  std::string trigger_of(std::size_t index) {
    const Event& event = model_.events[index];
    if (const auto* on = std::get_if<Event::On>(&event.trigger))
      return "on " + (draft_.parameters[on->amount] = on->column);
    if (const auto* every = std::get_if<Event::Every>(&event.trigger)) {
      const bool ends = std::isfinite(model_.graph.constant_value(every->to).value_or(0));
      return "every " + printer_.value(every->period) + " from " + printer_.value(every->from) +
             (ends ? " to " + printer_.value(every->to) : "");
    }
    return "when " + printer_.condition(std::get<Event::When>(event.trigger).condition) +
           (event.queued ? " after " + printer_.value(draft_.delays[index]) : "");
  }

  void add_events() {
    for (std::size_t e = 0; e < model_.events.size(); ++e) {
      const Event& event = model_.events[e];
      if (event.assignments.empty() && !event.stops) continue;
      std::string text = trigger_of(e) + " then ";
      for (const auto& [slot, value] : event.assignments) {
        text += (slot.argument == Argument::state ? draft_.states : draft_.parameters)[slot.index] +
                " = " + printer_.value(value) + ", ";
      }
      line((event.stops ? text + "stop" : text.substr(0, text.size() - 2)) +
           (event.queued ? attributes_of(*event.queued) : ""));
    }
  }

  void add_history(const std::string& name, const Quantity& quantity) {
    if (!quantity.history) return;
    line(fmt::format("{}({} < {}) = {}", name, model_.time.name, exact_digits(model_.start),
                     plain_printer_.value(*quantity.history)));
  }

  void add_initial_values() {
    for (std::size_t i = 0; i < draft_.states.size(); ++i) {
      const std::size_t start = model_.states[i].initial_value;
      is_written_[start] = is_written_[start] || draft_.starts(start, i);
      line(at_start(i) + " = " +
           (draft_.starts(start, i) ? plain_printer_.value(model_.parameters[start].value)
                                    : draft_.parameters[start]) +
           notes_on(model_.states[i]));
      add_history(draft_.states[i], model_.states[i]);
    }
    for (std::size_t k = 0; k < inputs_.size(); ++k) add_history(inputs_[k], model_.inputs[k]);
  }

  void add_parameters() {
    for (std::size_t i = 0; i < model_.parameters.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      if (is_written_[i] || draft_.parameters[i].empty() ||
          parameter.role == Parameter::Role::from_data)
        continue;
      line(draft_.parameters[i] + " = " + plain_printer_.value(parameter.value) +
           notes_on(parameter));
    }
  }

  void add_parts() {
    for (const auto& [name, formula] : draft_.parts) line(fmt::format("{} = {}", name, formula));
  }

  Draft& draft_;
  Equations& model_ = draft_.model;
  // What holds at the start may not read derived variables.
  FormulaPrinter printer_ = draft_.printer(true), plain_printer_ = draft_.printer(false);
  std::vector<std::string> inputs_;
  std::vector<bool> is_written_ = std::vector<bool>(model_.parameters.size());
  std::string text_;
  bool has_units_ = false;
};

}  // namespace

Text as_notation(const Equations& model, const Overrides& set) {
  Draft draft(model, set, FormulaPrinter::Dialect::notation);
  return NotationWriter(draft).write();
}

}  // namespace odesmith::exporting
