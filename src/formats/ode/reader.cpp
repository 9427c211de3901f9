#include "formats/ode/reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/omission.hpp"
#include "base/text.hpp"
#include "formats/ode/array_values.hpp"
#include "formats/ode/arrays.hpp"
#include "formats/ode/boundary.hpp"
#include "formats/ode/build_order.hpp"
#include "formats/ode/declared_units.hpp"
#include "formats/ode/dots.hpp"
#include "formats/ode/events.hpp"
#include "formats/ode/history.hpp"
#include "formats/ode/implicit.hpp"
#include "formats/ode/networks.hpp"
#include "formats/ode/reactions.hpp"
#include "formats/ode/scope.hpp"
#include "formats/ode/steady.hpp"
#include "formats/ode/trial.hpp"
#include "model/delay.hpp"

namespace odesmith::ode {
namespace {

using Defined = Definition::Kind;
using Shape = LeftSide::Shape;

constexpr std::size_t max_order = 100;

// Gives a file's statements their meaning: first every name, then every expression.
class Reader {
 public:
  Reader(Equations& model, const Syntax& syntax, Converter* converter)
      : model_(model), syntax_(syntax), converter_(converter), scope_(model, converter) {
    model_.states.reserve(statements_.count(Shape::rate));
    model_.parameters.reserve(statements_.count(Shape::name) + statements_.count(Shape::at_time));
  }

  Structure read() {
    find_independent_variable();
    for_each(Shape::rate, &Reader::declare_states);
    for (const InputStatement& input : syntax_.inputs) declare_input(input);
    declare_trial(model_, scope_, syntax_);
    for (const NetworkStatement& network : syntax_.networks) networks_.declare(network);
    for (const auto& [name, primes, span] : statements_.implicit_states()) {
      if (scope_.find(name) == nullptr) declare_implicit_states(name, primes, span);
    }
    has_start_ = read_condition_times(model_, scope_, statements_);
    for_each(Shape::at_time, &Reader::declare_initial_value);
    for_each(Shape::history, &Reader::declare_start_of_history);
    for_each(Shape::periodic, &Reader::declare_period);
    steady_.declare_guesses();
    for_each(Shape::name, &Reader::declare_value);
    for_each(Shape::function, &Reader::declare_value);
    if (converter_ != nullptr) declare_state_units(model_, scope_, *converter_, structure_);

    build_definitions();
    read_bounds();
    steady_.complete();
    for_each(Shape::history, &Reader::read_history);
    if (converter_ != nullptr && model_.time.unit.empty())
      for_each(Shape::rate, &Reader::note_time_units);
    for_each(Shape::zero, &Reader::read_constraint);
    for_each(Shape::implicit, &Reader::read_constraint);
    for_each(Shape::coupled, &Reader::read_condition);
    read_interval();
    for (const EventStatement& event : syntax_.events) read_event(model_, scope_, event);
    read_trial(model_, scope_, syntax_);
    require_initial_values();
    complete_delays(model_, scope_);
    if (model_.states.empty() && model_.derived.empty()) {
      refuse(model_.source.span(0, 0), "the model has nothing to solve",
             "write an equation such as x' = -x, and x(0) = 1");
    }
    require_sizes(model_);
    structure_.reactions = std::move(reactions_.reactions);
    structure_.balances = std::move(reactions_.balances);
    return std::move(structure_);
  }

 private:
  void for_each(Shape shape, void (Reader::*action)(const Statement&)) {
    statements_.for_each(shape, shape, [&](const Statement& one) { (this->*action)(one); });
  }

  void find_independent_variable() {
    bool named = false;
    statements_.for_each(Shape::rate, Shape::rate, [&](const Statement& rate) {
      if (rate.side.arguments.empty()) return;
      const std::string_view name = rate.side.arguments[0];
      if (named && name != model_.time.name) {
        refuse(rate.equation.left.span,
               fmt::format("this is a derivative by {}, but an earlier one is by {}", quote(name),
                           quote(model_.time.name)),
               "a model has one independent variable; a start time is written as a number");
      }
      model_.time.name = name;
      named = true;
    });
  }

  std::size_t add_state(const std::string& name, Span span, bool algebraic) {
    const std::size_t index = model_.states.size();
    model_.states.push_back({{.name = name, .span = span}, Graph::zero, 0, algebraic});
    structure_.is_bare_rate.push_back(false);
    scope_.define({.kind = Defined::state,
                   .key = name,
                   .span = span,
                   .state = index,
                   .value = model_.graph.symbol(Argument::state, index),
                   .varies = true});
    return index;
  }

  // Adds the states y, y' and so on, `count` in all. Returns the last.
  std::size_t add_chain(std::string_view name, std::size_t count, Span span) {
    std::size_t state = add_state(std::string(name), span, false);
    for (std::size_t order = 1; order < count; ++order, ++state) {
      structure_.derivative[state] = add_state(with_primes(name, order), span, false);
      model_.states[state].equation = model_.graph.symbol(Argument::state, state + 1);
    }
    return state;
  }

  void declare_implicit_states(std::string_view name, std::size_t primes, Span span) {
    if (primes > max_order) refuse(span, "derivatives above the 100th are not supported");
    structure_.is_bare_rate[add_chain(name, primes + 1, span)] = true;
  }

  void declare_states(const Statement& statement) {
    const Equation& equation = statement.equation;
    const LeftSide& side = statement.side;
    const Span span = equation.left.span;
    if (side.primes > max_order) refuse(span, "derivatives above the 100th are not supported");
    if (!equation.annotations.attributes.empty()) {
      refuse(equation.annotations.attributes[0].name.span,
             "a state carries its attributes on its initial value",
             fmt::format("move them to the line {}(0) = ...", side.name));
    }
    const std::size_t state = add_chain(side.name, side.primes, span);
    structure_.rates.emplace_back(state, span);
    scope_.define({.kind = Defined::rate,
                   .key = with_primes(side.name, side.primes),
                   .span = span,
                   .equation = statement.lasting,
                   .state = state,
                   .varies = true});
  }

  void declare_input(const InputStatement& statement) {
    Input input;
    static_cast<Quantity&>(input) = quantity(std::string(statement.name.text), statement.name.span,
                                             statement.annotations, &input.held);
    scope_.define({.kind = Defined::input,
                   .key = input.name,
                   .span = input.span,
                   .value = add_input(model_, input),
                   .varies = true,
                   .term = SharedTerm(Term::of_name(input))});
  }

  void declare_initial_value(const Statement& statement) {
    const Equation& equation = statement.equation;
    const LeftSide& side = statement.side;
    const Span span = equation.left.span;
    const bool is_start = scope_.number(side.time, span, "a time") == model_.start;
    const std::string name = with_primes(side.name, side.primes);
    const Definition* known = scope_.find(name);
    const bool is_state =
        known != nullptr && known->kind == Defined::state && !structure_.is_bare_rate[known->state];
    if (const Definition* own = scope_.find(side.name);
        is_start && side.primes == 1 && !is_state && known != nullptr)
      return steady_.declare_rate(*own, statement);
    if (!is_start && !is_state) {
      refuse(span, quote(name) + " is not a state, so it takes no condition at a second time",
             fmt::format("a guess for it is written {}({})", name, model_.start));
    }
    if (side.primes > 0 && !is_state) {
      refuse(span, quote(name) + " is not a state, so it takes no initial value",
             fmt::format("it would be one if an equation gave {}'", name));
    }
    scope_.define({.kind = is_start ? Defined::initial_value : Defined::end_value,
                   .key = name + (is_start ? "(0)" : "(end)"),
                   .span = span,
                   .equation = statement.lasting,
                   .state = is_state ? known->state : add_state(name, span, true)});
  }

  // A history gives the initial value too, where nothing else does.
  void declare_start_of_history(const Statement& statement) {
    const Equation& equation = statement.equation;
    const LeftSide& side = statement.side;
    const std::string name = with_primes(side.name, side.primes);
    const Definition* known = scope_.find(name);
    if (known == nullptr || known->kind != Defined::state ||
        structure_.is_bare_rate[known->state] || scope_.find(name + "(0)") != nullptr)
      return;
    scope_.define({.kind = Defined::initial_value,
                   .key = name + "(0)",
                   .span = equation.left.span,
                   .equation = statement.lasting,
                   .arguments = side.arguments,
                   .state = known->state});
  }

  void declare_period(const Statement& statement) { steady_.declare_period(statement); }

  void read_history(const Statement& statement) {
    ode::read_history(model_, scope_, statement.equation, statement.side);
  }

  void declare_value(const Statement& statement) {
    const Equation& equation = statement.equation;
    const LeftSide& side = statement.side;
    const Span span = equation.left.span;
    const std::string name(side.name);
    const bool of_time = side.arguments.size() == 1 && side.arguments[0] == model_.time.name;
    const bool is_function = side.shape == Shape::function && !of_time;
    if (const Definition* known = scope_.find(name);
        is_function && known != nullptr && known->kind == Defined::state) {
      refuse(span, "the time of an initial value must be a plain number",
             fmt::format("write {}(0) = ...", name));
    }
    for (const std::string_view argument : side.arguments) {
      if (std::ranges::count(side.arguments, argument) > 1)
        refuse(span, "two arguments are called " + quote(argument));
    }
    scope_.define({.kind = is_function ? Defined::function : Defined::value,
                   .key = name,
                   .span = span,
                   .equation = statement.lasting,
                   .arguments = side.arguments,
                   .varies = of_time});
  }

  Quantity quantity(std::string name, Span span, const Annotations& annotations,
                    std::optional<bool>* held = nullptr) {
    Quantity result{.name = std::move(name), .unit = std::string(annotations.unit), .span = span};
    std::vector<std::string> known{"nominal", "min", "max"};
    known.emplace_back(held != nullptr ? "interpolate" : "prior");
    for (const auto& [key, value] : annotations.attributes) {
      if (std::ranges::count(known, key.text) == 0) {
        refuse(key.span, quote(key.text) + " is not an attribute", suggestion(key.text, known));
      }
      if (key.text == "prior") continue;  // See `read_trial`.
      if (held != nullptr && key.text == "interpolate") {
        const std::string_view word = value.span.text();
        if (word != "linear" && word != "previous")
          refuse(value.span, "expected 'linear' or 'previous'");
        *held = word == "previous";
        continue;
      }
      if (key.text != "nominal" && !scope_.is_plain(value.items)) continue;  // See `read_bounds`.
      const double number = scope_.number(value.items, value.span, "an attribute");
      if (key.text == "min") result.min = number;
      if (key.text == "max") result.max = number;
      if (key.text == "nominal") result.nominal = std::abs(number);
      if (result.nominal == 0)
        refuse(value.span, "a nominal value cannot be 0", "give the variable's typical size");
      if (result.min > result.max) refuse(value.span, "'min' is above 'max'");
    }
    return result;
  }

  void build_definitions() {
    build_in_order(scope_,
                   [&](Definition& one, const Equation& equation) { build(one, equation); });
    if (syntax_.has_arrays) unite_derived(model_, scope_);
    sort_derived(model_);
  }

  void build(Definition& definition, const Equation& equation) {
    std::vector<Local> locals;
    if (definition.kind == Defined::function) {
      for (const std::string_view name : definition.arguments) {
        locals.push_back({name, model_.graph.symbol(Argument::work, locals.size())});
      }
    }
    Quantity named = quantity(definition.key, definition.span, equation.annotations);
    named.listed = definition.key.find('#') == std::string::npos;
    auto output = networks_.translate(definition);
    if (!output) output = reactions_.translate(definition);
    const Translation result =
        output ? *output : scope_.translate_definition(definition, equation.right, named, locals);
    const Id value = definition.value = result.value;
    definition.varies |= result.varies;
    if (definition.kind == Defined::rate) {
      model_.states[definition.state].equation = scope_.continuous(value, equation.right.span);
    } else if (definition.kind == Defined::initial_value) {
      build_initial_value(definition, equation, std::move(named));
    } else if (definition.kind == Defined::start_rate) {
      definition.value =
          add_parameter(model_, std::move(named), Parameter::Role::initial_value,
                        scope_.parameter_only(value, equation.right.span, "a rate at the start"));
    } else if (definition.kind == Defined::end_value) {
      State& state = model_.states[definition.state];
      if (scope_.find(state.name + "(0)") == nullptr)
        static_cast<Quantity&>(state) = quantity(state.name, state.span, equation.annotations);
      add_parameter(model_, std::move(named), Parameter::Role::initial_value,
                    scope_.parameter_only(value, equation.right.span, "a boundary value"));
    } else if (definition.kind == Defined::value && definition.varies) {
      model_.derived.push_back({std::move(named), value});
    } else if (definition.kind == Defined::value) {
      definition.value = add_parameter(model_, std::move(named), Parameter::Role::ordinary, value);
    }
  }

  void build_initial_value(Definition& definition, const Equation& equation, Quantity named) {
    State& state = model_.states[definition.state];
    static_cast<Quantity&>(state) = quantity(state.name, state.span, equation.annotations);
    Id value = definition.value;
    if (!definition.arguments.empty()) {
      value = at_time(model_.graph, value, model_.graph.constant(model_.start));
      definition.varies = false;
    }
    definition.value =
        add_parameter(model_, std::move(named), Parameter::Role::initial_value,
                      scope_.parameter_only(value, equation.right.span, "an initial value"));
    definition.value = steady_.start_from(definition.state, definition.value);
    state.initial_value = model_.graph[definition.value].slot().index;
  }

  // A bound that reads parameters follows them.
  void read_bounds() {
    for (const Definition& definition : scope_.definitions()) {
      if (!definition.equation) continue;
      const Node node = model_.graph[definition.value];
      for (const auto& [key, value] : definition.equation.annotations().attributes) {
        if (key.text == "prior" || scope_.is_plain(value.items)) continue;
        const Id bound = scope_.parameter_only(*definition.term, value, "a bound");
        if (!node.is_symbol(Argument::parameter) || definition.varies) continue;
        Parameter& parameter = model_.parameters[node.slot().index];
        (key.text == "min" ? parameter.min_formula : parameter.max_formula) = bound;
      }
    }
  }

  void note_time_units(const Statement& statement) {
    const Equation& equation = statement.equation;
    const LeftSide& side = statement.side;
    converter_->note_time_units(scope_.translate(equation.right.items),
                                *scope_.find(side.name)->term, side.primes);
  }

  void read_constraint(const Statement& statement) {
    const Equation& equation = statement.equation;
    const Span span = equation.left.span.through(equation.right.span);
    const auto [left, right] = scope_.translate_sides(equation);
    structure_.equations.push_back(
        {scope_.continuous(left.value, span), scope_.continuous(right.value, span), span});
  }

  void read_condition(const Statement& statement) {
    if (model_.boundary)
      read_coupled_condition(model_, *model_.boundary, scope_, statement.equation);
  }

  void require_initial_values() {
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < model_.states.size(); ++i) {
      if (!structure_.is_bare_rate[i] && scope_.find(model_.states[i].name + "(0)") == nullptr)
        open.push_back(i);
    }
    if (model_.boundary) return complete_boundary(model_, *model_.boundary, scope_, open);
    if (open.empty()) return;
    const State& state = model_.states[open[0]];
    refuse({Omission::Missing::Kind::initial_value, state.name, model_.start}, state.span,
           quote(state.name) + " has no initial value",
           fmt::format("add a line such as {}({}) = 0", state.name, model_.start));
  }

  void read_interval() {
    if (!syntax_.time) return;
    const Term time = Term::of_name(model_.time);
    const Id from = scope_.parameter_only(time, syntax_.time->from, "the interval");
    model_.from = from;
    model_.to = scope_.parameter_only(time, syntax_.time->to, "the interval");
    if (!has_start_) model_.start = model_.graph.constant_value(from).value_or(0);
  }

  Equations& model_;
  const Syntax& syntax_;
  Converter* converter_;
  Scope scope_;
  Networks networks_{model_, scope_};
  SteadyStarts steady_{model_, scope_};
  Reactions reactions_{model_, scope_, syntax_};
  Statements statements_{syntax_};
  Structure structure_;
  bool has_start_ = false;
};

}  // namespace

ParsedModel read(Source source, const ReadOptions& options) {
  Equations model{.source = std::move(source)};
  Syntax syntax = parse(model.source);
  if (options.has_dots) model.dotted = read_dots(syntax);
  expand_arrays(syntax, options.sizes, model);
  add_species(syntax);
  if (syntax.time) model.time.unit = syntax.time->unit;
  std::optional<Converter> converter;
  if (has_units(syntax)) converter.emplace(model.graph, false);
  if (converter && model.time.unit.empty()) {
    Equations draft{.source = model.source, .sizes = model.sizes};
    Converter trial(draft.graph, true);
    Reader(draft, syntax, &trial).read();
    model.time.unit = implied_time_unit(draft, trial);
  }
  const Structure structure = Reader(model, syntax, converter ? &*converter : nullptr).read();
  syntax = {};
  return with_equations(std::move(model), structure);
}

}  // namespace odesmith::ode
