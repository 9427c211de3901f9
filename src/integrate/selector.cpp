#include "integrate/selector.hpp"

#include <algorithm>

namespace odesmith {
namespace {

// The step times the spectral radius, as a share of the explicit method's stability limit.
constexpr double stiff_above = 0.5, nearly_stiff_above = 0.35;
constexpr double calm_below = 0.25, nearly_calm_below = 4;

// A review costs about one explicit step, so they grow rarer while no change is near.
constexpr std::int64_t shortest_interval = 3;
constexpr std::int64_t watchful_interval = 12, longest_interval = 48;
constexpr std::int64_t rarer_in_lanes = 4;  // There a review costs about ten steps.
constexpr double fewest_steps_worth_a_switch = 20;
constexpr std::int64_t shortest_useful_stay = 12;

// The span in decay times, and how nearly a decaying mode's product points against it.
constexpr double stiff_from_the_start = 2000, decay_cosine = 0.9;
constexpr std::int64_t first_stiff_interval = 32;  // Time for the transient to pass.
constexpr double usual_stability_limit = 4;        // Until an explicit method has been built.

constexpr double lopsided_lead = 30, lost_lead = 1e-3;
constexpr int min_products = 3, max_products = 60;

constexpr std::size_t few_rows = 256;  // Lanes land on each, so more leave no room for long steps.
constexpr std::size_t max_late_rows = 1'000'000;  // Those within a few long steps wait in memory.
constexpr double tightest_reuse =
    2e-12;  // Below it, only a method chosen for it keeps rounding down.

// Crossings are crowded where so many come within so many steps. In a smaller system the instants
// cost more than the steps, whatever the method.
constexpr std::int64_t crowd_crossings = 16, crowd_steps = 512;
constexpr std::size_t min_crowded_states = 50;

}  // namespace

Selector::Selector(Workspace& workspace, const Method& method)
    : workspace_(workspace), asked_(method), direction_(workspace.n), product_(workspace.n) {}

void Selector::use(const Method& method) {
  const int variant = method.variant != nullptr ? method.variant(demand_.rtol) : 0;
  auto& stepper = built_[{&method, variant}];
  if (!stepper) stepper = method.make(workspace_, variant);
  current_ = &method;
  stepper_ = stepper.get();
}

// The choice reads the whole graph, so it is kept while the demand stays.
void Selector::use_choice(Stiffness stiffness) {
  auto& [demand, method] = chosen_[static_cast<std::size_t>(stiffness)];
  if (demand != demand_) {
    demand = demand_;
    method = &choose_method(asked_, stiffness, demand, workspace_);
  }
  use(*method);
}

void Selector::begin(const Job& job, double t, double span) {
  const Tolerance& tolerance = job.tolerance;
  demand_ = {
      .rtol = std::max(tolerance.rtol, tolerance.rtol < tightest_reuse ? 0 : tolerance.method_rtol),
      .allows_long_steps = job.rows_per_step == 0 && !job.is_dense &&
                           job.times.size() <= (workspace_.in_lanes ? few_rows : max_late_rows)};
  const bool switching = asked_.kind == Method::Kind::switching;
  const bool reviews = switching && !workspace_.system.has_algebraic && workspace_.n > 0;
  std::ranges::fill(direction_, 0);
  stiff_ =
      workspace_.system.has_algebraic || (reviews && asked_.name == "auto" && looks_stiff(t, span));
  switching ? use_choice(stiff_ ? Stiffness::present : Stiffness::never_met) : use(asked_);
  stability_limit_ = usual_stability_limit;
  interval_ = stiff_ ? first_stiff_interval : shortest_interval;
  steps_to_review_ = reviews ? interval_ : std::numeric_limits<std::int64_t>::max();
  switched_at_ = -shortest_useful_stay;
  votes_ = 0;
  votes_needed_ = 1;
  crossings_ = 0;
  counted_from_ = workspace_.counts.steps;
}

// Whether a mode decays so fast, for the length of the run, that an explicit method would be built
// only to be left again. A fast oscillation is no such sign.
bool Selector::looks_stiff(double t, double span) {
  const double stiff_radius = stiff_from_the_start / std::abs(span);
  if (!(spectral_radius(t, infinity) > stiff_radius)) return false;
  (*jacobian_product_)(workspace_.parameters.data(), workspace_.now, product_.data(), t,
                       direction_.data());
  double along = 0, length = 0, product_length = 0;
  for (std::size_t i = 0; i < workspace_.n; ++i) {
    const double x = direction_[i] / workspace_.weight(i);
    const double product = span * product_[i] / workspace_.weight(i);
    along += x * product;
    length += x * x;
    product_length += product * product;
  }
  return along < -decay_cosine * std::sqrt(length) * std::sqrt(product_length);
}

// Power iteration, in the norm that the tolerances weight. It goes on from where it last ended.
double Selector::spectral_radius(double t, double stiff_radius) {
  if (!jacobian_product_) {
    jacobian_product_ = workspace_.compiled.kernel_by_rows([](const CompiledSystem::Rows& rows) {
      return tangents(rows.graph, rows.rates, [&](Slot slot) {
        return slot.argument == Argument::state ? rows.graph.symbol(Argument::work, slot.index)
                                                : Graph::zero;
      });
    });
  }
  const std::size_t n = workspace_.n;
  const auto multiply = [&](double least_weight) {
    double size = 0;
    (*jacobian_product_)(workspace_.parameters.data(), workspace_.now, product_.data(), t,
                         direction_.data());
    for (std::size_t i = 0; i < n; ++i) {
      if (workspace_.weight(i) <= least_weight) product_[i] = 0;
      size = std::max(size, std::abs(product_[i]) / workspace_.weight(i));
    }
    const double scale = size > 0 && size < infinity ? 1 / size : 0;
    for (std::size_t i = 0; i < n; ++i) direction_[i] = scale > 0 ? scale * product_[i] : 0;
    return size;
  };
  // The first product only purges the start; two more even out an oscillating pair of eigenvalues.
  // Where the weights differ hugely, slow modes get a lead that a stiff one needs more to make up.
  // A state that has stayed at zero has no scale, and its lead may be too long. It is then left
  // out.
  double radius = 0;
  for (const double least_weight : {0.0, min_tolerance}) {
    for (std::size_t i = 0; i < n; ++i) {
      const double irregular = static_cast<double>((i * 7 + 3) % 11) - 5.4;
      direction_[i] += 0.01 * irregular * workspace_.weight(i);
    }
    double last = 0, lead = 1;
    bool is_lopsided = false;
    for (int products = 1; products <= max_products; ++products) {
      const double before = std::exchange(last, multiply(least_weight));
      radius = std::sqrt(before) * std::sqrt(last);
      lead *= last / stiff_radius;
      is_lopsided |= lead > lopsided_lead;
      const bool is_emerging = last > std::max(stiff_radius, lopsided_lead * before);
      const bool may_hide =
          radius < stiff_radius && (is_emerging || (is_lopsided && lead > lost_lead));
      if (products >= min_products && !may_hide) return radius;
    }
  }
  return radius;
}

bool Selector::review(double t, double size, double remaining) {
  // With delays, an explicit step is hardly cheaper than an implicit one.
  if (stiff_ && !workspace_.system.delays.empty()) {
    steps_to_review_ = std::numeric_limits<std::int64_t>::max();
    return false;
  }
  if (!stiff_) stability_limit_ = stepper_->stability_limit();
  bool vote = false;
  std::int64_t longest = longest_interval;
  if (remaining > fewest_steps_worth_a_switch * size) {
    const double share =
        size * spectral_radius(t, stiff_above * stability_limit_ / size) / stability_limit_;
    vote = stiff_ ? share < calm_below : share > stiff_above;
    if (stiff_ && share < nearly_calm_below) longest = watchful_interval;
    if (!stiff_ && share > nearly_stiff_above) longest = shortest_interval;
  }
  votes_ = vote ? votes_ + 1 : 0;
  if (workspace_.in_lanes) longest *= rarer_in_lanes;
  interval_ = vote ? shortest_interval : std::min(2 * interval_, longest);
  steps_to_review_ = interval_;
  // One long step past a saddle looks like stiffness, so that takes one more vote.
  if (votes_ < votes_needed_ + (stiff_ ? 0 : 1)) return false;

  // A method that was soon left again needs more votes next time, which ends any dithering.
  // Crowded crossings each set off a transient, and would do the same.
  const bool brief = workspace_.counts.steps - switched_at_ < shortest_useful_stay * votes_needed_;
  votes_needed_ = brief || demand_.is_crowded ? 2 * votes_needed_ : 1;
  votes_ = 0;
  switched_at_ = workspace_.counts.steps;
  stiff_ = !stiff_;
  use_choice(stiff_ ? Stiffness::present : Stiffness::past);
  return true;
}

bool Selector::note_crossing() {
  if (demand_.is_crowded || ++crossings_ < crowd_crossings) return false;
  crossings_ = 0;
  const std::int64_t steps = workspace_.counts.steps;
  if (steps - std::exchange(counted_from_, steps) > crowd_steps ||
      workspace_.system.block_size() < min_crowded_states || workspace_.in_lanes ||
      asked_.name != "auto" || !workspace_.system.delays.empty())
    return false;
  demand_.is_crowded = true;
  const Method* before = current_;
  use_choice(stiff_ ? Stiffness::present : Stiffness::past);
  return current_ != before;
}

bool Selector::give_up_series() {
  if (asked_.kind != Method::Kind::switching || current_->name != "taylor") return false;
  demand_.allows_series = false;
  use_choice(Stiffness::never_met);
  return true;
}

void Selector::keep(Archive& archive) {
  archive(demand_, current_, stiff_, stability_limit_, steps_to_review_, interval_, switched_at_,
          votes_, votes_needed_, crossings_, counted_from_, direction_);
  use(*current_);
  stepper_->keep(archive);
}

}  // namespace odesmith
