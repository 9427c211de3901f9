// The built-in operators that concern time, events and connections (sections 3.7.4, 3.7.5 and 8.3).

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {
namespace {

// The argument for the input `name`, which is the `place`-th, counted from 1.
const Expression* argument_for(const Expression& call, std::size_t place, std::string_view name) {
  const auto named = std::ranges::find(call.labels, name);
  if (named != call.labels.end())
    return &call.operands[static_cast<std::size_t>(named - call.labels.begin())];
  return place < call.operands.size() && call.labels[place].empty() ? &call.operands[place]
                                                                    : nullptr;
}

const Expression& required_argument(const Expression& call, std::size_t place,
                                    std::string_view name) {
  const Expression* argument = argument_for(call, place, name);
  if (argument == nullptr)
    refuse(call.span,
           fmt::format("{} needs a value for {}", quote(call.called_name()), quote(name)));
  return *argument;
}

}  // namespace

Value Evaluator::earlier(std::string_view name, const Expression& argument, const Scope& scope) {
  if (argument.kind != Expression::Kind::reference)
    refuse(argument.span, quote(name) + " takes a variable");
  Value before = variables(argument, scope);
  if (!before.type.is_plain() || name == "edge")
    arrays(argument.span).require_type(before, {Base::boolean});
  const std::function<Id(Id)> pre = [&](Id id) {
    const Node node = graph[id];
    if (node.is_parameter_only()) return id;
    if (node.op == Op::select)
      return graph.make(Op::select, node.args[0], pre(node.args[1]), pre(node.args[2]));
    const auto variable = flat.variable_of(id);
    if (!variable) refuse(argument.span, quote(name) + " takes a variable, and no input from data");
    if (!context.is_in_when && !context.is_initial)
      flat.traits[*variable].pre_outside_when = argument.span;
    return flat.pre(id);
  };
  for (Id& item : before.items) item = pre(item);
  if (name == "pre") return before;
  return arrays(argument.span)
      .each({Base::boolean}, std::array{evaluate(argument, scope), before},
            [&](std::span<const Expr> v) {
              return name == "edge" ? both(graph, v[0].id, negated(graph, v[1].id))
                                    : negated(graph, call(Op::equal, v[0], v[1]).id);
            });
}

Value Evaluator::derivative(const Expression& argument, const Scope& scope) {
  Scope plain = scope;
  plain.overlay = nullptr;
  Value value = argument.kind == Expression::Kind::reference ? variables(argument, scope)
                                                             : evaluate(argument, plain);
  if (!value.type.is(Base::real) && !value.type.is(Base::any))
    refuse(argument.span, "'der' takes a Real, not " + in_words(value.type));
  for (Id& item : value.items) {
    if (const auto variable = flat.variable_of(item)) {
      // A derivative that only a branch which is not taken reads would have no equation.
      if (context.is_dormant && !flat.dae.variables[*variable].derivative)
        refuse(argument.span, "this branch is not taken");
      item = graph.symbol(Argument::state, derivative_of(flat.dae, *variable));
      flat.written_derivatives.push_back(*variable);
    } else {
      if (context.is_dormant) refuse(argument.span, "this branch is not taken");
      item = differentiate(graph, flat.dae, item);
    }
  }
  return value;
}

Value Evaluator::delay(std::span<const Value> values, Span span) {
  arrays(span).require_type(values[0], {});
  const Id lag = arrays(span).scalar(values[1], Base::real);
  const Id most = arrays(span).scalar(values.back(), Base::real);
  if (!graph[most].is_parameter_only())
    refuse(span, "a delay that varies needs a parameter for its largest value",
           "write delay(x, lag, largest)");
  require_during_run(both(graph, graph.make(Op::less_equal, Graph::zero, lag),
                          graph.make(Op::less_equal, lag, most)),
                     span, [] { return "a delay must lie between 0 and its largest value"; });
  return arrays(span).each({}, values.first(1), [&](std::span<const Expr> v) {
    return graph[v[0].id].is_parameter_only() || lag == Graph::zero
               ? v[0].id
               : flat.delayed(v[0].id, lag, span);
  });
}

std::optional<Value> Evaluator::signal_call(std::string_view name, const Expression& call,
                                            const Scope& scope) {
  const Span span = call.span;
  const std::span<const Expression> given = std::span(call.operands).subspan(1);
  const auto is = [&](std::string_view own, std::size_t least, std::size_t most,
                      bool needs_model = true) {
    if (name != own) return false;
    require_arguments(name, given.size(), least, most, span);
    if (needs_model && scope.part->instance->kind == "function")
      refuse(span, quote(name) + " cannot stand in a function");
    return true;
  };
  if (is("noEvent", 1, 1, false) || is("smooth", 2, 2, false) || is("pure", 1, 1, false))
    return evaluate(given.back(), scope);
  if (is("homotopy", 2, 2, false)) return evaluate(required_argument(call, 1, "actual"), scope);
  if (is("der", 1, 1)) return derivative(given[0], scope);
  if (is("pre", 1, 1) || is("edge", 1, 1) || is("change", 1, 1))
    return earlier(name, given[0], scope);
  if (is("initial", 0, 0)) return Value::of(Base::boolean, flat.initial());
  if (is("terminal", 0, 0)) return Value::of(Base::boolean, flat.terminal());
  if (is("getInstanceName", 0, 0, false)) {
    const std::string& path = scope.part->instance->prefix;
    return text(std::string(classes.model->syntax().name) +
                (path.empty() ? "" : "." + path.substr(0, path.size() - 1)));
  }
  if (is("sample", 1, 2)) {
    if (given.size() == 1) refuse(span, "clocks are not supported", "write sample(start, period)");
    const Id start = scalar(given[0], scope, Base::real);
    const Id period = scalar(given[1], scope, Base::real);
    if (!graph[start].is_parameter_only() || !graph[period].is_parameter_only())
      refuse(span, "'sample' may use numbers and parameters only");
    return Value::of(Base::boolean, flat.sample(start, period, span));
  }
  if (is("delay", 2, 3)) {
    std::vector<Value> values;
    for (const Expression& argument : given) values.push_back(evaluate(argument, scope));
    return delay(values, span);
  }
  if (!is("inStream", 1, 1) && !is("actualStream", 1, 1) && !is("cardinality", 1, 1))
    return std::nullopt;
  if (!connections.cardinality)
    refuse(span, quote(name) + " cannot decide a size, a parameter or a connection");
  if (name == "cardinality") {
    const auto named = places(given[0], scope);
    if (named && (named->second.size() != 1 ||
                  classes.type_of(*named->second[0].member).kind != "connector"))
      refuse(span, "'cardinality' takes one connector");
    return Value::of(
        Base::integer,
        graph.constant(named ? static_cast<double>(connections.cardinality(named->second[0])) : 0));
  }
  Value value = variables(given[0], scope);
  arrays(span).require_type(value, {});
  for (Id& item : value.items) item = connections.stream_value(item, name == "actualStream", span);
  return value;
}

bool acts_at_start(const Expression& condition) {
  return condition.called_name() == "initial" ||
         (condition.kind == Expression::Kind::array &&
          std::ranges::any_of(condition.operands, acts_at_start));
}

std::vector<Id> Evaluator::activations(const Statement& when, const Scope& scope) {
  if (context.is_in_when || context.is_initial)
    refuse(when.span, "'when' cannot stand in another, or in an initial section");
  std::vector<Id> active;
  Id is_open = Graph::one;
  for (const Expression& written : when.expressions) {
    const Value conditions = evaluate(written, scope);
    arrays(written.span).require_type(conditions, {Base::boolean});
    if (!conditions.is_scalar()) arrays(written.span).require_rank(conditions, 1);
    Id rises = Graph::zero;
    for (const Id condition : conditions.items)
      rises = either(graph, rises, flat.rising(condition, written.span));
    const Id own = graph.make(Op::select, flat.initial(),
                              acts_at_start(written) ? Graph::one : Graph::zero, rises);
    active.push_back(both(graph, is_open, own));
    is_open = both(graph, is_open, negated(graph, own));
  }
  return active;
}

void Evaluator::require_during_run(Id holds, Span span, const std::function<std::string()>& message,
                                   bool ends_run) {
  Id fails = both(graph, context.guard, negated(graph, holds));
  const std::tuple key(fails, ends_run, context.is_initial);
  if (fails == Graph::zero || context.is_message || !asserted_.insert(key).second) return;
  Event::Report report{.ends_run = ends_run};
  const std::string words = message();
  bool is_value = false;
  for (const auto piece : std::views::split(words, '\x01')) {
    std::string part(piece.begin(), piece.end());
    std::ranges::replace(part, '\n', ' ');
    const auto place = std::exchange(is_value, !is_value) ? parse_number(part) : std::nullopt;
    if (place && *place >= 0 && *place < static_cast<double>(message_values_.size())) {
      report.values.push_back(message_values_[static_cast<std::size_t>(*place)]);
    } else if (report.pieces.size() == report.values.size()) {
      report.pieces.push_back(printable(part));
    }
  }
  report.pieces.resize(report.values.size() + 1);
  if (ends_run && knowledge.is_known(fails)) {
    std::string hint = report.pieces[0];
    for (std::size_t k = 0; k < report.values.size(); ++k) hint += "..." + report.pieces[k + 1];
    if (fails == Graph::one) {
      asserted_.erase(key);
      refuse(span, "this assertion fails", trim(hint));
    }
    return flat.model.requirements.push_back(
        {negated(graph, fails), span, "this assertion fails", std::string(trim(hint))});
  }
  if (context.is_initial) fails = both(graph, flat.initial(), fails);
  flat.events.push_back({.trigger = Event::When{Graph::zero},
                         .span = span,
                         .phase = context.is_in_when || context.is_initial ? Event::Phase::acting
                                                                           : Event::Phase::settled,
                         .guard = fails,
                         .report = std::move(report)});
}

void Evaluator::assertion(const Expression& call, const Scope& scope) {
  require_arguments("assert", call.operands.size() - 1, 2, 3, call.span);
  const Expression& condition = required_argument(call, 1, "condition");
  const Expression& message = required_argument(call, 2, "message");
  const Id holds = scalar(condition, scope, Base::boolean);
  bool ends_run = true;
  if (const Expression* written = argument_for(call, 3, "level")) {
    const Value level = evaluate(*written, scope);
    arrays(written->span).require_shape(level, {});
    arrays(written->span)
        .require_type(level, type_for(classes.as_class(
                                 classes.require("AssertionLevel", classes.top(), call.span))));
    ends_run = pinned(level.items[0], written->span, "the level of an assertion") != 1;
  }
  const auto words = [&] {
    const Within inside(*this, context);
    context.is_message = true;
    Value value;
    try {
      value = evaluate(message, scope);
      if (value.type.is(Base::string)) return text_of(value, message.span);
    } catch (const InputError&) {
      return std::string(message.span.text());  // It needs what only a failed run would know.
    }
    refuse(message.span, "expected a String, but found " + in_words(value.type));
  };
  if (message.kind == Expression::Kind::number || message.kind == Expression::Kind::boolean)
    words();
  require_during_run(holds, condition.span, words, ends_run);
}

void Evaluator::perform(const Expression& call, const Scope& scope) {
  const std::string_view name = call.called_name();
  if (name == "assert") return assertion(call, scope);
  if (name == "reinit") refuse(call.span, "'reinit' can stand only in a when-equation");
  if (name != "terminate") return void(results(call, scope));
  require_arguments(name, call.operands.size() - 1, 1, 1, call.span);
  if (context.is_in_function) refuse(call.span, "'terminate' cannot stand in a function");
  flat.events.push_back({.trigger = Event::When{Graph::zero},
                         .stops = true,
                         .span = call.span,
                         .phase = context.is_in_when ? Event::Phase::acting : Event::Phase::settled,
                         .guard = context.guard});
}

}  // namespace odesmith::modelica
