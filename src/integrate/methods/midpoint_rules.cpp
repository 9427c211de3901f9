#include "integrate/methods/midpoint_rules.hpp"

#include <utility>

namespace odesmith {
namespace {

constexpr std::size_t lanes = Lanes::block, rules = MidpointRules::rules;
// Up to this many operations in a substep, a call for each would show in the time of a step.
constexpr std::size_t max_inlined_operations = 48;
// The usual estimate is too hopeful for long steps. With this, the errors at one tolerance are
// about those of the other methods.
constexpr double estimate_factor = 32;

// The share of the midpoint rule of 2 j substeps in the extrapolated value.
constexpr double extrapolation_weight(std::size_t j) {
  const auto square = [](std::size_t k) { return static_cast<double>(k * k); };
  double weight = 1;
  for (std::size_t other = 1; other <= rules; ++other)
    weight *= other == j ? 1 : square(j) / (square(j) - square(other));
  return weight;
}

// Leaving out the rule of 2 substeps changes the weight of that of 2 j by 1 / j^2 of it.
constexpr double error_weight(std::size_t j) {
  return estimate_factor * extrapolation_weight(j) / static_cast<double>(j * j);
}

constexpr double substep(std::size_t j) { return 0.5 / static_cast<double>(j); }

// A number for each lane, from the j of its first rule or of its second.
template <class Value>
constexpr Vec4 of_first(Value value) {
  return Vec4{value(1), value(2), value(3), value(4)};
}
template <class Value>
constexpr Vec4 of_second(Value value) {
  return of_first([&](std::size_t j) { return value(rules + 1 - j); });
}

constexpr Vec4 first_substep = of_first(substep), second_substep = of_second(substep);
constexpr std::array first_weights{of_first(extrapolation_weight), of_first(error_weight)};
constexpr std::array second_weights{of_second(extrapolation_weight), of_second(error_weight)};

// Where in the step the lanes take each of their slopes.
constexpr auto slope_shares = [] {
  std::array<Vec4, 2 * rules> shares{};
  for (std::size_t k = 1; k <= 2 * rules; ++k) {
    shares[k - 1] = of_first([&](std::size_t j) {
      return k < 2 * j ? static_cast<double>(k) * substep(j)
                       : static_cast<double>(k + 1 - 2 * j) * substep(rules + 1 - j);
    });
  }
  return shares;
}();

// Whether a lane goes on to its second rule after the k-th slope, and 1 in that lane.
bool has_turn(std::size_t k) { return k % 2 == 1 && k < rules; }
Vec4 turning(std::size_t k) {
  return of_first([&](std::size_t j) { return k + 1 == 2 * j ? 1.0 : 0.0; });
}

// The one substep finds these in its work argument, before the changes that it takes the slopes at.
enum SubstepSlot : std::uint8_t { time_slot, stride_slot, first_change_slot };

}  // namespace

MidpointRules::MidpointRules(Workspace& workspace)
    : workspace_(workspace), n_(workspace.n), shares_(2 * n_) {
  workspace.compiled.rhs_size() + 2 * n_ <= max_inlined_operations ? build_all_substeps()
                                                                   : build_one_substep();
  build_finish();
}

Expr MidpointRules::symbol(Argument argument, std::size_t index) {
  return {workspace_.compiled.graph(), workspace_.compiled.graph().symbol(argument, index)};
}

Expr MidpointRules::from_table(Vec4 values) {
  table_.push_back(values);
  return symbol(Argument::work, table_.size() - 1);
}

void MidpointRules::build_all_substeps() {
  const Expr h = symbol(Argument::step);
  const Expr first_h = h * from_table(first_substep);
  const Expr second_h = h * from_table(second_substep);
  std::vector<Expr> before(n_, h.number(0)), change = before, first_result = before;
  std::vector<Id> point(n_);
  for (std::size_t i = 0; i < n_; ++i) change[i] = first_h * symbol(Argument::state, n_ + i);
  Expr stride = 2 * first_h;
  for (std::size_t k = 1; k <= 2 * rules; ++k) {
    const Expr time = symbol(Argument::time) + from_table(slope_shares[k - 1]) * h;
    for (std::size_t i = 0; i < n_; ++i) point[i] = (symbol(Argument::state, i) + change[i]).id;
    const std::vector<Id> slope = workspace_.compiled.rhs_at(time.id, point);
    for (std::size_t i = 0; i < n_; ++i)
      before[i] = std::exchange(change[i], before[i] + stride * Expr(*h.graph, slope[i]));
    if (!has_turn(k)) continue;
    const Expr turns = from_table(turning(k));
    stride = select(turns, 2 * second_h, stride);
    for (std::size_t i = 0; i < n_; ++i) {
      first_result[i] = select(turns, change[i], first_result[i]);
      before[i] = select(turns, h.number(0), before[i]);
      change[i] = select(turns, second_h * symbol(Argument::state, n_ + i), change[i]);
    }
  }

  std::vector<Assignment> stores;
  for (std::size_t sum = 0; sum < 2; ++sum) {
    const Expr first = from_table(first_weights[sum]);
    const Expr second = from_table(second_weights[sum]);
    for (std::size_t i = 0; i < n_; ++i) {
      const Expr share = first * first_result[i] + second * change[i];
      stores.push_back({{Argument::result, stores.size()}, share.id});
    }
  }
  all_substeps_ = workspace_.compiled.kernel(stores, Graph::zero,
                                             Lanes(lanes, {Argument::work, Argument::result}));
}

// Turns the changes before the last substep, in the result argument, into those after the next.
void MidpointRules::build_one_substep() {
  table_.resize(2 * (first_change_slot + n_));
  std::vector<Id> point(n_);
  for (std::size_t i = 0; i < n_; ++i)
    point[i] = (symbol(Argument::state, i) + symbol(Argument::work, first_change_slot + i)).id;
  const std::vector<Id> slope =
      workspace_.compiled.rhs_at(symbol(Argument::work, time_slot).id, point);
  const Expr stride = symbol(Argument::work, stride_slot);
  std::vector<Assignment> stores;
  for (std::size_t i = 0; i < n_; ++i) {
    const Expr next = symbol(Argument::result, i) + stride * Expr(*stride.graph, slope[i]);
    stores.push_back({{Argument::result, i}, next.id});
  }
  one_substep_ = workspace_.compiled.kernel(stores, Graph::zero,
                                            Lanes(lanes, {Argument::work, Argument::result}));
}

void MidpointRules::take_substeps(double t, double h, double* start) {
  const std::size_t n = n_;
  const double* slope = start + n;
  Vec4* before = &table_[first_change_slot];
  Vec4* change = before + first_change_slot + n;
  Vec4* first_result = shares_.data();
  Vec4 substeps = h * first_substep;
  for (std::size_t i = 0; i < n; ++i) {
    before[i] = Vec4{};
    change[i] = substeps * slope[i];
  }
  for (std::size_t k = 1; k <= 2 * rules; ++k) {
    Vec4* work = change - first_change_slot;
    work[time_slot] = t + h * slope_shares[k - 1];
    work[stride_slot] = 2 * substeps;
    one_substep_(workspace_.parameters.data(), start, numbers(before), 0, numbers(work));
    std::swap(before, change);
    if (!has_turn(k)) continue;
    const auto turns = turning(k) != 0;
    substeps = turns ? h * second_substep : substeps;
    for (std::size_t i = 0; i < n; ++i) {
      first_result[i] = turns ? change[i] : first_result[i];
      before[i] = turns ? 0 : before[i];
      change[i] = turns ? substeps * slope[i] : change[i];
    }
  }
  for (std::size_t i = 0; i < n; ++i) {
    const Vec4 first = first_result[i];
    for (std::size_t sum = 0; sum < 2; ++sum)
      shares_[sum * n + i] = first_weights[sum] * first + second_weights[sum] * change[i];
  }
}

// Sums the lanes; writes the end of the step and its slopes, and returns the error.
void MidpointRules::build_finish() {
  const auto sum = [&](std::size_t slot) {
    const auto lane = [&](std::size_t k) { return symbol(Argument::work, slot * lanes + k); };
    return (lane(0) + lane(1)) + (lane(2) + lane(3));
  };
  std::vector<Id> end, errors;
  for (std::size_t i = 0; i < n_; ++i) {
    end.push_back((symbol(Argument::state, i) + sum(i)).id);
    errors.push_back(sum(n_ + i).id);
  }
  std::vector<Assignment> stores;
  assign_all(stores, {Argument::result}, end);
  assign_all(stores, {Argument::result, n_},
             workspace_.compiled.rhs_at((symbol(Argument::time) + symbol(Argument::step)).id, end));
  finish_ = workspace_.compiled.kernel(stores, workspace_.compiled.mean_square(errors, end));
}

Polynomial MidpointRules::interpolate(double t, double h, Hermite& hermite) {
  for (std::size_t k = 1; k + 1 < Hermite::nodes.size(); ++k)
    step(t, Hermite::nodes[k] * h, hermite.point(0), hermite.point(k));
  return hermite.interpolate(h);
}

Plan MidpointRules::sequential_plan() {
  Plan plan{.order = estimate_order};
  PlanWriter step(plan, Plan::step);
  Plan::Sum whole, error;
  for (std::size_t j = 1; j <= rules; ++j) {
    std::vector<Plan::Vector> before;
    Plan::Vector change = step.combine({{}, {{substep(j), Plan::start_rhs}}, 1});
    for (std::size_t k = 1; k < 2 * j; ++k) {
      const Plan::Vector slope =
          step.rhs(static_cast<double>(k) * substep(j), step.combine({{Plan::start, change}}));
      before = {std::exchange(change, step.combine({before, {{2 * substep(j), slope}}, 1}))};
    }
    whole.terms.push_back({extrapolation_weight(j), change});
    error.terms.push_back({error_weight(j), change});
  }
  step.combine({{Plan::start, step.combine(whole)}}, Plan::end);
  // The slope at the end counts only if it is not finite.
  const Plan::Vector slope = step.rhs(1, Plan::end, Plan::end_rhs);
  step.measure(step.combine({{step.combine(error)}, {{epsilon * epsilon, slope}}, 1}));
  PlanWriter(plan, Plan::outline).cubic(Plan::start_rhs, Plan::end_rhs);
  return plan;
}

}  // namespace odesmith
