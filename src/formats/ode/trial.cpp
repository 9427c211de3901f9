#include "formats/ode/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::ode {
namespace {

constexpr std::size_t max_correlated_effects = 20;

struct Family {
  std::string_view name, form;
  odesmith::Shape shape;
  bool logarithmic = false;
};

constexpr auto measure_families = std::to_array<Family>(
    {{"normal", "mean, sd", odesmith::Shape::normal},
     {"lognormal", "median, sd of the logarithm", odesmith::Shape::normal, true},
     {"student", "df, mean, sd", odesmith::Shape::student},
     {"poisson", "mean", odesmith::Shape::poisson},
     {"negbin", "mean, size", odesmith::Shape::negbin},
     {"binomial", "n, p", odesmith::Shape::binomial}});
constexpr auto prior_families = std::to_array<Family>(
    {{"normal", "mean, sd", odesmith::Shape::normal},
     {"lognormal", "median, sd of the logarithm", odesmith::Shape::normal, true},
     {"uniform", "low, high", odesmith::Shape::uniform},
     {"loguniform", "low, high", odesmith::Shape::uniform, true},
     {"cauchy", "centre, scale", odesmith::Shape::cauchy},
     {"exponential", "rate", odesmith::Shape::gamma},
     {"gamma", "shape, rate", odesmith::Shape::gamma},
     {"beta", "a, b", odesmith::Shape::beta}});

struct Distribution {
  Family family;
  std::vector<Expression> arguments;
};

Distribution read_distribution(const Expression& written, std::span<const Family> families) {
  const Item& call = written.items.back();
  const auto family = std::ranges::find(families, call.text, &Family::name);
  if (call.kind != Item::Kind::call || family == families.end()) {
    std::vector<std::string> names;
    for (const Family& one : families) names.emplace_back(one.name);
    refuse(written.span, "this is not one of the distributions that can stand here",
           suggestion(call.text, names));
  }
  if (std::ssize(written.items) < 2 ||
      call.arguments != static_cast<std::size_t>(std::ranges::count(family->form, ',')) + 1)
    refuse(written.span, fmt::format("write {}({})", family->name, family->form));
  std::vector<std::size_t> starts;  // Of the operands on the stack.
  for (std::size_t k = 0; k + 1 < written.items.size(); ++k) {
    const std::size_t taken = written.items[k].arguments;
    taken == 0 ? starts.push_back(k) : starts.resize(starts.size() - taken + 1);
  }
  starts.push_back(written.items.size() - 1);
  Distribution result{*family, {}};
  for (std::size_t k = 0; k + 1 < starts.size(); ++k) {
    const auto items = std::span(written.items).subspan(starts[k], starts[k + 1] - starts[k]);
    result.arguments.push_back({{items.begin(), items.end()}, written.span});
  }
  return result;
}

Prior read_prior(Scope& scope, const Expression& written) {
  const auto [family, arguments] = read_distribution(written, prior_families);
  const auto number = [&](const Expression& one) {
    return scope.number(one.items, one.span, "an argument of a prior");
  };
  const double a = arguments.size() == 1 ? 1 : number(arguments[0]);
  const double b = number(arguments.back());
  const bool is_range = family.shape == odesmith::Shape::uniform;
  const bool needs_positive = family.logarithmic || family.shape == odesmith::Shape::gamma ||
                              family.shape == odesmith::Shape::beta;
  if (is_range ? b <= a : b <= 0) {
    refuse(written.span, is_range ? "the lower end of this prior must lie below the upper one"
                                  : "the last number of this prior must be above zero");
  }
  if (needs_positive && a <= 0)
    refuse(written.span, "the first number of this prior must be above zero");
  return {.shape = family.shape,
          .centre = family.logarithmic ? std::log(a) : a,
          .width = family.logarithmic && is_range ? std::log(b) : b,
          .logarithmic = family.logarithmic,
          .per_unit_log = family.logarithmic};
}

// The value of each of the `known` attributes, or null.
std::vector<const Expression*> attributes_of(const TrialStatement& statement,
                                             const std::vector<std::string>& known) {
  std::vector<const Expression*> values(known.size());
  for (const auto& [key, value] : statement.annotations.attributes) {
    const auto place = std::ranges::find(known, key.text);
    if (place == known.end()) {
      refuse(key.span,
             fmt::format("{} is not an attribute of {}", quote(key.text), quote(statement.keyword)),
             suggestion(key.text, known));
    }
    if (std::exchange(values[static_cast<std::size_t>(place - known.begin())], &value) != nullptr)
      refuse(key.span, "this attribute is given twice");
  }
  return values;
}

std::size_t define_parameter(Equations& model, Scope& scope, const Quantity& quantity, Id value) {
  scope.define({.kind = Definition::Kind::value,
                .key = quantity.name,
                .span = quantity.span,
                .value = add_parameter(model, quantity, Parameter::Role::ordinary, value),
                .term = SharedTerm(Term::of_name(quantity))});
  return model.parameters.size() - 1;
}

Quantity named_in(const TrialStatement& statement, const Item& name) {
  return {.name = std::string(name.text),
          .unit = std::string(statement.annotations.unit),
          .span = name.span};
}

void declare_columns(Equations& model, Scope& scope, const TrialStatement& statement) {
  const auto given = attributes_of(statement, {"interpolate", "min", "max"});
  const std::string_view way = given[0] != nullptr ? given[0]->span.text() : "previous";
  if (way != "previous" && way != "next")
    refuse(given[0]->span, "expected 'previous' or 'next'", "an 'input' is interpolated linearly");
  for (const Item& name : statement.names) {
    Quantity quantity = named_in(statement, name);
    if (given[1] != nullptr) quantity.min = scope.number(given[1]->items, given[1]->span, "'min'");
    if (given[2] != nullptr) quantity.max = scope.number(given[2]->items, given[2]->span, "'max'");
    model.trial.covariates.push_back(
        {define_parameter(model, scope, quantity, Graph::one), way == "next"});
  }
}

// The effects are sd * L z, where z are the deviates and L L' is the matrix of correlations.
void declare_effects(Equations& model, Scope& scope, const TrialStatement& statement) {
  const auto given = attributes_of(statement, {"sd", "correlation", "prior"});
  if (given[0] == nullptr)
    refuse(statement.span, "a random effect needs a guess of its spread", "add {sd = 0.3}");
  const double sd = scope.number(given[0]->items, given[0]->span, "'sd'");
  if (sd < 0) refuse(given[0]->span, "'sd' cannot be below zero");
  const std::size_t count = statement.names.size();
  const bool are_correlated = given[1] != nullptr;
  const double correlation =
      are_correlated ? scope.number(given[1]->items, given[1]->span, "'correlation'") : 0;
  if (are_correlated && (count < 2 || count > max_correlated_effects))
    refuse(given[1]->span, "a correlation is one among 2 to 20 names of the same statement");
  if (!(correlation < 1 && correlation * static_cast<double>(count - 1) > -1))
    refuse(given[1]->span, fmt::format("{} effects cannot all have this correlation", count));
  Graph& graph = model.graph;
  const auto add = [&](const Quantity& quantity, Parameter::Role role, double value) {
    return Expr(graph, add_parameter(model, quantity, role, graph.constant(value)));
  };
  std::vector<std::vector<Expr>> factor(count);
  std::vector<Expr> deviates;
  for (std::size_t i = 0; i < count; ++i) {
    const Quantity effect = named_in(statement, statement.names[i]);
    const std::size_t first = model.parameters.size();
    deviates.push_back(
        add({.name = effect.name + "#z", .span = effect.span}, Parameter::Role::internal, 0));
    const Expr spread =
        add({.name = effect.name + ".sd", .unit = effect.unit, .span = effect.span, .min = 0},
            Parameter::Role::ordinary, sd);
    if (given[2] != nullptr) model.trial.priors[first + 1] = read_prior(scope, *given[2]);
    Expr sum(graph, Graph::zero);
    Expr left(graph, Graph::one);
    for (std::size_t j = 0; are_correlated && j < i; ++j) {
      model.trial.correlations.push_back(model.parameters.size());
      Expr entry =
          add({.name = fmt::format("{}.{}.correlation", statement.names[j].text, effect.name),
               .span = given[1]->span,
               .min = -1,
               .max = 1},
              Parameter::Role::ordinary, correlation);
      for (std::size_t k = 0; k < j; ++k) entry = entry - factor[i][k] * factor[j][k];
      factor[i].push_back(entry / factor[j][j]);
      sum = sum + factor[i][j] * deviates[j];
      left = left - factor[i][j] * factor[i][j];
    }
    factor[i].push_back(call(Op::sqrt, left));
    const Id value = (spread * (sum + factor[i].back() * deviates[i])).id;
    model.trial.effects.push_back(
        {define_parameter(model, scope, effect, value), first, first + 1});
  }
}

std::optional<RowPick> pick_of(const TrialStatement& statement) {
  if (!statement.where) return std::nullopt;
  return RowPick{std::string(statement.where->first), std::string(statement.where->second)};
}

void read_route(Equations& model, Scope& scope, const TrialStatement& statement) {
  const Item& name = statement.names[0];
  const Definition* target = scope.find(name.text);
  if (target == nullptr) scope.undefined(name);
  if (target->kind != Definition::Kind::state)
    refuse(name.span, quote(name.text) + " is not a state, so it can take no dose");
  if (!statement.annotations.unit.empty())
    refuse(statement.span, "a dose has the unit of its state",
           "write a unit in the table's heading");
  const auto given = attributes_of(statement, {"lag", "fraction", "duration"});
  const auto value = [&](const Expression& written, const Quantity& like) {
    return scope.parameter_only(Term::of_name(like), written, "an attribute of a dose");
  };
  Route route{target->key, pick_of(statement), statement.span};
  if (given[0] != nullptr) route.lag = value(*given[0], model.time);
  if (given[1] != nullptr) route.fraction = value(*given[1], {});
  if (given[2] != nullptr) route.duration = value(*given[2], model.time);
  model.trial.routes.push_back(std::move(route));
}

void read_measure(Equations& model, Scope& scope, const TrialStatement& statement) {
  const auto [family, arguments] = read_distribution(statement.distribution, measure_families);
  ObservationModel measure{std::string(statement.names[0].text), pick_of(statement), statement.span,
                           family.shape, family.logarithmic};
  for (const ObservationModel& other : model.trial.measures) {
    if (other.column != measure.column ||
        (other.where && measure.where && other.name() != measure.name()))
      continue;
    refuse(statement.span, fmt::format("line {} measures these rows already", other.span.line()),
           "tell them apart with: where COLUMN = LABEL");
  }
  Term unit = Term::of_name({});
  const auto variable = [&](const Expression& written, std::string_view role, bool is_like_centre) {
    const Item& first = written.items[0];
    const Definition* known = written.items.size() == 1 && first.kind == Item::Kind::name
                                  ? scope.find(with_primes(first.text, first.primes))
                                  : nullptr;
    if (role.empty() && known != nullptr &&
        (known->kind == Definition::Kind::state ||
         (known->kind == Definition::Kind::value && known->varies))) {
      unit = *known->term;
      return known->key;
    }
    if (scope.converter() != nullptr) scope.converter()->begin_statement();
    Term wanted = is_like_centre ? unit : Term::of_name({});
    wanted.celsius = wanted.absolute = 0;
    const Translation result = scope.translate_to(wanted, written);
    Quantity quantity{.name = fmt::format("{}#{}", measure.name(), role), .span = written.span};
    quantity.listed = false;
    if (role.empty() && !result.terms.empty()) {
      unit = result.terms[0];
      if (!unit.is_open && unit.unit.has_words()) quantity.unit = unit.unit.text();
    }
    return model.derived.emplace_back(Derived{std::move(quantity), result.value}).name;
  };
  const bool is_student = family.shape == odesmith::Shape::student;
  const bool is_binomial = family.shape == odesmith::Shape::binomial;
  measure.centre = variable(arguments[is_student || is_binomial ? 1 : 0], "", false);
  if (arguments.size() > 1) {
    measure.spread =
        variable(is_binomial ? arguments[0] : arguments.back(), "spread",
                 is_student || (family.shape == odesmith::Shape::normal && !family.logarithmic));
  }
  if (is_student) measure.freedom = variable(arguments[0], "df", false);
  model.trial.measures.push_back(std::move(measure));
}

void read_priors(Equations& model, Scope& scope) {
  for (const Definition& definition : scope.definitions()) {
    if (!definition.equation) continue;
    for (const auto& [key, value] : definition.equation.annotations().attributes) {
      if (key.text != "prior") continue;
      const auto index = find_parameter(model, definition.key);
      if (!index) refuse(key.span, "only a parameter or an initial value has a prior");
      model.trial.priors[*index] = read_prior(scope, value);
    }
  }
}

}  // namespace

void declare_trial(Equations& model, Scope& scope, const Syntax& syntax) {
  for (const TrialStatement& statement : syntax.trial) {
    if (statement.keyword == "column") declare_columns(model, scope, statement);
    if (statement.keyword == "random") declare_effects(model, scope, statement);
  }
}

void read_trial(Equations& model, Scope& scope, const Syntax& syntax) {
  for (const TrialStatement& statement : syntax.trial) {
    if (statement.keyword == "dose") read_route(model, scope, statement);
    if (statement.keyword == "measure") read_measure(model, scope, statement);
  }
  read_priors(model, scope);
}

}  // namespace odesmith::ode
