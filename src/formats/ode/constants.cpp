#include "formats/ode/constants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "base/elements.hpp"
#include "base/text.hpp"
#include "formats/builtins.hpp"
#include "formats/ode/left_side.hpp"
#include "model/unit.hpp"

namespace odesmith::ode {
namespace {

using Obstacle = Constants::Value::Obstacle;

constexpr std::size_t max_steps = 50'000'000;
constexpr int max_evaluation_depth = 600;
constexpr double largest_index = 1e9;
constexpr long max_range = 1'000'000;

Constants::Value blocked(Obstacle obstacle, const Item& item) {
  return {.obstacle = obstacle, .culprit = &item};
}

// Units are converted only later, so those that would need it must not meet here.
Constants::Value in_unit(Constants::Value value, std::string_view unit, const Item& item) {
  if (!value.is_known() || unit.empty()) return value;
  if (unit == "1") return value;
  const auto parsed = Unit::parse(unit);
  if ((!value.unit.empty() && value.unit != unit) || (parsed && parsed->is_dimensionless()))
    return blocked(Obstacle::units, item);
  value.unit = unit;
  return value;
}

Fault fault_of(const Constants::Value& value, std::string_view what) {
  const Item& item = *value.culprit;
  const std::string name = quote(item.span.text());
  if (value.obstacle == Obstacle::undefined) {
    return {item.span, name + " is not defined",
            item.nested != nullptr || item.kind == Item::Kind::call
                ? ""
                : fmt::format("give it a value, or end the statement with: for {} in 1..10",
                              item.text)};
  }
  const std::string start = fmt::format("{} must be known when the model is read, but ", what);
  if (value.obstacle == Obstacle::units)
    return {item.span, start + "this needs units converted", "give its lengths in one unit"};
  if (value.obstacle == Obstacle::nested)
    return {item.span, start + name + " follows from itself, or from too long a chain", ""};
  return {item.span, start + name + " can change",
          "use indices, numbers, and parameters that no event sets; for a function of an index, "
          "write an array: f[i] = ... for i in 1..n"};
}

}  // namespace

const Binding* find_binding(const Bindings& bindings, const Item& item) {
  if (item.kind != Item::Kind::name || item.nested != nullptr || item.primes > 0) return nullptr;
  for (std::size_t k = bindings.size(); k-- > 0;) {
    if (bindings[k].name == item.text) return &bindings[k];
  }
  return nullptr;
}

std::string for_indices(const Bindings& bindings) {
  std::vector<std::string> values;
  for (const auto& [name, value] : bindings) {
    if (value) values.push_back(fmt::format("{} = {}", name, *value));
  }
  return values.empty() ? "" : ", for " + in_words(values);
}

void for_entries(const Expression& expression, std::vector<long>& indices,
                 const std::function<void(const Expression&)>& visit) {
  const Item& head = expression.items.back();
  if (head.kind != Item::Kind::list) return visit(expression);
  indices.push_back(0);
  for (const Expression& entry : head.nested->parts) {
    ++indices.back();
    for_entries(entry, indices, visit);
  }
  indices.pop_back();
}

Constants::Constants(const Syntax& syntax, const std::map<std::string, double>& given)
    : given_(given) {
  for (const Equation& equation : syntax.equations) {
    const LeftSide side = classify(equation.left);
    if (side.shape < LeftSide::Shape::zero) defined_.insert(side.name);
    if (side.shape == LeftSide::Shape::rate || side.shape == LeftSide::Shape::at_time)
      states_.insert(side.name);
    if (side.shape == LeftSide::Shape::name) undeclared_[side.name].push_back(&equation);
    if (side.shape == LeftSide::Shape::function) functions_[side.name] = &equation;
  }
  for (const InputStatement& input : syntax.inputs) varying_.insert(input.name.text);
  for (const EventStatement& event : syntax.events) {
    for (const Equation& assignment : event.assignments)
      varying_.insert(assignment.left.items.back().text);
  }
  if (!defined_.contains("t")) varying_.insert("t");
}

std::optional<double> Constants::given(const std::string& name) const {
  auto place = given_.find(name);
  if (place == given_.end()) place = given_.find(name.substr(0, name.find('[')));
  return place == given_.end() ? std::nullopt : std::optional(place->second);
}

void Constants::spend(std::size_t steps, Span span) {
  steps_ += steps;
  if (steps_ > max_steps) refuse(span, "working out the indices takes more than 50 million steps");
}

// An array's elements are listed only once one of them is asked for.
void Constants::declare(std::string_view name) {
  const auto found = undeclared_.extract(name);
  if (found.empty()) return;
  for (const Equation* equation : found.mapped()) {
    Bindings bindings;
    for_each(equation->ranges, bindings, [&] {
      std::vector<long> indices = indices_of(equation->left.items.back(), bindings);
      for_entries(equation->right, indices, [&](const Expression& entry) {
        constants_.try_emplace(element_text(name, indices),
                               Constant{&entry, bindings, equation->annotations.unit});
      });
      if (constants_.size() > 2 * max_range) spend(max_steps, equation->left.span);
    });
  }
}

Constants::Value Constants::value_of(const Item& item, const std::string& name,
                                     Constant& constant) {
  if (constant.value) return *constant.value;
  constant.value = blocked(Obstacle::nested, item);
  Value value = evaluate(constant.formula->items, constant.bindings, constant.reads);
  if (const auto number = given(name); number && value.is_known()) {
    value.number = *number;
    constant.reads.clear();
  }
  constant.value = in_unit(value, constant.unit, item);
  return *constant.value;
}

Constants::Value Constants::value_of(const Item& item, Bindings& bindings, Reads& reads) {
  if (const Binding* binding = find_binding(bindings, item))
    return binding->value ? Value{*binding->value} : blocked(Obstacle::varies, item);
  if (item.primes > 0 || varying_.contains(item.text)) return blocked(Obstacle::varies, item);
  std::vector<long> indices;
  for (const Expression& index : item.indices()) {
    const Value value = evaluate(index.items, bindings, reads);
    if (!value.is_known()) return value;
    if (value.number != std::floor(value.number) || std::abs(value.number) > largest_index)
      return blocked(Obstacle::undefined, item);
    indices.push_back(static_cast<long>(value.number));
  }
  declare(item.text);
  const auto place = constants_.find(element_text(item.text, indices));
  if (place != constants_.end()) {
    auto& [name, constant] = *place;
    if (!constant.is_fixed) reads.push_back(&constant);
    return value_of(item, name, constant);
  }
  if ((indices.empty() ? defined_ : states_).contains(item.text))
    return blocked(Obstacle::varies, item);
  if (item.text == "pi" || item.text == "π") return {std::numbers::pi};
  return blocked(Obstacle::undefined, item);
}

Constants::Value Constants::reduction(const Item& item, Bindings& bindings, Reads& reads) {
  const std::string_view name = reduction_operator(item.text);
  std::optional<Value> total;
  double count = 0;
  for_each(item.nested->ranges, bindings, [&] {
    if (total && !total->is_known()) return;
    const Value term = evaluate(item.nested->parts[0].items, bindings, reads);
    total = total ? operation(item, name, std::array{*total, term}) : term;
    ++count;
  });
  if (!total) return {item.text == "sum" ? 0 : item.text == "product" ? 1 : std::nan("")};
  if (item.text == "mean") total->number /= count;
  return *total;
}

Constants::Value Constants::operation(const Item& item, std::string_view name,
                                      std::span<const Value> arguments) {
  if (arguments[0].is_known()) {
    const bool holds = arguments[0].number != 0;
    if (name == "if") return arguments[holds ? 1 : 2];
    if (name == (holds ? "or" : "and")) return {holds ? 1.0 : 0.0};
  }
  Value result;
  for (const Value& argument : arguments) {
    if (!argument.is_known()) return argument;
    result = in_unit(result, argument.unit, item);
  }
  const Builtin* builtin = find_builtin(name);
  if (builtin == nullptr || !builtin->takes(arguments.size()))
    return blocked(Obstacle::undefined, item);
  if (builtin->op && arguments.size() <= 2) {
    result.number = apply(*builtin->op, arguments[0].number, arguments.back().number, 0);
    return result;
  }
  std::vector<Expr> values;
  for (const Value& argument : arguments)
    values.emplace_back(graph_, graph_.constant(argument.number));
  result.number = graph_[(*builtin)(values).id].value();
  return result;
}

Constants::Value Constants::call(const Item& item, std::span<const Value> arguments, Reads& reads) {
  const auto function = functions_.find(item.text);
  if (item.primes > 0 || item.nested != nullptr) return blocked(Obstacle::varies, item);
  if (function == functions_.end()) {
    return defined_.contains(item.text) || varying_.contains(item.text)
               ? blocked(Obstacle::varies, item)
               : operation(item, item.text, arguments);
  }
  const Equation& equation = *function->second;
  if (equation.left.items.size() != arguments.size() + 1) return blocked(Obstacle::undefined, item);
  Bindings bindings;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (!arguments[k].is_known()) return arguments[k];
    if (!arguments[k].unit.empty()) return blocked(Obstacle::units, item);
    bindings.push_back({equation.left.items[k].text, arguments[k].number});
  }
  return in_unit(evaluate(equation.right.items, bindings, reads), equation.annotations.unit, item);
}

Constants::Value Constants::evaluate(std::span<const Item> items, Bindings& bindings,
                                     Reads& reads) {
  spend(items.size(), items.back().span);
  if (depth_ >= max_evaluation_depth) return blocked(Obstacle::nested, items.back());
  ++depth_;
  std::vector<Value> stack;
  stack.reserve(items.size());
  for (const Item& item : items) {
    const auto arguments = std::span<const Value>(stack).last(item.arguments);
    Value result{item.number};
    if (item.kind == Item::Kind::name) result = value_of(item, bindings, reads);
    if (item.kind == Item::Kind::call) result = call(item, arguments, reads);
    if (item.kind == Item::Kind::operation) result = operation(item, item.text, arguments);
    if (item.kind == Item::Kind::reduction) result = reduction(item, bindings, reads);
    stack.resize(stack.size() - item.arguments);
    stack.push_back(result);
  }
  --depth_;
  return stack.back();
}

bool Constants::are_fixed(const Reads& reads) {
  return std::ranges::all_of(reads, &Constant::is_fixed);
}

void Constants::fix(Reads reads) {
  while (!reads.empty()) {
    Constant& constant = *reads.back();
    reads.pop_back();
    // What is not known was read only in a branch that is not taken.
    if (!constant.value || !constant.value->is_known() || std::exchange(constant.is_fixed, true))
      continue;
    reads.insert(reads.end(), constant.reads.begin(), constant.reads.end());
  }
}

std::optional<Fault> Constants::read_whole(const Expression& expression, Bindings& bindings,
                                           std::string_view what, long& result) {
  Reads reads;
  const Value value = evaluate(expression.items, bindings, reads);
  if (!value.is_known()) return fault_of(value, what);
  const bool is_whole = value.number == std::floor(value.number);
  if (!is_whole || std::abs(value.number) > largest_index) {
    return Fault{expression.span,
                 fmt::format("{} must be {}, but this is {}{}", what,
                             is_whole ? "at most a billion in size" : "a whole number",
                             exact_digits(value.number), for_indices(bindings)),
                 is_whole ? "" : "to round, write floor(x + 0.5)"};
  }
  fix(std::move(reads));
  result = static_cast<long>(value.number);
  return std::nullopt;
}

std::optional<Fault> Constants::read_indices(const Item& item, Bindings& bindings,
                                             std::vector<long>& indices) {
  for (const Expression& index : item.indices()) {
    if (auto fault = read_whole(index, bindings, "an index", indices.emplace_back())) return fault;
  }
  return std::nullopt;
}

std::vector<long> Constants::indices_of(const Item& item, Bindings& bindings) {
  std::vector<long> indices;
  if (const auto fault = read_indices(item, bindings, indices))
    refuse(fault->span, fault->message, fault->hint);
  return indices;
}

std::pair<long, long> Constants::ends_of(const Range& range, Bindings& bindings) {
  long first = 0;
  long last = 0;
  auto fault = read_whole(range.first, bindings, "the start of a range", first);
  if (!fault) fault = read_whole(range.last, bindings, "the end of a range", last);
  if (fault) refuse(fault->span, fault->message, fault->hint);
  const Span span = range.first.span.through(range.last.span);
  if (last - first >= max_range) {
    refuse(span,
           fmt::format("this range has {} values, and the limit is a million", last - first + 1));
  }
  // A range such as i + 1..n may well be empty, but n..1 is meant to count down.
  const auto is_index = [&](const Item& item) { return find_binding(bindings, item) != nullptr; };
  if (last < first - 1 && range.last.items.back().kind == Item::Kind::number &&
      std::ranges::none_of(range.first.items, is_index)) {
    refuse(span, "a range counts upwards",
           fmt::format("write {}..{}", range.last.span.text(), range.first.span.text()));
  }
  return {first, last};
}

void Constants::for_each(std::span<const Range> ranges, Bindings& bindings,
                         const std::function<void()>& visit) {
  if (ranges.empty()) return visit();
  const auto [first, last] = ends_of(ranges[0], bindings);
  spend(static_cast<std::size_t>(std::max(last - first + 1, 0L)), ranges[0].index.span);
  bindings.push_back({ranges[0].index.text, 0});
  for (long index = first; index <= last; ++index) {
    bindings.back().value = static_cast<double>(index);
    for_each(ranges.subspan(1), bindings, visit);
  }
  bindings.pop_back();
}

std::size_t Constants::count(std::span<const Range> ranges, Bindings& bindings) {
  std::size_t total = 0;
  for_each(ranges.first(ranges.size() - 1), bindings, [&] {
    const auto [first, last] = ends_of(ranges.back(), bindings);
    total += static_cast<std::size_t>(std::max(last - first + 1, 0L));
    if (total > max_steps) spend(total, ranges.back().index.span);
  });
  return total;
}

std::map<std::string, double> Constants::fixed() const {
  std::map<std::string, double> values;
  for (const auto& [name, constant] : constants_) {
    if (constant.is_fixed && constant.value) values[name] = constant.value->number;
  }
  return values;
}

}  // namespace odesmith::ode
