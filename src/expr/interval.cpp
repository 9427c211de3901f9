#include "expr/interval.hpp"

#include <bit>
#include <limits>
#include <numbers>
#include <utility>

#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double pi = std::numbers::pi;
constexpr Interval everything{-infinity, infinity};

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval clipped(Interval a, double low, double high) {
  return {std::clamp(a.low, low, high), std::clamp(a.high, low, high)};
}

Interval monotone(Op op, Interval a) {
  return Interval::between(apply(op, a.low, 0, 0), apply(op, a.high, 0, 0));
}

Interval absolute(Interval a) {
  return a.contains(0) ? Interval{0, a.magnitude()}
                       : Interval::between(std::abs(a.low), std::abs(a.high));
}

// Zero times infinity is zero here.
Interval unbounded_product(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  return hull(Interval::between(times(a.low, b.low), times(a.low, b.high)),
              Interval::between(times(a.high, b.low), times(a.high, b.high)));
}

[[gnu::always_inline]] inline Interval product(Interval a, Interval b) {
  const double p = a.low * b.low, q = a.low * b.high, r = a.high * b.low, s = a.high * b.high;
  if (std::isunordered(p, q) || std::isunordered(r, s)) [[unlikely]]
    return unbounded_product(a, b);
  return {std::min(std::min(p, q), std::min(r, s)), std::max(std::max(p, q), std::max(r, s))};
}

Interval inverse(Interval a) {
  if (a.low < 0 && a.high >= 0) return everything;
  return {1 / a.high, 1 / (a.low + 0.0)};
}

bool reaches_phase(Interval a, double phase, double period) {
  return phase + period * std::ceil((a.low - phase) / period) <= a.high;
}

Interval wave(Op op, Interval a, double crest) {
  if (!(a.width() < 2 * pi)) return {-1, 1};
  const Interval ends = monotone(op, a);
  return {reaches_phase(a, crest + pi, 2 * pi) ? -1 : ends.low,
          reaches_phase(a, crest, 2 * pi) ? 1 : ends.high};
}

// The function must be monotone in each argument while the other is held.
Interval corners(Op op, Interval a, Interval b) {
  return hull(Interval::between(apply(op, a.low, b.low, 0), apply(op, a.low, b.high, 0)),
              Interval::between(apply(op, a.high, b.low, 0), apply(op, a.high, b.high, 0)));
}

Interval power(Interval base, Interval exponent) {
  const bool whole = exponent.width() == 0 && exponent.low == std::floor(exponent.low);
  if (!whole) return corners(Op::pow, clipped(base, 0, infinity), exponent);
  if (std::fmod(exponent.low, 2) == 0) return corners(Op::pow, absolute(base), exponent);
  return exponent.low < 0 && base.contains(0) ? everything : corners(Op::pow, base, exponent);
}

bool holds_pole_of_gamma(Interval a) { return std::ceil(a.low) <= std::min(a.high, 0.0); }

// Between two poles lgamma is convex, and so is polygamma of an odd order. Such a function lies
// below its ends, and above its tangents at both.
Interval convex(Interval a, double left, double right, double left_slope, double right_slope) {
  const Interval ends = Interval::between(left, right);
  if (left_slope >= 0 || right_slope <= 0) return ends;
  return {std::max(left + left_slope * a.width(), right - right_slope * a.width()), ends.high};
}

// The order -1 stands for lgamma.
Interval polygamma_bound(Interval a, double order) {
  if (holds_pole_of_gamma(a)) return everything;
  const auto at = [](double x, double n) {
    return apply(n < 0 ? Op::lgamma : Op::polygamma, x, n, 0);
  };
  if (std::fmod(order, 2) == 0) return Interval::between(at(a.low, order), at(a.high, order));
  return convex(a, at(a.low, order), at(a.high, order), at(a.low, order + 1),
                at(a.high, order + 1));
}

Interval gamma_bound(Interval a) {
  if (holds_pole_of_gamma(a)) return everything;
  const Interval ends = monotone(Op::gamma, a);
  const double least = std::copysign(std::exp(polygamma_bound(a, -1).low), ends.low);
  return hull(ends, {least, least});
}

Interval truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

Interval function_bound(const Node& node, Interval a, Interval b) {
  switch (node.op) {
    case Op::cosh: return monotone(node.op, absolute(a));
    case Op::sqrt:
    case Op::log:
    case Op::log2:
    case Op::log10: return monotone(node.op, clipped(a, 0, infinity));
    case Op::log1p: return monotone(node.op, clipped(a, -1, infinity));
    case Op::acosh: return monotone(node.op, clipped(a, 1, infinity));
    case Op::gamma: return gamma_bound(a);
    case Op::lgamma: return polygamma_bound(a, -1);
    case Op::polygamma: return polygamma_bound(a, b.low);
    case Op::hypot: return corners(node.op, absolute(a), absolute(b));
    case Op::atanh:
    case Op::asin:
    case Op::acos: return monotone(node.op, clipped(a, -1, 1));
    case Op::sin: return wave(node.op, a, pi / 2);
    case Op::cos: return wave(node.op, a, 0);
    case Op::tan: return reaches_phase(a, pi / 2, pi) ? everything : monotone(node.op, a);
    case Op::min:
    case Op::max: return corners(node.op, a, b);
    case Op::less: return truth(a.high < b.low, a.low >= b.high);
    case Op::less_equal: return truth(a.high <= b.low, a.low > b.high);
    case Op::equal: return truth(hull(a, b).width() == 0, a.high < b.low || a.low > b.high);
    case Op::pow: return power(a, b);
    case Op::atan2: return b.low <= 0 && a.contains(0) ? Interval{-pi, pi} : corners(node.op, a, b);
    default: return monotone(node.op, a);
  }
}

// Arithmetic is nearly all of the work, so it takes no call.
[[gnu::always_inline]] inline Interval bound(const Node& node, const Interval* values) {
  const Interval& a = values[node.args[0]];
  const Interval& b = values[node.args[1]];
  if (node.op == Op::mul)
    return node.args[0] == node.args[1] ? product(absolute(a), absolute(a)) : product(a, b);
  if (node.op == Op::add) return {a.low + b.low, a.high + b.high};
  if (node.op == Op::sub) return {a.low - b.high, a.high - b.low};
  if (node.op == Op::neg) return {-a.high, -a.low};
  if (node.op == Op::div) return product(a, inverse(b));
  if (node.op == Op::abs) return absolute(a);
  if (node.op != Op::select) return function_bound(node, a, b);
  if (!a.contains(0)) return b;
  return a.width() == 0 ? values[node.args[2]] : hull(b, values[node.args[2]]);
}

constexpr std::uint8_t all_arguments = 0b111;

}  // namespace

IntervalFunction::IntervalFunction(const Graph& graph, std::span<const Id> roots)
    : results_(roots.size()) {
  const Subgraph nodes(graph, roots);
  nodes_ = nodes.renumbered(graph);
  for (const Id root : roots) roots_.push_back(nodes.position(root));
  values_.resize(nodes_.size());
  arguments_read_.assign(nodes_.size(), all_arguments);
  for (Id i = 0; i < nodes_.size(); ++i) {
    const Node& node = nodes_[i];
    const auto is_fixed = [&](Id one) { return nodes_[one].is_parameter_only(); };
    if (node.op == Op::constant) {
      values_[i] = {node.value(), node.value()};
    } else if (node.op == Op::symbol) {
      (is_fixed(i) ? parameters_ : variables_).push_back(i);
    } else if (is_fixed(i)) {
      fixed_.push_back(i);
    } else if (node.op == Op::select
                   ? is_fixed(node.args[0])
                   : node.op == Op::mul && std::ranges::any_of(node.operands(), is_fixed)) {
      gates_.push_back(i);
    }
  }
}

void IntervalFunction::evaluate(std::span<const Id> positions) {
  Interval* const values = values_.data();
  for (const Id i : positions) {
    const auto [low, high] = bound(nodes_[i], values);
    const bool is_known = low <= high;
    values[i].low = is_known ? low : -infinity;
    values[i].high = is_known ? high : infinity;
  }
}

// A bit for each argument of a gate that its value depends on.
std::uint8_t IntervalFunction::arguments_read_by(const Node& gate) const {
  const auto is_zero = [&](Id one) {
    return nodes_[one].is_parameter_only() && values_[one].low == 0 && values_[one].high == 0;
  };
  if (gate.op == Op::mul) return is_zero(gate.args[0]) || is_zero(gate.args[1]) ? 0 : all_arguments;
  if (is_zero(gate.args[0])) return 0b100;
  return values_[gate.args[0]].contains(0) ? all_arguments : 0b010;
}

void IntervalFunction::find_live_nodes() {
  std::vector<bool> is_read(nodes_.size());
  for (const std::size_t root : roots_) is_read[root] = true;
  live_.clear();
  for (auto i = static_cast<Id>(nodes_.size()); i-- > 0;) {
    const Node& node = nodes_[i];
    if (!is_read[i] || node.is_parameter_only() || node.op == Op::symbol) continue;
    live_.push_back(i);
    for (unsigned k = 0; k < arity(node.op); ++k) {
      if ((arguments_read_[i] >> k & 1U) != 0) is_read[node.args[k]] = true;
    }
  }
  std::ranges::reverse(live_);
}

void IntervalFunction::follow(const double* parameters) {
  const bool is_first = std::exchange(is_first_call_, false);
  bool has_changed = is_first;
  for (const Id i : parameters_) {
    const double value = parameters[nodes_[i].slot().index];
    has_changed |=
        std::bit_cast<std::uint64_t>(value) != std::bit_cast<std::uint64_t>(values_[i].low);
    values_[i] = {value, value};
  }
  if (!has_changed) return;
  evaluate(fixed_);
  bool has_turned = is_first;
  for (const Id i : gates_) {
    const std::uint8_t read = arguments_read_by(nodes_[i]);
    has_turned |= std::exchange(arguments_read_[i], read) != read;
  }
  if (has_turned) find_live_nodes();
}

std::span<const Interval> IntervalFunction::operator()(const double* parameters,
                                                       std::span<const Interval> states,
                                                       Interval time) {
  follow(parameters);
  for (const Id i : variables_) {
    const auto [argument, index] = nodes_[i].slot();
    values_[i] = argument == Argument::time ? time : states[index];
  }
  evaluate(live_);
  for (std::size_t i = 0; i < roots_.size(); ++i) results_[i] = values_[roots_[i]];
  return results_;
}

}  // namespace odesmith
