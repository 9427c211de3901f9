#include "formats/export/draft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/builtins.hpp"

namespace odesmith::exporting {
namespace {

constexpr std::array greek_letters{
    "alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
    "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
    "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"};

std::string in_ascii(char32_t code) {
  if (code >= U'α' && code <= U'ω') return greek_letters[code - U'α'];
  if (code >= U'₀' && code <= U'₉') return std::to_string(code - U'₀');
  return fmt::format("u{:04x}", static_cast<std::uint32_t>(code));
}

}  // namespace

Draft::Draft(Equations equations, const Overrides& set, FormulaPrinter::Dialect dialect)
    : model(std::move(equations)), dialect_(dialect) {
  for (std::size_t i = 0; i < set.size(); ++i) {
    if (const auto value = set[i]) model.parameters[i].value = model.graph.constant(*value);
  }
  require_plain_start();
  if (!model.trial.measures.empty() || !model.trial.priors.empty())
    warnings.emplace_back("'measure' and 'prior' change no solution, and are left out");
  inline_notes();
  reserve_words();
  give_names();
  gather_reactions();
}

void Draft::cannot_hold(Span span, std::string_view what) const {
  const std::string message =
      fmt::format("an export to {} cannot hold {}",
                  dialect_ == FormulaPrinter::Dialect::mathml ? "SBML" : "the .ode notation", what);
  span.file != nullptr ? refuse(span, message) : refuse(message);
}

void Draft::require_plain_start() const {
  if (!model.steady_start.empty()) cannot_hold({}, "a start at rest or in a periodic state");
  if (model.boundary) cannot_hold({}, "conditions at two times");
  if (!model.networks.empty()) cannot_hold(model.networks[0].span, "a network");
  if (!model.implicit_blocks.empty())
    cannot_hold(model.parameters[model.implicit_blocks[0].first_parameter].span,
                "an initial value that a nonlinear equation determines");
  if (model.iterates_events() && !model.events.empty())
    cannot_hold(model.events[0].span, "the events and assertions of a Modelica model");
  if (model.terminal) cannot_hold({}, "Modelica's terminal()");
}

void Draft::inline_notes() {
  Graph& graph = model.graph;
  for (Event& event : model.events) {
    delays.push_back(event.queued ? event.assignments[0].value : Graph::zero);
    if (!event.queued) continue;
    std::map<Slot, Id> notes;
    std::erase_if(event.assignments, [&](const Assignment& one) {
      if (one.slot.argument != Argument::parameter) return false;
      const bool is_fixed = graph[one.value].is_parameter_only() &&
                            std::ranges::all_of(model.events, [](const Event& other) {
                              return other.queued.has_value();
                            });
      notes[one.slot] = is_fixed ? one.value : graph.make(Op::before, one.value);
      return true;
    });
    for (Assignment& one : event.assignments) {
      one.value = substitute(graph, one.value, [&](Slot slot) {
        return notes.contains(slot) ? std::optional(notes.at(slot)) : std::nullopt;
      });
    }
  }
}

// In the notation a name hides the function, so it must give way where that is called.
void Draft::reserve_words() {
  if (dialect_ == FormulaPrinter::Dialect::mathml) return;
  taken_ = {"if", "then", "else", "and", "or", "not", model.time.name};
  std::set<Op> used;
  for (Id id = 0; id < model.graph.size(); ++id) used.insert(model.graph[id].op);
  for (const std::string& name : builtin_function_names()) {
    if (const auto op = find_builtin(name)->op; op && name != "ln" && used.contains(*op))
      taken_.insert(name);
  }
}

std::string Draft::spelt(std::string_view name) const {
  std::string result;
  while (!name.empty()) {
    const auto [code, bytes] = first_character(name);
    if (code >= 0x80) {
      result += dialect_ == FormulaPrinter::Dialect::mathml ? in_ascii(code)
                                                            : std::string(name.substr(0, bytes));
    } else if (code == '\'') {
      result += "_prime";
    } else if (code != ')' && code != ']') {
      result += std::isalnum(static_cast<int>(code)) != 0 ? name[0] : '_';
    }
    name.remove_prefix(bytes);
  }
  return result.empty() || std::isdigit(static_cast<unsigned char>(result[0])) != 0 ? "_" + result
                                                                                    : result;
}

std::string Draft::new_name(std::string_view wanted) {
  const std::string stem = spelt(wanted);
  std::string name = stem;
  for (int count = 2; !taken_.insert(name).second; ++count)
    name = fmt::format("{}_{}", stem, count);
  return name;
}

bool Draft::starts(std::size_t parameter, std::size_t state) const {
  return model.states[state].initial_value == parameter &&
         model.parameters[parameter].name == model.states[state].name + "(0)";
}

// Names that can stay are given out first.
void Draft::give_names() {
  states.resize(model.states.size());
  parameters.resize(model.parameters.size());
  derived.resize(model.derived.size());
  std::vector<std::pair<std::string, std::string*>> wanted;
  wanted.reserve(states.size() + parameters.size() + derived.size());
  std::set<std::string_view> own;
  for (std::size_t i = 0; i < states.size(); ++i)
    wanted.emplace_back(model.states[i].name, &states[i]);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& parameter = model.parameters[i];
    if (parameter.name.empty() || parameter.role == Parameter::Role::from_data) continue;
    wanted.emplace_back(parameter.name, &parameters[i]);
    own.insert(parameter.name);
  }
  for (std::size_t i = 0; i < derived.size(); ++i) {
    const Derived& one = model.derived[i];
    const bool is_unset = std::isnan(model.graph.constant_value(one.value).value_or(0));
    if (!own.contains(one.name) && (one.listed || !(one.name.ends_with(')') || is_unset)))
      wanted.emplace_back(one.name, &derived[i]);
  }
  for (const auto& [name, place] : wanted) {
    if (spelt(name) == name && taken_.insert(name).second) *place = name;
  }
  for (const auto& [name, place] : wanted) {
    if (!place->empty()) continue;
    *place = new_name(name);
    if (spelt(name) == name)
      warnings.push_back(quote(name) + " is written as " + quote(*place) +
                         ", since that name is taken");
  }
}

void Draft::gather_reactions() {
  is_species.resize(states.size());
  participants.resize(model.reactions.size());
  std::map<std::string_view, std::size_t> places;
  for (std::size_t i = 0; i < derived.size(); ++i) places[model.derived[i].name] = i;
  for (const Reaction& reaction : model.reactions) {
    const auto own = places.find(reaction.name);
    reactions.push_back(own == places.end() ? "" : derived[own->second]);
  }
  for (const MassBalance& balance : model.balances) {
    if (model.reactions.empty() || balance.terms.empty()) continue;
    is_species[balance.state] = true;
    for (const auto& [reaction, change] : balance.terms) {
      const bool is_loss =
          model.graph[change].op == Op::neg || model.graph.constant_value(change).value_or(0) < 0;
      participants[reaction].push_back(
          {&balance, is_loss ? model.graph.make(Op::neg, change) : change, !is_loss});
    }
  }
}

FormulaPrinter Draft::printer(bool with_derived) {
  const auto symbol = [this](Slot slot) {
    if (slot.argument == Argument::state) return states[slot.index];
    if (slot.argument != Argument::parameter) return model.time.name;
    if (parameters[slot.index].empty())
      cannot_hold(model.parameters[slot.index].span, "a value from a table");
    return parameters[slot.index];
  };
  const auto part = [this](const std::string& formula) {
    const auto known =
        std::ranges::find(parts, formula, [](const auto& one) { return one.second; });
    if (known != parts.end()) return known->first;
    return parts.emplace_back(new_name(fmt::format("part{}", parts.size() + 1)), formula).first;
  };
  FormulaPrinter result(model.graph, dialect_, {symbol, part});
  for (std::size_t i = 0; i < derived.size() && with_derived; ++i) {
    // Another formula may hold a reaction's rate by chance.
    if (!derived[i].empty() && model.derived[i].listed)
      result.name(model.derived[i].value, derived[i]);
  }
  return result;
}

}  // namespace odesmith::exporting
