#include "lower/rounding.hpp"

#include <algorithm>
#include <limits>

#include "expr/derivative.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr double noise_per_term_size = 4 * std::numeric_limits<double>::epsilon();
// In Modelica a longer event function that divides by a variable or chooses a pivot is the solution
// of a loop. The bound on its rounding is far too wide, and would make ideal diodes chatter.
constexpr std::size_t longest_written_formula = 200;

// Terms can cancel only if a variable is read twice.
struct Readings {
  std::uint64_t variables = 0;  // A bit for each. Two that share one cost only time.
  bool has_repeats = false, has_kinks = false, may_solve = false;
  std::size_t length = 1;
};

Readings readings_of(Id /*id*/, const Node& node, const std::array<Readings, 3>& arguments) {
  Readings result;
  if (node.is_parameter_only()) return result;
  if (node.op == Op::symbol) {
    const std::size_t bit = node.reads(Argument::time) ? 63 : node.slot().index % 63;
    return {.variables = std::uint64_t{1} << bit};
  }
  result.has_kinks = node.op == Op::abs || node.op == Op::min || node.op == Op::max;
  result.may_solve = node.op == Op::select || (node.op == Op::div && arguments[1].variables != 0);
  const bool is_square = node.op == Op::mul && node.args[0] == node.args[1];
  for (const Readings& one : std::span(arguments).first(is_square ? 1 : arity(node.op))) {
    result.has_repeats |= one.has_repeats || (result.variables & one.variables) != 0;
    result.has_kinks |= one.has_kinks;
    result.may_solve |= one.may_solve;
    result.variables |= one.variables;
    result.length = std::min(result.length + one.length, longest_written_formula + 1);
  }
  return result;
}

}  // namespace

std::vector<Id> term_sizes(Graph& graph, std::span<const Id> roots) {
  return fold<Id>(graph, roots, [&](Id id, const Node& node, const std::array<Id, 3>& size) {
    const auto [a, b, unused] = node.args;
    switch (node.op) {
      case Op::neg:
      case Op::abs: return size[0];
      case Op::add:
      case Op::sub: return graph.make(Op::add, size[0], size[1]);
      case Op::select: return graph.make(Op::select, a, size[1], size[2]);
      case Op::min: return graph.make(Op::select, graph.make(Op::less, a, b), size[0], size[1]);
      case Op::max: return graph.make(Op::select, graph.make(Op::less, b, a), size[0], size[1]);
      default: break;
    }
    // Any other operation passes on the rounding of its arguments, times its slope.
    Id largest = graph.make(Op::abs, id);
    for (unsigned k = 0; k < arity(node.op) && node.op != Op::before; ++k) {
      const bool is_exact = size[k] == graph.make(Op::abs, node.args[k]);
      if (is_exact && (node.op == Op::mul || node.op == Op::div || node.op == Op::sqrt)) continue;
      const Id slope = graph.make(Op::abs, partial(graph, id, k));
      largest = graph.make(Op::max, graph.make(Op::mul, slope, size[k]), largest);
    }
    return largest;
  });
}

EventFunctions::EventFunctions(Graph& graph, const System& system)
    : values(system.zero_crossings.size()), may_be_flat(values.size()) {
  const std::vector<ZeroCrossing>& crossings = system.zero_crossings;
  std::ranges::transform(crossings, values.begin(), &ZeroCrossing::event_function);
  const std::vector<Readings> readings = fold<Readings>(graph, values, readings_of);
  std::vector<std::size_t> places;
  std::vector<Id> noisy;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (crossings[i].is_timed || (system.model->iterates_events() && readings[i].may_solve &&
                                  readings[i].length > longest_written_formula))
      continue;
    may_be_flat[i] = readings[i].has_repeats || readings[i].has_kinks;
    if (!readings[i].has_repeats) continue;
    places.push_back(i);
    noisy.push_back(values[i]);
  }
  const std::vector<Id> sizes = term_sizes(graph, noisy);
  for (std::size_t k = 0; k < noisy.size(); ++k) {
    const Expr g(graph, noisy[k]), size(graph, sizes[k]);
    const Expr boundary = crossings[places[k]].is_floor ? call(Op::floor, 0.5 + g) : g.number(0);
    // A root of zero has an infinite slope, and so gives no bound.
    const Expr noise =
        select(call(Op::less, size, g.number(HUGE_VAL)), noise_per_term_size * size, g.number(0));
    values[places[k]] = select(call(Op::less, call(Op::abs, g - boundary), noise), boundary, g).id;
  }
}

}  // namespace odesmith
