#include "formats/ode/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "base/omission.hpp"
#include "base/text.hpp"
#include "expr/traverse.hpp"
#include "formats/builtins.hpp"
#include "model/delay.hpp"

namespace odesmith::ode {
namespace {

using Defined = Definition::Kind;

constexpr std::size_t max_expanded = 2'000'000;  // Each level of calls can double the operations.
constexpr int max_call_depth = 200;

bool is_pi(const Item& item) { return item.primes == 0 && (item.text == "pi" || item.text == "π"); }

// As mg_per_g, cm2m and conv do.
bool speaks_of_conversion(std::string_view name) {
  const std::string lower = lower_case(name);
  const std::size_t two = lower.find('2');
  return (two > 0 && two < lower.size() - 1) ||
         std::ranges::any_of(
             std::array{"per", "_to_", "_in_", "conv", "fac", "scal"},
             [&](const char* word) { return lower.find(word) != std::string::npos; });
}

[[noreturn]] void refuse_neutral(const Item& item) {
  refuse(item.span, "the past value of a derivative (a neutral equation) is not supported",
         "name it as an algebraic variable: x' = v, and 0 = v - ... with v(t - tau) in it");
}

}  // namespace

std::string with_primes(std::string_view name, std::size_t primes) {
  return std::string(name) + std::string(primes, '\'');
}

void Scope::define(Definition definition) {
  if (definition.key == model_.time.name) {
    refuse(definition.span, quote(definition.key) + " is the independent variable",
           "choose another name");
  }
  if (const Definition* other = find(definition.key)) {
    const auto [first, second] =
        std::minmax(other->span, definition.span, [](Span a, Span b) { return a.begin < b.begin; });
    const bool meant_initial = other->kind == Defined::state && definition.kind == Defined::value;
    refuse(second,
           fmt::format("{} is already defined on line {}", quote(definition.key), first.line()),
           meant_initial ? "its initial value is written " + definition.key + "(0) = ..."
           : first.begin == second.begin
               ? "its left side is the same for several values of the indices"
               : "");
  }
  definitions_.push_back(std::move(definition));
  index_.add(definitions_.back().key, definitions_.size() - 1);
}

std::optional<std::size_t> Scope::place_of(std::string_view key) const {
  return index_.find(key, [&](std::size_t place) { return definitions_[place].key == key; });
}

const Definition* Scope::find(std::string_view key) const {
  const auto place = place_of(key);
  return place ? &definitions_[*place] : nullptr;
}

std::vector<std::size_t> Scope::needs(const Definition& definition,
                                      std::span<const Item> items) const {
  std::vector<std::size_t> list;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    if (item.kind != Item::Kind::name && item.kind != Item::Kind::call) continue;
    if (std::ranges::count(definition.arguments, item.text) > 0) continue;
    const std::string key = with_primes(item.text, item.primes);
    const bool at_a_time = item.kind == Item::Kind::call && items[i - 1].text != model_.time.name;
    auto place = at_a_time ? place_of(key + "(0)") : std::nullopt;
    if (!place) place = place_of(key);
    if (!place) continue;
    if (at_a_time && &definitions_[*place] == &definition && definition.kind == Defined::rate)
      refuse_neutral(item);
    list.push_back(*place);
  }
  return list;
}

void Scope::undefined(const Item& item) const {
  const std::string key = with_primes(item.text, item.primes);
  std::vector<std::string> names;
  names.reserve(definitions_.size());
  for (const Definition& definition : definitions_) names.push_back(definition.key);
  if (item.kind == Item::Kind::call)
    std::ranges::copy(builtin_function_names(), std::back_inserter(names));

  std::string hint = fmt::format("define it with a line such as {} = 1", key);
  if (item.primes > 0) {
    hint = "only a state has a derivative";
  } else if (key == "time" || key == "t") {
    hint = "the independent variable is " + quote(model_.time.name);
  } else if (const Definition* of = key[0] == 'd' ? find(key.substr(1)) : nullptr;
             of != nullptr && of->kind == Defined::state) {
    hint = fmt::format("inside an expression, the derivative of {0} is written {0}'", of->key);
  } else if (key == "e") {
    hint = "write exp(x) for e^x";
  } else if (const auto near = closest_spelling(key, names)) {
    hint = "did you mean " + quote(names[*near]);
    if (*near < definitions_.size())
      hint += fmt::format(" (line {})", definitions_[*near].span.line());
    hint += "?";
  } else if (item.kind == Item::Kind::call) {
    hint = fmt::format("define it with a line such as {}(x) = x^2", key);
  } else if (find_builtin(key) != nullptr && key != "gamma") {
    hint = fmt::format("a function takes its argument in brackets: {}(x)", key);
  }
  using Lack = Omission::Missing::Kind;
  const bool is_plain = item.kind == Item::Kind::name && item.primes == 0;
  refuse({is_plain ? Lack::definition : Lack::other, key}, item.span,
         quote(key) + " is not defined", hint);
}

void Scope::require_arguments(const Item& item, bool fits, std::size_t expected) const {
  if (fits) return;
  refuse(
      item.span,
      fmt::format("{} takes {} argument{}, not {}", quote(item.text), expected,
                  expected == 1 ? "" : "s", item.arguments),
      item.arguments > expected ? "a comma separates arguments; write decimals with a point" : "");
}

Translation Scope::with_unit(Translation result, const Term& term) const {
  if (converter_ != nullptr) result.terms.emplace_back(term).value = result.value;
  return result;
}

Translation Scope::read_name(const Item& item, std::span<const Local> locals) {
  const std::string key = with_primes(item.text, item.primes);
  if (const auto local = std::ranges::find(locals, key, &Local::name); local != locals.end()) {
    return with_unit({local->value, false}, local->term);
  }
  if (key == model_.time.name) {
    const Translation time{model_.graph.symbol(Argument::time), true};
    return converter_ != nullptr ? with_unit(time, Term::of_name(model_.time)) : time;
  }
  if (const Definition* definition = find(key)) {
    require_arguments(item, definition->kind != Defined::function, definition->arguments.size());
    return with_unit({definition->value, definition->varies}, *definition->term);
  }
  if (!is_pi(item)) undefined(item);
  return with_unit({model_.graph.constant(std::numbers::pi), false},
                   Term::of_number(std::numbers::pi));
}

// The call may be `x(t)`, `x(0)`, a past value, or a function of time alone at any time.
Translation Scope::read_at_time(const Item& item, const Definition& definition, Expr time) {
  Graph& graph = model_.graph;
  if (graph[time.id].is_symbol(Argument::time)) return {definition.value, definition.varies};
  const auto instant = graph.constant_value(time.id);
  if (boundary_ != nullptr && definition.kind == Defined::state && instant) {
    std::vector<std::string>& read = boundary_->read;
    const auto k = static_cast<std::size_t>(std::ranges::find(read, definition.key) - read.begin());
    if (k == read.size()) read.push_back(definition.key);
    if (instant == model_.start || instant == boundary_->time)
      return {graph.symbol(Argument::state, 2 * k + (instant == model_.start ? 0 : 1)), false};
  }
  const Definition* initial = find(definition.key + "(0)");
  if (initial != nullptr && instant == model_.start) return {initial->value, false};

  if (model_.boundary && definition.kind == Defined::state && instant) {
    refuse(item.span, "this value is not known before the problem is solved",
           "only a boundary condition may use it");
  }
  const auto is_from_data = [&](std::size_t i) {
    return model_.parameters[i].role == Parameter::Role::from_data;
  };
  const bool is_derived = definition.kind == Defined::value && definition.arguments.empty();
  if (is_derived || graph[definition.value].reads(Argument::state) ||
      contains(graph, std::array{definition.value}, Op::past) ||
      std::ranges::any_of(symbols_in(graph, definition.value, Argument::parameter), is_from_data)) {
    if (definition.kind == Defined::rate) refuse_neutral(item);
    past_values_.push_back({definition.key, time.id, item.span});
    return {graph.make(Op::past, continuous(definition.value, item.span), time.id), true};
  }
  return {at_time(graph, definition.value, time.id), false};
}

Translation Scope::call_builtin(const Item& item, std::span<Translation> arguments) {
  const Builtin* builtin = item.primes == 0 ? find_builtin(item.text) : nullptr;
  if (builtin == nullptr) undefined(item);
  require_arguments(item, builtin->takes(arguments.size()), builtin->arguments);
  has_before_ |= item.text == "before";
  Translation result{};
  if (converter_ != nullptr) result.terms = converter_->prepare(item.text, arguments, item.span);
  values_.clear();
  for (const Translation& argument : arguments) values_.emplace_back(model_.graph, argument.value);
  result.value = (*builtin)(values_).id;
  if (result.terms.size() == 1 && item.text != "negate") result.terms[0].value = result.value;
  return result;
}

// What a function must convert depends on its arguments, so its body is read again.
Translation Scope::call_with_units(const Item& item, const Definition& function,
                                   std::span<Translation> arguments) {
  if (++depth_ > max_call_depth) refuse(item.span, "functions call each other over 200 deep");
  std::vector<Local> locals;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    Term term = converter_->unify(arguments.subspan(k, 1), item.span);
    locals.push_back({function.arguments[k], term.value, std::move(term)});
  }
  const auto equation = function.equation.write_out();
  const Expression& body = equation->right;
  expanded_ += body.items.size();
  Translation result =
      function.term->is_open
          ? translate(body.items, locals)
          : with_unit({translate_to(*function.term, body, locals).value, false}, *function.term);
  result.varies = function.varies;
  --depth_;
  return result;
}

Translation Scope::read_call(const Item& item, std::span<Translation> arguments) {
  const bool is_operator = item.kind == Item::Kind::operation;
  const Definition* definition = is_operator ? nullptr : find(with_primes(item.text, item.primes));
  if (definition == nullptr) return call_builtin(item, arguments);
  if (definition->kind == Defined::function) {
    require_arguments(item, arguments.size() == definition->arguments.size(),
                      definition->arguments.size());
    if (converter_ != nullptr) return call_with_units(item, *definition, arguments);
    return {substitute(model_.graph, definition->value,
                       [&](Slot slot) {
                         return slot.argument == Argument::work
                                    ? std::optional(arguments[slot.index].value)
                                    : std::nullopt;
                       }),
            definition->varies};
  }
  if (arguments.size() != 1 ||
      (definition->kind == Defined::value && definition->arguments.empty() &&
       !model_.graph[arguments[0].value].reads(Argument::time)) ||
      !definition->varies) {
    refuse(item.span, quote(definition->key) + " is not a function",
           fmt::format("to multiply, write {} * (...)", definition->key));
  }
  if (converter_ != nullptr)
    converter_->convert(arguments[0], Term::of_name(model_.time), item.span);
  return with_unit(read_at_time(item, *definition, {model_.graph, arguments[0].value}),
                   *definition->term);
}

Translation Scope::translate(std::span<const Item> items, std::span<const Local> locals) {
  std::vector<Translation> stack;
  bool varies = false;
  for (const Item& item : items) {
    Translation result{};
    if (item.kind == Item::Kind::number) {
      result.value = model_.graph.constant(item.number);
      if (converter_ != nullptr) result = with_unit(result, Term::of_number(item.number));
      if (converter_ != nullptr && item.is_count) result.terms[0].factors.clear();
    } else if (item.kind == Item::Kind::name) {
      result = read_name(item, locals);
    } else {
      const std::size_t before = model_.graph.size();
      result = read_call(item, std::span(stack).last(item.arguments));
      if (item.kind == Item::Kind::call) expanded_ += model_.graph.size() - before;
      if (expanded_ > max_expanded)
        refuse(item.span, "the calls of functions expand to over 2 million operations");
      stack.erase(stack.end() - static_cast<std::ptrdiff_t>(item.arguments), stack.end());
    }
    varies |= result.varies;
    stack.push_back(std::move(result));
  }
  stack.back().varies = varies;
  return std::move(stack.back());
}

Translation Scope::translate_to(const Term& unit, const Expression& expression,
                                std::span<const Local> locals) {
  Translation result = translate(expression.items, locals);
  if (converter_ == nullptr) return result;
  if (unit.is_bare()) {
    result.terms = {converter_->settle(result, expression.span)};
  } else {
    converter_->convert(result, unit, expression.span);
  }
  return result;
}

std::array<Translation, 2> Scope::translate_sides(const Equation& equation) {
  std::array sides{translate(equation.left.items), translate(equation.right.items)};
  if (converter_ != nullptr)
    converter_->unify(sides, equation.left.span.through(equation.right.span));
  return sides;
}

std::array<Translation, 2> Scope::translate_condition(const Equation& equation,
                                                      Boundary& boundary) {
  boundary_ = &boundary;
  auto sides = translate_sides(equation);
  boundary_ = nullptr;
  return sides;
}

Translation Scope::translate_definition(Definition& definition, const Expression& right,
                                        Quantity& named, std::span<const Local> locals) {
  if (converter_ == nullptr) return translate(right.items, locals);
  converter_->begin_statement();
  const Term own = Term::of_name(named);
  if (definition.kind != Defined::value && definition.kind != Defined::function) {
    if (own.is_open || (definition.kind != Defined::rate && definition.kind != Defined::start_rate))
      return translate_to(*definition.term, right);
    Translation rate = translate_to(own, right);
    rate = with_unit({rate.value, rate.varies}, own);
    converter_->convert(rate, *definition.term, right.span);
    return rate;
  }
  Translation result = translate_to(own, right, locals);
  // A size or an element is no factor that converts by hand, even if it happens to be 1000.
  if (definition.key.ends_with(']') || model_.sizes.contains(definition.key)) {
    result.terms[0].factors.clear();
    result.terms[0].inner.clear();
  }
  if (!own.is_open) {
    definition.term = SharedTerm(Term::of_name(named, model_.graph.constant_value(result.value)));
  } else if (definition.kind == Defined::value) {
    Term term = result.terms[0];
    if (term.is_bare() && term.factors.size() == 1 && !speaks_of_conversion(definition.key)) {
      term.unsure = definition.key;
      term.unsure_factor = term.factors[0];
    }
    if (converter_->has_converted() && !term.is_open && term.celsius == 0 &&
        term.unit.has_words() && named.unit.empty()) {
      named.unit = term.unit.text();
      term.chosen.clear();
    }
    definition.term = SharedTerm(std::move(term));
  }
  return result;
}

Id Scope::parameter_only(Id value, Span span, std::string_view what) const {
  if (!model_.graph[value].is_parameter_only()) {
    refuse(span, fmt::format("{} may use numbers and parameters only", what),
           "a state's initial value is written x(0)");
  }
  return value;
}

Id Scope::parameter_only(const Term& unit, const Expression& expression, std::string_view what) {
  return parameter_only(translate_to(unit, expression).value, expression.span, what);
}

Id Scope::continuous(Id value, Span span) const {
  if (has_before_ && contains(model_.graph, std::array{value}, Op::before)) {
    refuse(span, "'before' is for outputs, and cannot drive an equation or a condition",
           "to keep an earlier value, let an event store it in a parameter");
  }
  return value;
}

bool Scope::is_plain(std::span<const Item> items) const {
  return std::ranges::none_of(items, [&](const Item& item) {
    return (item.kind == Item::Kind::name && !is_pi(item)) || find(item.text) != nullptr;
  });
}

double Scope::number(std::span<const Item> items, Span span, std::string_view what) {
  if (is_plain(items)) {
    const auto value = model_.graph.constant_value(translate(items).value);
    if (value && std::isfinite(*value)) return *value;
  }
  const bool compares = items.back().text == ">" || items.back().text == ">=";
  refuse(span, fmt::format("{} must be a plain number", what),
         compares ? fmt::format("a history is written x({} < 0) = ...", model_.time.name) : "");
}

}  // namespace odesmith::ode
