#include "integrate/events/locator.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace odesmith {
namespace {

// An event function that hugs its boundary defeats all bounds; past these the ends of each part
// decide.
constexpr int deepest_split = 46;
constexpr int max_parts = 400;

// In a Modelica library an event function may be the solution of a loop, whose long formula has
// bounds that are far too wide. Once it has split one step so often, it is only sampled.
constexpr std::size_t long_formula = 100;
constexpr int hopeless_splits = 40;
constexpr double least_part_if_hopeless = 0.3;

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

std::vector<std::size_t> untimed_switches(const System& system) {
  std::vector<std::size_t> switches;
  for (std::size_t i = 0; i < system.zero_crossings.size(); ++i) {
    if (!system.zero_crossings[i].is_timed) switches.push_back(i);
  }
  return switches;
}

std::vector<Id> functions_of(const System& system, std::span<const std::size_t> switches) {
  std::vector<Id> roots;
  roots.reserve(2 * switches.size());
  for (const std::size_t i : switches) roots.push_back(system.zero_crossings[i].event_function);
  return roots;
}

}  // namespace

Locator::Watch::Watch(const System& system, std::vector<std::size_t> watched)
    : switches(std::move(watched)) {
  std::vector<Id> roots = functions_of(system, switches);
  for (const Id id : Subgraph(system.graph, roots)) {
    ++operations;
    if (system.graph[id].is_symbol(Argument::state))
      states.push_back(system.graph[id].slot().index);
  }
  for (const std::size_t i : switches) roots.push_back(system.zero_crossings[i].rate);
  bounds = IntervalFunction(system.graph, roots);
}

Locator::Locator(Workspace& workspace, ZeroCrossings& zero_crossings)
    : workspace_(workspace),
      crossings_(zero_crossings),
      all_(workspace.system, untimed_switches(workspace.system)),
      alone_(zero_crossings.size()),
      point_(zero_crossings.size() > 0 ? 2 * workspace.n : 0),
      at_start_(zero_crossings.size()),
      splits_(zero_crossings.size()),
      is_long_(zero_crossings.size()) {
  const System& system = workspace.system;
  for (std::size_t i = 0; system.model->iterates_events() && i < is_long_.size(); ++i)
    is_long_[i] =
        Subgraph(system.graph, std::array{system.zero_crossings[i].event_function}).size() >
        long_formula;
  if (is_needed()) box_.resize(2 * workspace.n);
  if (!screens()) return;
  ranges_ = IntervalFunction(workspace.system.graph, functions_of(workspace.system, all_.switches));
}

void Locator::measure(double theta) {
  if (theta == measured_at_) return;
  measured_at_ = theta;
  for (const std::size_t i : watch_->states)
    point_[i] = theta == 1 ? workspace_.next[i] : solution_.value(i, theta);
  if (watch_ == &all_) return crossings_.measure(t_ + theta * h_, point_.data());
  crossings_.measure_alone(watch_->switches[0], t_ + theta * h_, point_.data());
}

void Locator::watch(Watch& next) {
  watch_ = &next;
  parts_left_ = max_parts;
  doubtful_.resize(next.switches.size());
  std::iota(doubtful_.begin(), doubtful_.end(), 0);
  for (const std::size_t i : next.switches)
    splits_[i] = splits_[i] > hopeless_splits ? splits_[i] : 0;
  measured_at_ = -1;
  bias_ = 0;
  if (watch_ == &all_) return;
  measure(0);
  const double bias = at_start_[next.switches[0]] - event_function(next.switches[0]);
  if (std::isfinite(bias)) bias_ = bias;
}

// At the point last measured. Reaching the boundary counts, unless the step began on it.
std::optional<Crossing> Locator::crossing(std::size_t i) const {
  const auto [low, high] = crossings_.region(i);
  const double value = event_function(i);
  if (value < low || (value == low && at_start_[i] > low))
    return Crossing{i, low, value < low && !crossings_.may_rest_on(i, low) ? -1.0 : 0.0};
  if (value > high || (value == high && at_start_[i] < high))
    return Crossing{i, high, value > high && !crossings_.may_rest_on(i, high) ? 1.0 : 0.0};
  if (std::isnan(low) && !std::isnan(value)) return Crossing{i, low, 0};
  return std::nullopt;
}

Locator::Watch& Locator::alone(std::size_t i) {
  if (!alone_[i]) alone_[i] = std::make_unique<Watch>(workspace_.system, std::vector{i});
  return *alone_[i];
}

// Of the event functions and their rates, between `from` and `to`.
std::span<const Interval> Locator::bounds_of(Watch& watch, double from, double to) {
  const std::size_t degree = solution_.degree;
  const double width = to - from;
  for (const std::size_t i : watch.states) {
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
  return watch.bounds(workspace_.parameters.data(), box_,
                      Interval::between(t_ + from * h_, t_ + to * h_));
}

// Whether the event function either stays clear of its boundaries or is monotone.
bool Locator::is_plain(std::size_t i, Interval value, Interval rate, double from, double to) {
  const Interval region = crossings_.region(i);
  const auto is_clear = [&](double low, double high) {
    return !(low <= region.low || high >= region.high);
  };
  const double offset = crossings_.offset(i);
  if (rate.low >= 0 || rate.high <= 0 || is_clear(value.low - offset, value.high - offset))
    return true;
  // The mean value theorem is the sharper bound on a short part.
  measure(from);
  const double width = to - from;
  const Interval change = Interval::between(rate.low * width * h_, rate.high * width * h_);
  return is_clear(event_function(i) + change.low, event_function(i) + change.high);
}

// Judges the switches in `doubtful_` from `first` on, and appends those that stay in doubt. What is
// plain on a part is so on its halves, and the few that are left may be cheaper to bound one by
// one.
bool Locator::ends_tell_all(double from, double to, std::size_t first) {
  const std::vector<std::size_t>& watched = watch_->switches;
  const std::size_t last = doubtful_.size();
  const auto is_hopeless = [&](std::size_t i) { return splits_[i] > hopeless_splits; };
  bool is_apart = last - first < watched.size();
  for (std::size_t d = first, operations = 0; d < last && is_apart; ++d) {
    if (const std::size_t i = watched[doubtful_[d]]; !is_hopeless(i))
      operations += alone(i).operations;
    is_apart = operations < watch_->operations;
  }
  std::span<const Interval> bounds;
  bool has_split = false;
  for (std::size_t d = first; d < last; ++d) {
    const std::size_t k = doubtful_[d], i = watched[k];
    if (is_hopeless(i)) {
      if (to - from >= least_part_if_hopeless) doubtful_.push_back(k);
      continue;
    }
    if (is_apart || bounds.empty()) bounds = bounds_of(is_apart ? alone(i) : *watch_, from, to);
    const std::size_t place = is_apart ? 0 : k;
    if (is_plain(i, bounds[place], bounds[bounds.size() / 2 + place], from, to)) continue;
    if (!std::exchange(has_split, true) && is_long_[i]) ++splits_[i];
    doubtful_.push_back(k);
  }
  return doubtful_.size() == last;
}

// An event function may cross on its way out of its domain, and then the end shows nothing.
bool Locator::turns_undefined(double from, double to) {
  measure(to);
  undefined_.clear();
  for (const std::size_t i : watch_->switches) {
    if (std::isnan(event_function(i))) undefined_.push_back(i);
  }
  if (undefined_.empty()) return false;
  measure(from);
  return std::ranges::any_of(undefined_,
                             [&](std::size_t i) { return !std::isnan(event_function(i)); });
}

double Locator::locate(const Crossing& crossed, double from, double to) {
  const auto distance = [&](double theta) {
    measure(theta);
    return event_function(crossed.index) - crossed.boundary;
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

std::optional<double> Locator::search(double from, double to, int depth,
                                      std::size_t first_doubtful) {
  const std::size_t last = doubtful_.size();
  if (depth < deepest_split && --parts_left_ > 0 &&
      (!ends_tell_all(from, to, first_doubtful) || turns_undefined(from, to))) {
    const double middle = (from + to) / 2;
    auto found = search(from, middle, depth + 1, last);
    if (!found) found = search(middle, to, depth + 1, last);
    doubtful_.resize(last);
    return found;
  }
  std::optional<double> first;
  for (const std::size_t i : watch_->switches) {
    measure(first.value_or(to));
    if (const auto crossed = crossing(i)) first = locate(*crossed, from, first.value_or(to));
  }
  return first;
}

// Lists the switches that may reach a boundary by `to`. Returns whether searching each alone is
// cheaper than searching all, which it is not where they share a long sum.
bool Locator::screen(double to) {
  const std::size_t n = workspace_.system.block_size();
  reaches_.resize(n);
  const double* start = solution_.start;
  const double* end = workspace_.next;
  double* reach = reaches_.data();
  std::fill_n(reach, n, 0);
  double power = to;
  for (std::size_t k = 0; k < solution_.degree; ++k, power *= to) {
    const double* coefficients = solution_.coefficients + k * solution_.n;
    for (std::size_t i = 0; i < n; ++i) reach[i] += std::abs(coefficients[i]) * power;
  }
  // The end may differ from the polynomial's by rounding, or by a guard's correction.
  for (std::size_t i = 0; i < n; ++i) {
    const double most = std::max(reach[i], std::abs(end[i] - start[i]));
    box_[i] = {start[i] - most, start[i] + most};
  }
  const auto ranges =
      ranges_(workspace_.parameters.data(), box_, Interval::between(t_, t_ + to * h_));
  suspects_.clear();
  std::size_t operations = 0;
  for (std::size_t k = 0; k < ranges.size(); ++k) {
    const std::size_t i = all_.switches[k];
    const Interval region = crossings_.region(i);
    const double offset = crossings_.offset(i);
    if (ranges[k].low - offset > region.low && ranges[k].high - offset < region.high) continue;
    suspects_.push_back(i);
    operations += alone(i).operations;
    if (alone(i).operations > all_.operations / 4 || operations > 4 * all_.operations) return false;
  }
  return true;
}

std::optional<double> Locator::search_suspects() {
  std::optional<double> first;
  for (const std::size_t i : suspects_) {
    watch(*alone_[i]);
    if (const auto own = search(0, first.value_or(1))) first = own;
  }
  return first;
}

// Those that have crossed just after `theta`, or else at it.
void Locator::list_crossings(double theta, double blur, std::vector<Crossing>& crossings) {
  const auto begin = static_cast<std::ptrdiff_t>(crossings.size());
  for (const double at : {theta + blur, theta}) {
    measure(at);
    for (const std::size_t i : watch_->switches) {
      const auto crossed = crossing(i);
      if (!crossed) continue;
      const auto place = std::ranges::lower_bound(crossings.begin() + begin, crossings.end(), i, {},
                                                  &Crossing::index);
      if (place == crossings.end() || place->index != i) crossings.insert(place, *crossed);
    }
  }
}

std::optional<double> Locator::find(const Polynomial& solution, double t, double h,
                                    std::vector<Crossing>& crossings) {
  solution_ = solution;
  t_ = t;
  h_ = h;
  shifted_.resize(solution.degree + 1);
  const double blur = simultaneous + 4 * epsilon * std::abs(t / h);
  const bool is_apart = screens() && screen(1 + blur);
  if (is_apart && suspects_.empty()) return std::nullopt;

  watch(all_);
  if (is_apart) {
    std::copy_n(solution.start, workspace_.system.block_size(), point_.begin());
    crossings_.measure(t, point_.data());
  } else {
    measure(0);
  }
  for (const std::size_t i : is_apart ? suspects_ : all_.switches) at_start_[i] = event_function(i);

  const auto theta = is_apart ? search_suspects() : search(0, 1);
  if (!theta) return std::nullopt;
  if (!is_apart) {
    list_crossings(*theta, blur, crossings);
    return theta;
  }
  for (const std::size_t i : suspects_) {
    watch(*alone_[i]);
    list_crossings(*theta, blur, crossings);
  }
  return theta;
}

}  // namespace odesmith
