#include "trace.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace odesmith::python {
namespace {

using Kind = Recording::Step::Kind;

constexpr std::size_t first_places = 128, max_decisions = 64, max_nodes = 5'000'000;

struct Operators {
  const Builtin *multiply = find_function("*", 2), *less = find_function("<", 2),
                *less_equal = find_function("<=", 2), *greater = find_function(">", 2),
                *greater_equal = find_function(">=", 2), *equal = find_function("==", 2),
                *unequal = find_function("!=", 2), *both = find_function("and", 2),
                *either = find_function("or", 2), *negation = find_function("not", 1),
                *choice = find_function("if", 3), *floor = find_function("floor", 1),
                *ceil = find_function("ceil", 1), *sign = find_function("sign", 1);

  bool gives_condition(const Builtin* f) const {
    return f == less || f == less_equal || f == greater || f == greater_equal || f == equal ||
           f == unequal || f == both || f == either || f == negation;
  }
};

const Operators& operators() {
  static const Operators all;
  return all;
}

}  // namespace

void Trace::begin(std::size_t states, std::size_t max_bulk, bool samples_time) {
  states_ = states;
  max_bulk_ = max_bulk;
  samples_time_ = samples_time;
  nodes_.clear();
  tables_.clear();
  places_.assign(first_places, 0);
}

void Trace::require_room(std::size_t steps) const {
  if (steps > max_bulk_)
    throw TooLarge("its arrays are so large that NumPy's own loops are faster");
}

Trace::Value& Trace::place_of(const Recording::Step& step) {
  const auto [a, b, c] = step.arguments;
  std::uint64_t hash = std::bit_cast<std::uint64_t>(step.literal) ^ (std::uint64_t{a} << 32U | b);
  hash = (hash ^ hash >> 31U) * 0x9E3779B97F4A7C15U +
         (reinterpret_cast<std::uintptr_t>(step.function) + c) * 0xC2B2AE3D27D4EB4FU;
  for (hash >>= 32U;; ++hash) {
    Value& place = places_[hash & (places_.size() - 1)];
    if (place == 0 || node(place).step == step) return place;
  }
}

Trace::Value Trace::intern(const Node& made) {
  if (2 * nodes_.size() >= places_.size()) {
    places_.assign(4 * places_.size(), 0);
    for (std::size_t k = 0; k < nodes_.size(); ++k)
      place_of(nodes_[k].step) = static_cast<Value>(states_ + 1 + k);
  }
  Value& place = place_of(made.step);
  if (place == 0) {
    if (nodes_.size() == max_nodes) throw TooLarge("it takes more than 5 million operations");
    nodes_.push_back(made);
    place = static_cast<Value>(states_ + nodes_.size());
  }
  return place;
}

// Zeros, ones and small exponents decide the structure, so they stay literal. So does what is not
// finite.
Trace::Value Trace::number(double value, bool is_exponent) {
  const bool is_literal = value == 0 || std::abs(value) == 1 || !std::isfinite(value) ||
                          (is_exponent && 2 * value == std::round(2 * value));
  return intern({{.kind = is_literal ? Kind::literal : Kind::parameter, .literal = value + 0.0}});
}

std::optional<double> Trace::number_of(Value value) const {
  if (!is_step(value)) return std::nullopt;
  const Recording::Step& step = node(value).step;
  const bool is_number = step.kind == Kind::literal || step.kind == Kind::parameter;
  return is_number ? std::optional(step.literal) : std::nullopt;
}

Trace::Value Trace::call(const Builtin* function, Value a, Value b, Value c) {
  const Operators& ops = operators();
  if (function == ops.choice && b == c) return b;
  const bool joins_conditions = (function == ops.multiply && is_condition(a) && is_condition(b)) ||
                                (function == ops.choice && is_condition(b) && is_condition(c));
  const bool condition = joins_conditions || ops.gives_condition(function);
  const bool steps = function == ops.floor || function == ops.ceil || function == ops.sign;
  return intern({{.arguments = {a, b, c}, .function = function},
                 condition,
                 condition || steps || is_stepped(a) || is_stepped(b) || is_stepped(c)});
}

Trace::Value Trace::choose(Value x, const Recording::Table& table, std::size_t first,
                           std::size_t last) {
  if (first == last) return number(table.values[first]);
  const std::size_t middle = (first + last) / 2;
  const Value below = call(operators().less, x, number(table.breaks[middle]));
  const Value lower = choose(x, table, first, middle);
  return call(operators().choice, below, lower, choose(x, table, middle + 1, last));
}

Trace::Value Trace::look_up(Value x, Recording::Table table) {
  if (std::ranges::adjacent_find(table.values, std::not_equal_to()) == table.values.end())
    return number(table.values.at(0));
  if (x != 0 || !samples_time_) {
    require_room(4 * table.breaks.size());
    return choose(x, table, 0, table.breaks.size());
  }
  const auto same = std::ranges::find_if(tables_, [&](const Recording::Table& known) {
    return known.values == table.values && known.breaks == table.breaks;
  });
  const auto place = static_cast<std::size_t>(same - tables_.begin());
  if (place == tables_.size()) tables_.push_back(std::move(table));
  return intern({{.kind = Kind::table, .literal = static_cast<double>(place)}, false, true});
}

void Trace::follow(std::vector<bool> plan) {
  plan_ = std::move(plan);
  decisions_.clear();
}

// `a < b`, `b > a`, `a >= b` and `b <= a` are one question.
bool Trace::decide(Value condition) {
  const Operators& ops = operators();
  if (!is_condition(condition)) condition = call(ops.unequal, condition, number(0));
  const Recording::Step step = node(condition).step;
  const auto [a, b, unused] = step.arguments;
  const Builtin* asked = step.function;
  const bool is_opposite =
      asked == ops.less_equal || asked == ops.greater_equal || asked == ops.unequal;
  if (asked == ops.greater || asked == ops.less_equal) condition = call(ops.less, b, a);
  if (asked == ops.greater_equal) condition = call(ops.less, a, b);
  if (asked == ops.unequal) condition = call(ops.equal, a, b);
  const auto known = std::ranges::find(decisions_, condition, &Decision::condition);
  if (known != decisions_.end()) return known->outcome != is_opposite;
  if (decisions_.size() == max_decisions) throw TooLarge("it has too many branches");
  const bool outcome = decisions_.size() >= plan_.size() || plan_[decisions_.size()];
  decisions_.push_back({condition, outcome});
  return outcome != is_opposite;
}

std::pair<Recording, Recording::Numbers> Trace::finish(Recording roots) const {
  const auto for_each_root = [&](const auto& visit) {
    for (Value& result : roots.results) visit(result);
    for (Recording::Event& event : roots.events) visit(event.function);
    if (roots.forbidden) visit(*roots.forbidden);
  };
  // First a mark on each value that is needed, and then its new number.
  std::vector<Value> numbers_of(states_ + 1 + nodes_.size());
  for_each_root([&](Value root) { numbers_of[root] = 1; });
  for (std::size_t k = nodes_.size(); k-- > 0;) {
    if (numbers_of[states_ + 1 + k] == 0) continue;
    for (const Value argument : nodes_[k].step.arguments) numbers_of[argument] = 1;
  }
  for (Value leaf = 0; leaf <= states_; ++leaf) numbers_of[leaf] = leaf;

  Recording::Numbers numbers;
  roots.states = states_;
  roots.steps.reserve(nodes_.size());
  for (std::size_t k = 0; k < nodes_.size(); ++k) {
    if (numbers_of[states_ + 1 + k] == 0) continue;
    Recording::Step& step = roots.steps.emplace_back(nodes_[k].step);
    numbers_of[states_ + 1 + k] = static_cast<Value>(states_ + roots.steps.size());
    for (Value& argument : step.arguments) argument = numbers_of[argument];
    if (step.kind == Kind::parameter) numbers.parameters.push_back(step.literal);
    if (step.kind == Kind::table)
      numbers.tables.push_back(tables_[static_cast<std::size_t>(step.literal)]);
    if (step.kind != Kind::literal) step.literal = 0;
  }
  for_each_root([&](Value& root) { root = numbers_of[root]; });
  return {std::move(roots), std::move(numbers)};
}

}  // namespace odesmith::python
