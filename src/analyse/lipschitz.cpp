#include "analyse/lipschitz.hpp"

#include <algorithm>
#include <numbers>

#include "expr/derivative.hpp"
#include "lower/rounding.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_rows = 5000, max_event_functions = 200;
constexpr double near_zero = 1e-6;  // Solutions are right to this share of a largest size.
constexpr int projection_steps = 8;
// Difference quotients are taken over these shares of a state's size. Those of y^0.9 at 0 grow
// by 4.
constexpr double wide = 1e-5, narrow = 1e-11, telling_growth = 3;
constexpr double rounding = 1e-14;  // This is a share of the size of an equation's terms.

// Expressions that are zero wherever an equation can fail to have a bounded derivative.
std::vector<Id> event_functions_of(Graph& graph, std::span<const Id> roots) {
  std::vector<Id> functions;
  for (const Id id : Subgraph(graph, roots)) {
    const Node node = graph[id];
    const Expr a(graph, node.args[0]);
    Id function = Graph::zero;
    if (node.op == Op::sqrt || node.op == Op::pow || node.op == Op::log || node.op == Op::log10 ||
        node.op == Op::log2 || node.op == Op::cbrt)
      function = a.id;
    if (node.op == Op::log1p) function = (1 + a).id;
    if (node.op == Op::asin || node.op == Op::acos || node.op == Op::acosh || node.op == Op::atanh)
      function = (1 - call(Op::abs, a)).id;
    if (node.op == Op::floor) function = call(Op::sin, std::numbers::pi * a).id;
    if (is_comparison(node.op)) function = graph.make(Op::sub, a.id, node.args[1]);
    // What lies under `abs` changes its sign, which shows between two rows.
    if (graph[function].op == Op::abs) function = graph[function].args[0];
    if (graph[function].reads(Argument::state) && functions.size() < max_event_functions)
      functions.push_back(function);
  }
  return functions;
}

class Search {
 public:
  Search(const Equations& model, const Path& path)
      : path_(path),
        graph_(model.graph),
        n_(model.states.size()),
        event_functions_(event_functions_of(graph_, right_hand_sides(model))),
        rates_and_terms_(graph_, with_term_sizes(right_hand_sides(model)), n_) {}

  std::optional<RoughPoint> run() {
    std::optional<RoughPoint> jump;
    for (const Id function : event_functions_) {
      const auto row = row_at_zero(function);
      const auto found = row ? examine(function, *row) : std::nullopt;
      if (found && !found->jumps) return found;
      if (!jump) jump = found;
    }
    return jump;
  }

 private:
  std::vector<Id> with_term_sizes(std::vector<Id> roots) {
    std::ranges::copy(term_sizes(graph_, std::vector(roots)), std::back_inserter(roots));
    return roots;
  }

  std::optional<std::size_t> row_at_zero(Id function) {
    PointFunction value_at(graph_, std::array{function}, n_);
    const std::vector<std::size_t> rows = path_.some_rows(max_rows);
    std::vector<double> sizes;
    double previous = 0;
    for (const std::size_t row : rows) {
      const double value = value_at(path_.time(row), path_.point(row))[0];
      if (value == 0 || (previous != 0 && (value < 0) != (previous < 0))) return row;
      sizes.push_back(std::abs(previous = value));
    }
    if (sizes.empty()) return std::nullopt;
    const auto [least, most] = std::ranges::minmax_element(sizes);
    if (!(*least <= near_zero * *most)) return std::nullopt;
    return rows[static_cast<std::size_t>(least - sizes.begin())];
  }

  // For each equation, the largest change that rounding does not explain.
  std::vector<double> changes(double t, const std::vector<double>& point, std::size_t j,
                              double share) {
    const std::vector<double> centre = rates_and_terms_(t, point);
    std::vector<double> largest(n_);
    for (const double sign : {1, -1}) {
      std::vector<double> beside = point;
      beside[j] += sign * share * path_.sizes()[j];
      const std::vector<double> moved = rates_and_terms_(t, beside);
      for (std::size_t i = 0; i < n_; ++i) {
        // Where 0 * log(0) has no value, its limit is taken.
        const double change = std::abs(moved[i] - (std::isnan(centre[i]) ? 0 : centre[i]));
        if (change > rounding * moved[n_ + i]) largest[i] = std::max(largest[i], change);
      }
    }
    return largest;
  }

  // Moves one state of the row until the function is zero, and compares two difference quotients.
  std::optional<RoughPoint> examine(Id function, std::size_t row) {
    const double t = path_.time(row);
    const SparseRows gradient = jacobian(graph_, std::array{function});
    for (const auto& [j, derivative] : gradient[0]) {
      PointFunction value_and_derivative(graph_, std::array{function, derivative}, n_);
      std::vector<double> point = path_.point(row);
      for (int step = 0; step < projection_steps; ++step) {
        const std::vector<double> now = value_and_derivative(t, point);
        if (std::isfinite(now[0] / now[1])) point[j] -= now[0] / now[1];
      }
      const std::vector<double> far = changes(t, point, j, wide);
      const std::vector<double> near = changes(t, point, j, narrow);
      for (std::size_t i = 0; i < n_; ++i) {
        if (far[i] > 0 && near[i] / narrow > telling_growth * far[i] / wide)
          return RoughPoint{t, i, j, point[j], near[i] > far[i] / 2};
      }
    }
    return std::nullopt;
  }

  const Path& path_;
  Graph graph_;
  std::size_t n_;
  std::vector<Id> event_functions_;
  PointFunction rates_and_terms_;
};

}  // namespace

std::optional<RoughPoint> find_rough_point(const Equations& model, const Path& path) {
  return Search(model, path).run();
}

}  // namespace odesmith
