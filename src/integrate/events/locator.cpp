#include "integrate/events/locator.hpp"

#include <algorithm>
#include <utility>

namespace odesmith {
namespace {

// An event function that hugs its boundary defeats all bounds; past these the ends of each part
// decide.
constexpr int deepest_split = 46;
constexpr int max_parts = 400;

// Shares of a step.
constexpr double resolution = 2 * epsilon;
constexpr double simultaneous = 1e-13;

struct Sample {
  double x, f;
};

// The first point past a root between `low` and `high`. It steps to the root of the parabola
// through the last three samples (Muller), and halves the bracket where that makes no headway. On
// the short polynomials of a step this takes half the time of Boost's TOMS 748.
template <class Function>
double past_root(Function f, Sample low, Sample high) {
  Sample a = low, b = high;
  double x = (low.x + high.x) / 2;
  double last_move = infinity, move_before = infinity;
  while (true) {
    const Sample c{x, f(x)};
    if (c.f == 0) return x;
    ((c.f < 0) == (low.f < 0) ? low : high) = c;
    const double min_move = resolution * high.x;
    if (high.x - low.x <= 2 * min_move + min_tolerance) return high.x;
    const double slope = (c.f - b.f) / (c.x - b.x);
    const double bend = (slope - (b.f - a.f) / (b.x - a.x)) / (c.x - a.x);
    const double tangent = slope + bend * (c.x - b.x);
    const double spread = std::sqrt(tangent * tangent - 4 * bend * c.f);
    double move = -2 * c.f / (tangent + std::copysign(spread, high.f));
    if (std::abs(move) < min_move) move = x == low.x ? min_move : -min_move;
    if (!(x + move > low.x && x + move < high.x && std::abs(move) < move_before / 2))
      move = (low.x + high.x) / 2 - x;
    move_before = std::exchange(last_move, std::abs(move));
    a = std::exchange(b, c);
    x += move;
  }
}

}  // namespace

Locator::Locator(Workspace& workspace, ZeroCrossings& zero_crossings)
    : workspace_(workspace),
      crossings_(zero_crossings),
      point_(2 * workspace.n),
      at_start_(zero_crossings.size()) {
  const System& system = workspace.system;
  std::vector<Id> roots;
  for (std::size_t i = 0; i < zero_crossings.size(); ++i) {
    if (system.zero_crossings[i].is_timed) continue;
    watched_.push_back(i);
    roots.push_back(system.zero_crossings[i].event_function);
  }
  for (const Id id : Subgraph(system.graph, roots)) {
    if (system.graph[id].is_symbol(Argument::state))
      states_.push_back(system.graph[id].slot().index);
  }
  for (const std::size_t i : watched_) roots.push_back(system.zero_crossings[i].rate);
  bounds_ = IntervalFunction(system.graph, roots);
  if (is_needed()) box_.resize(2 * workspace.n);
}

void Locator::measure(double theta) {
  if (theta == measured_at_) return;
  measured_at_ = theta;
  for (const std::size_t i : states_)
    point_[i] = theta == 1 ? workspace_.next[i] : solution_.value(i, theta);
  crossings_.measure(t_ + theta * h_, point_.data());
}

// At the point last measured. Reaching the boundary counts, unless the step began on it.
std::optional<Crossing> Locator::crossing(std::size_t i) const {
  const auto [low, high] = crossings_.region(i);
  const double event_function = crossings_.event_function(i);
  if (event_function < low || (event_function == low && at_start_[i] > low))
    return Crossing{i, low, event_function < low ? -1.0 : 0.0};
  if (event_function > high || (event_function == high && at_start_[i] < high))
    return Crossing{i, high, event_function > high ? 1.0 : 0.0};
  if (std::isnan(low) && !std::isnan(event_function)) return Crossing{i, low, 0};
  return std::nullopt;
}

// Whether each event function either stays clear of its boundaries or is monotone, between `from`
// and `to`.
bool Locator::ends_tell_all(double from, double to) {
  const std::size_t degree = solution_.degree;
  const double width = to - from;
  for (const std::size_t i : states_) {
    shifted_[0] = solution_.start[i];
    for (std::size_t k = 1; k <= degree; ++k) shifted_[k] = solution_.coefficient(k, i);
    for (std::size_t done = 0; from != 0 && done < degree; ++done) {
      for (std::size_t k = degree; k > done; --k) shifted_[k - 1] += from * shifted_[k];
    }
    Interval value{shifted_[0], shifted_[0]};
    Interval slope{shifted_[1], shifted_[1]};
    double power = 1;
    for (std::size_t k = 1; k <= degree; ++k, power *= width) {
      const double term = shifted_[k] * power;
      (term < 0 ? value.low : value.high) += term * width;
      if (k > 1) (term < 0 ? slope.low : slope.high) += static_cast<double>(k) * term;
    }
    box_[i] = value;
    box_[workspace_.n + i] = Interval::between(slope.low / h_, slope.high / h_);
  }
  const auto bounds =
      bounds_(workspace_.parameters.data(), box_, Interval::between(t_ + from * h_, t_ + to * h_));
  for (std::size_t k = 0; k < watched_.size(); ++k) {
    const std::size_t i = watched_[k];
    const Interval region = crossings_.region(i);
    const Interval rate = bounds[watched_.size() + k];
    const auto is_clear = [&](double low, double high) {
      return !(low <= region.low || high >= region.high);
    };
    const double offset = crossings_.offset(i);
    if (rate.low >= 0 || rate.high <= 0 ||
        is_clear(bounds[k].low - offset, bounds[k].high - offset))
      continue;
    // The mean value theorem is the sharper bound on a short part.
    measure(from);
    const Interval change = Interval::between(rate.low * width * h_, rate.high * width * h_);
    if (!is_clear(crossings_.event_function(i) + change.low,
                  crossings_.event_function(i) + change.high))
      return false;
  }
  return true;
}

double Locator::locate(const Crossing& crossed, double from, double to) {
  const auto distance = [&](double theta) {
    measure(theta);
    return crossings_.event_function(crossed.index) - crossed.boundary;
  };
  const double last = distance(to);
  const double first = distance(from);
  if ((first < 0 && last > 0) || (first > 0 && last < 0))
    return past_root(distance, {from, first}, {to, last});
  // It rests on the boundary at one end, or is undefined there.
  while (to - from > resolution) {
    const double middle = (from + to) / 2;
    measure(middle);
    (crossing(crossed.index) ? to : from) = middle;
  }
  return to;
}

std::optional<double> Locator::search(double from, double to, int depth) {
  if (depth < deepest_split && --parts_left_ > 0 && !ends_tell_all(from, to)) {
    const double middle = (from + to) / 2;
    const auto early = search(from, middle, depth + 1);
    return early ? early : search(middle, to, depth + 1);
  }
  std::optional<double> first;
  for (const std::size_t i : watched_) {
    measure(first.value_or(to));
    if (const auto crossed = crossing(i)) first = locate(*crossed, from, first.value_or(to));
  }
  return first;
}

std::optional<double> Locator::find(const Polynomial& solution, double t, double h,
                                    std::vector<Crossing>& crossings) {
  solution_ = solution;
  t_ = t;
  h_ = h;
  parts_left_ = max_parts;
  measured_at_ = -1;
  shifted_.resize(solution.degree + 1);
  measure(0);
  for (const std::size_t i : watched_) at_start_[i] = crossings_.event_function(i);

  const auto theta = search(0, 1, 0);
  if (!theta) return std::nullopt;
  const double blur = simultaneous + 4 * epsilon * std::abs(t / h);
  for (const std::size_t i : watched_) {
    measure(*theta + blur);
    auto crossed = crossing(i);
    if (!crossed) {
      measure(*theta);
      crossed = crossing(i);
    }
    if (crossed) crossings.push_back(*crossed);
  }
  return theta;
}

}  // namespace odesmith
