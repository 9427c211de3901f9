#include <algorithm>

#include "analyse/contour.hpp"
#include "analyse/path.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "expr/interval.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

constexpr std::size_t arrow_columns = 22, arrow_rows = 13;
constexpr double border = 0.2;  // This share of the solution's extent is left free around it.
constexpr double before_failure = 0.9;  // After this share of a failing solve, values may be huge.

struct Coordinate {
  std::string name, unit;
  bool is_time;
  std::optional<std::size_t> state{};
  Interval range{infinity, -infinity};
};

class PhaseAnalysis {
 public:
  PhaseAnalysis(const std::shared_ptr<const Equations>& model, Study study, SimulateOptions options,
                const PhaseOptions& phase)
      : model_(*model), x_(coordinate(phase.x)), y_(coordinate(phase.y)) {
    if (y_.is_time || x_.name == y_.name) {
      refuse(option("phase") + " needs two different names, and the second must be a variable",
             option("phase", model_.time.name + ",NAME") + " gives a direction field");
    }
    options.columns = {x_.name, y_.name};
    solved_ = curves(model, study, {options});
    const Overrides overrides = read_overrides(model_, options.set, study);
    for (const Experiment& experiment : study.experiments)
      parameters_.push_back(parameter_values(model_, with_settings(overrides, experiment)));
    for (std::size_t k = 0; k < study.experiments.size(); ++k) add_solution(k);
    choose_ranges(phase);
  }

  PhasePlane result() const {
    PhasePlane plane{.title = solved_.title,
                     .x = {x_.name, x_.unit},
                     .y = {y_.name, y_.unit},
                     .x_is_time = x_.is_time,
                     .low = {x_.range.low, y_.range.low},
                     .high = {x_.range.high, y_.range.high},
                     .solutions = solutions_,
                     .why_no_field = why_no_field().value_or(""),
                     .doubtful = solved_.doubtful,
                     .failure = solved_.failure};
    if (plane.why_no_field.empty()) add_field(plane);
    return plane;
  }

 private:
  Coordinate coordinate(const std::string& spelling) const {
    const std::string name = canonical_name(model_, spelling);
    if (name == model_.time.name) return {name, model_.time.unit, true};
    std::vector<std::string> names{model_.time.name};
    for (const auto& [quantity, value] : all_outputs(model_)) {
      names.push_back(quantity->name);
      if (quantity->name != name) continue;
      Coordinate found{name, quantity->unit, false};
      const Slot* slot = std::get_if<Slot>(&value);
      if (slot != nullptr && slot->argument == Argument::state &&
          !model_.states[slot->index].algebraic)
        found.state = slot->index;
      return found;
    }
    refuse(option("phase") + ": the model has no " + quote(name), suggestion(name, names));
  }

  void add_solution(std::size_t experiment) {
    const Curve& xs = solved_.variables.front().curves[experiment];
    const Curve& ys = solved_.variables.back().curves[experiment];
    Curve& curve = solutions_.emplace_back(Curve{parameters_.size() == 1 ? "solution" : ys.label});
    if (ys.line.empty()) return;
    const double last =
        solved_.failure ? std::lerp(ys.line.front().x, ys.line.back().x, before_failure) : infinity;
    for (std::size_t row = 0; row < ys.line.size(); ++row) {
      const auto [t, y] = ys.line[row];
      curve.line.push_back({x_.is_time ? t : xs.line[row].y, y});
      if (t <= last) make_room(curve.line.back());
    }
    for (const auto [t, y] : ys.measurements) {
      const auto partner = std::ranges::lower_bound(xs.measurements, t, {}, &Point::x);
      if (partner != xs.measurements.end() && partner->x == t)
        make_room(curve.measurements.emplace_back(Point{x_.is_time ? t : partner->y, y}));
    }
  }

  void make_room(Point p) {
    if (!std::isfinite(p.x) || !std::isfinite(p.y)) return;
    x_.range = {std::min(x_.range.low, p.x), std::max(x_.range.high, p.x)};
    y_.range = {std::min(y_.range.low, p.y), std::max(y_.range.high, p.y)};
  }

  void choose_ranges(const PhaseOptions& phase) {
    for (Coordinate* axis : {&x_, &y_}) {
      Interval& range = axis->range;
      if (range.low > range.high) range = {0, 0};
      const bool rests = range.width() <= default_rtol * range.magnitude();
      double room = rests ? range.magnitude() : border * range.width();
      if (room == 0) room = 1;
      range = {range.low - room, range.high + room};
    }
    if (x_.is_time && solved_.from < solved_.to) x_.range = {solved_.from, solved_.to};
    for (const auto& [name, ends] : phase.range)
      (name == x_.name ? x_ : y_).range = {ends.first, ends.second};
  }

  bool varies(std::size_t parameter) const {
    const auto sets_it = [&](const Assignment& one) {
      return one.slot == Slot{Argument::parameter, parameter};
    };
    return std::ranges::any_of(
               model_.events,
               [&](auto& e) { return std::ranges::any_of(e.assignments, sets_it); }) ||
           std::ranges::any_of(parameters_,
                               [&](auto& p) { return p[parameter] != parameters_[0][parameter]; });
  }

  // Arrows would mislead where a point of the plane does not fix the rates.
  std::optional<std::string> why_no_field() const {
    for (const Coordinate* axis : {&x_, &y_}) {
      if (axis->is_time) continue;
      if (!axis->state) return quote(axis->name) + " has no differential equation of its own";
      const Id rate = model_.states[*axis->state].equation;
      const std::string reads = "the rate of " + quote(axis->name) + " depends on ";
      if (contains(model_.graph, std::array{rate}, Op::past)) return reads + "the past";
      for (const std::size_t i : symbols_in(model_.graph, rate, Argument::state)) {
        if (i != x_.state && i != y_.state) return reads + quote(model_.states[i].name);
      }
      for (const std::size_t i : symbols_in(model_.graph, rate, Argument::parameter)) {
        const Parameter& parameter = model_.parameters[i];
        if (parameter.role == Parameter::Role::from_data) return reads + "an input";
        if (varies(i)) return reads + quote(parameter.name) + ", which changes";
      }
      if (!x_.is_time && !symbols_in(model_.graph, rate, Argument::time).empty())
        return reads + quote(model_.time.name);
    }
    return std::nullopt;
  }

  void add_field(PhasePlane& plane) const {
    Graph graph = model_.graph;
    const auto rate_of = [&](const Coordinate& axis) {
      return axis.state ? model_.states[*axis.state].equation : graph.constant(1);
    };
    const std::size_t n = model_.states.size();
    PointFunction function(graph, std::array{rate_of(x_), rate_of(y_)}, n);
    std::vector<double> point(n);
    point.insert(point.end(), parameters_[0].begin(), parameters_[0].end());
    const auto rates = [&](Point p) {
      if (x_.state) point[*x_.state] = p.x;
      if (y_.state) point[*y_.state] = p.y;
      const std::vector<double> values = function(p.x, point);
      return Point{values[0], values[1]};
    };

    for (std::size_t k = 0; k < arrow_columns * arrow_rows; ++k) {
      const auto centre = [](Interval range, std::size_t cell, double cells) {
        return std::lerp(range.low, range.high, (static_cast<double>(cell) + 0.5) / cells);
      };
      const Point at{centre(x_.range, k % arrow_columns, arrow_columns),
                     centre(y_.range, k / arrow_columns, arrow_rows)};
      plane.field.push_back({at, rates(at)});
    }
    plane.x_nullcline = zero_contour([&](Point p) { return rates(p).x; }, plane.low, plane.high);
    plane.y_nullcline = zero_contour([&](Point p) { return rates(p).y; }, plane.low, plane.high);
  }

  const Equations& model_;
  Coordinate x_, y_;
  Curves solved_;
  std::vector<std::vector<double>> parameters_;  // Each experiment has its own values.
  std::vector<Curve> solutions_;
};

}  // namespace

PhasePlane phase_plane(const std::shared_ptr<const Equations>& model, Study study,
                       const SimulateOptions& options, const PhaseOptions& phase) {
  return PhaseAnalysis(model, std::move(study), options, phase).result();
}

}  // namespace odesmith
