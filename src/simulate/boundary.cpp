#include "simulate/boundary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "integrate/diagnosis.hpp"
#include "lower/linear.hpp"
#include "simulate/shooting.hpp"

namespace odesmith {
namespace {

using Shot = Shooting::Shot;

constexpr double same_solution = 1e-4;
// Further searches start from arches over the straight line, of these multiples of a state's size.
constexpr std::array arch_heights{2.0, -2.0, 8.0, -8.0, 32.0, -32.0};
// Failing those, the problem is solved on a part of its interval, which then grows by a factor.
constexpr double first_share = 1.0 / 256, max_stretch = 2, min_stretch = 1.005;
constexpr std::size_t stretched_segments = 64, max_stretches = 100;

class BoundaryProblem {
 public:
  BoundaryProblem(Equations& model, const Boundary& boundary, const Experiment& experiment,
                  const Overrides& overrides)
      : model_(model),
        boundary_(boundary),
        overrides_(overrides),
        values_(parameter_values(model, overrides)),
        shooting_(model, boundary, experiment, overrides, find_ends()),
        ends_(shooting_.ends()),
        n_(ends_.size()) {}

  void solve() {
    require_finite(model_, values_);
    const std::optional<Shot> guess = first_shot();
    const Nodes start = guess ? guess->nodes : straight_line(Shooting::min_segments);
    const auto breakdown = guess ? std::nullopt : shooting_.breakdown();
    std::optional<Shot> first;
    if (guess) first = shooting_.improve(*guess);
    if (first) keep_if_new(*first);
    const bool linear = is_linear_model();
    if (!linear) search(solutions_.empty() ? guess : first, start.size() / n_);
    if (!linear && solutions_.empty()) stretch();
    if (solutions_.empty()) give_up(linear && first && first->pivot_ratio == 0, breakdown);

    const std::vector<double> sizes = solutions_[0].sizes;
    std::ranges::stable_sort(solutions_, {},
                             [&](const Shot& one) { return distance(one.nodes, start, sizes); });
    add_warnings();
    start_from(solutions_[0]);
  }

 private:
  std::vector<Shooting::Ends> find_ends() const {
    std::vector<Shooting::Ends> list;
    std::size_t conditions = boundary_.coupled.size();
    bool is_free_to_start = true;
    for (std::size_t i = 0; i < model_.states.size(); ++i) {
      const State& state = model_.states[i];
      if (state.algebraic) continue;
      Shooting::Ends& ends = list.emplace_back(Shooting::Ends{i});
      is_free_to_start &= model_.parameters[state.initial_value].is_public();
      if (std::ranges::count(boundary_.open, state.initial_value) == 0)
        ends.first = values_[state.initial_value];
      if (const auto last = find_parameter(model_, state.name + "(end)"))
        ends.last = values_[*last];
      conditions += (ends.first ? 1 : 0) + (ends.last ? 1 : 0);
    }
    if (!is_free_to_start || conditions != list.size() || list.empty())
      refuse("boundary value problems with constraints between the states are not supported");
    if (list.size() > Shooting::max_states)
      refuse(
          fmt::format("a boundary value problem may have at most {} states", Shooting::max_states));
    for (Shooting::Ends& ends : list) {
      const Node rate = model_.graph[model_.states[ends.index].equation];
      for (std::size_t k = 0; rate.is_symbol(Argument::state) && k < list.size(); ++k) {
        if (list[k].index == rate.slot().index && list[k].index != ends.index) ends.rate = k;
      }
    }
    return list;
  }

  const State& state(std::size_t i) const { return model_.states[ends_[i].index]; }
  double span() const { return shooting_.span(); }

  bool is_linear_model() const {
    std::vector<Id> equations;
    std::vector<std::size_t> unknowns;
    for (const State& one : model_.states) {
      unknowns.push_back(equations.size());
      equations.push_back(one.equation);
    }
    std::vector<std::size_t> read(2 * boundary_.read.size());
    std::iota(read.begin(), read.end(), 0);
    return is_linear(model_.graph, equations, unknowns) &&
           is_linear(model_.graph, boundary_.coupled, read);
  }

  // A state with one condition stays at it, and a derivative with none takes the line's slope.
  Nodes straight_line(std::size_t segments) const {
    Nodes nodes(segments * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      const auto& [index, first, last, rate] = ends_[i];
      if (!first && !last) continue;
      const double from = first.value_or(last.value_or(0));
      const double to = last.value_or(from);
      for (std::size_t k = 0; k < segments; ++k) {
        nodes[k * n_ + i] =
            std::lerp(from, to, static_cast<double>(k) / static_cast<double>(segments));
        if (rate && !ends_[*rate].first && !ends_[*rate].last)
          nodes[k * n_ + *rate] = (to - from) / span();
      }
    }
    return nodes;
  }

  std::optional<Shot> first_shot() {
    return shooting_.tame_shot([&](std::size_t segments) {
      Nodes nodes = straight_line(segments);
      bool is_guessed = false;
      for (std::size_t i = 0; i < n_; ++i) {
        const auto guess = overrides_[state(i).initial_value];
        if (!guess || ends_[i].first) continue;
        nodes[i] = *guess;
        is_guessed = true;
      }
      return is_guessed ? shooting_.follow(nodes) : nodes;
    });
  }

  void search(const std::optional<Shot>& typical, std::size_t segments) {
    const auto both = std::ranges::find_if(ends_, [](auto& one) { return one.first && one.last; });
    const auto i = static_cast<std::size_t>(both == ends_.end() ? 0 : both - ends_.begin());
    for (const double multiple : arch_heights) {
      const double height = multiple * (typical ? typical->sizes[i] : 1);
      Nodes nodes = straight_line(segments);
      for (std::size_t k = 0; k < segments; ++k) {
        const double angle =
            std::numbers::pi * static_cast<double>(k) / static_cast<double>(segments);
        nodes[k * n_ + i] += height * std::sin(angle);
        if (const auto rate = ends_[i].rate)
          nodes[k * n_ + *rate] += height * std::numbers::pi / span() * std::cos(angle);
      }
      if (auto shot = shooting_.shoot(std::move(nodes)))
        keep_if_new(shooting_.improve(std::move(*shot)));
    }
  }

  void stretch() {
    const std::size_t segments = std::min(stretched_segments, Shooting::max_unknowns / n_);
    std::optional<Shot> reached;
    double share = 0;
    double factor = max_stretch;
    for (std::size_t k = 0; k < max_stretches && share < 1 && factor > min_stretch; ++k) {
      const double next = reached ? std::min(share * factor, 1.0) : first_share;
      shooting_.end_at(std::lerp(model_.start, boundary_.time, next));
      auto shot = shooting_.shoot(reached ? stretched(reached->nodes, next / share)
                                          : straight_line(segments));
      if (shot) shot = shooting_.improve(std::move(*shot), reached.has_value());
      const bool holds = shot && shot->is_solution;
      if (!holds && !reached) break;
      factor = holds ? std::min(factor * factor, max_stretch) : std::sqrt(next / share);
      if (!holds) continue;
      reached = std::move(shot);
      share = next;
    }
    shooting_.end_at(boundary_.time);
    if (reached && share == 1) keep_if_new(*reached);
  }

  // The same shapes over a longer interval have smaller derivatives.
  Nodes stretched(Nodes nodes, double factor) const {
    std::vector<double> divisors(n_, 1);
    for (std::size_t i = 0; i < n_; ++i) {
      if (const auto rate = ends_[i].rate; rate && *rate > i)
        divisors[*rate] = divisors[i] * factor;
    }
    for (std::size_t k = 0; k < nodes.size(); ++k) nodes[k] /= divisors[k % n_];
    return nodes;
  }

  double distance(const Nodes& a, const Nodes& b, std::span<const double> sizes) const {
    double result = 0;
    for (std::size_t k = 0; k < a.size(); ++k)
      result = std::max(result, std::abs(a[k] - b[k]) / sizes[k % n_]);
    return result;
  }

  void keep_if_new(const Shot& shot) {
    const auto is_same = [&](const Shot& known) {
      return std::min(distance(shot.nodes, known.nodes, shot.sizes),
                      distance(shot.nodes, known.nodes, known.sizes)) <= same_solution;
    };
    if (shot.is_solution && std::ranges::none_of(solutions_, is_same)) solutions_.push_back(shot);
  }

  std::size_t first_open() const {
    return static_cast<std::size_t>(
        std::ranges::find_if(ends_, [](auto& one) { return !one.first; }) - ends_.begin());
  }

  [[noreturn]] void give_up(bool is_certain, const std::optional<Breakdown>& breakdown) const {
    if (breakdown && breakdown->time == model_.start) {
      throw NoSolution(
          "no solution of the boundary value problem was found: from the first guess, " +
          describe(*breakdown, model_));
    }
    if (is_certain) {
      throw NoSolution(
          fmt::format("the boundary value problem has no solution: no start meets the conditions "
                      "at {} = {:.9g}",
                      model_.time.name, boundary_.time));
    }
    throw NoSolution(
        fmt::format("no solution of the boundary value problem was found; if it has one, give a "
                    "guess with {}",
                    option("set", state(first_open()).name + ".0=VALUE")));
  }

  void add_warnings() {
    const double pivot_ratio = solutions_[0].pivot_ratio;
    const std::size_t open = first_open();
    if (pivot_ratio == 0) {
      model_.warnings.emplace_back(
          "the conditions do not determine the solution: there seem to be infinitely many "
          "solutions, and this is the nearest to the first guess");
    } else if (pivot_ratio < Shooting::doubtful_pivot) {
      model_.warnings.emplace_back(
          "the boundary value problem is ill-conditioned: it almost has no solution, and this one "
          "may have only a few right digits");
    }
    if (solutions_.size() == 1 || pivot_ratio == 0) return;
    std::vector<std::string> starts;
    for (const Shot& other : std::span(solutions_).subspan(1))
      starts.push_back(fmt::format("{:.6g}", other.nodes[open]));
    model_.warnings.push_back(fmt::format(
        "the boundary value problem has several solutions, and this is the nearest to the first "
        "guess; others start with {0} = {1}, and {2} chooses one",
        state(open).name, in_words(starts), option("set", state(open).name + ".0=" + starts[0])));
  }

  // Where an error would have grown too much, an event puts the states back on the solution.
  void start_from(const Shot& solution) {
    Graph& graph = model_.graph;
    for (std::size_t i = 0; i < n_; ++i) {
      if (ends_[i].first) continue;
      State& open = model_.states[ends_[i].index];
      const Id value = graph.constant(solution.nodes[i]);
      model_.parameters[open.initial_value].value = value;
      open.initial_value = model_.parameters.size();  // Out of the reach of a guess in --set.
      add_parameter(model_, {}, Parameter::Role::internal, value);
    }
    const std::size_t segments = solution.nodes.size() / n_;
    double growth = shooting_.growth(solution, 0);
    for (std::size_t k = 1; k < segments; ++k) {
      growth *= shooting_.growth(solution, k);
      if (growth <= Shooting::max_growth) continue;
      growth = shooting_.growth(solution, k);
      const Id time = graph.constant(shooting_.time(k, segments));
      Event event{.trigger = Event::Every{graph.constant(span()), time, time}};
      for (std::size_t i = 0; i < n_; ++i) {
        event.assignments.push_back(
            {{Argument::state, ends_[i].index}, graph.constant(solution.nodes[k * n_ + i])});
      }
      model_.events.push_back(std::move(event));
    }
  }

  Equations& model_;
  const Boundary& boundary_;
  const Overrides& overrides_;
  std::vector<double> values_;
  Shooting shooting_;
  const std::vector<Shooting::Ends>& ends_;
  std::size_t n_;
  std::vector<Shot> solutions_;
};

}  // namespace

std::shared_ptr<const Equations> with_boundaries_met(const std::shared_ptr<const Equations>& model,
                                                     const Study& study, const Values& set) {
  const Equations& given = *model;
  if (!given.boundary || !given.has_open_start()) return model;
  if (study.experiments.size() != 1 || study.experiments[0].start != given.start)
    refuse("a boundary value problem takes the data of one experiment, and its own start");
  Study own = study;
  const Experiment& experiment = own.experiments[0];
  const Overrides overrides = with_settings(read_overrides(given, set, own), experiment);

  auto result = std::make_shared<Equations>(given);
  result->boundary = Boundary{given.boundary->time};
  result->steady_start.clear();
  BoundaryProblem(*result, *given.boundary, experiment, overrides).solve();
  return result;
}

}  // namespace odesmith
