#include "integrate/linearised/adjoint.hpp"

#include <utility>

#include "integrate/linearised/echoes.hpp"
#include "integrate/linearised/stretch.hpp"
#include "numeric/matrix.hpp"

namespace odesmith {
namespace {

// Solves M l' = -J'l and m' = -B'l backwards, where l and m are the sum's derivatives by the states
// and by the slots. At an instant it takes the transposes of what tangents.cpp does, last first.
class AdjointSweep final : LinearEquations {
 public:
  AdjointSweep(LoggedRun& run, std::span<const Probe> probes, std::span<const double> weights,
               const DerivativeTolerance& tolerance)
      : run_(run),
        system_(run.linearised()),
        probes_(probes),
        weights_(weights),
        n_(system_.n),
        rtol_(tolerance.rtol),
        duals_(system_.count),
        per_size_(system_.count),
        by_history_(n_),
        echoes_(system_.delayed.size()),
        budget_(run.step_budget()),
        left_(probes.size()) {
    // A state that has stayed at zero has no scale, and gets the largest of the others'.
    const double largest = std::ranges::max(run.peaks());
    for (std::size_t i = 0; i < n_; ++i)
      per_size_[i] = 1 / (run.peaks()[i] > 0 ? run.peaks()[i] : largest > 0 ? largest : 1);
    for (std::size_t j = 0; j < tolerance.sizes.size(); ++j)
      per_size_[system_.varied_variables[j]] = tolerance.sizes[j] > 0 ? 1 / tolerance.sizes[j] : 0;
    for (const auto& one : system_.delayed) per_size_[one.variable] = per_size_[one.state];
  }

  bool run(std::vector<double>& gradient) {
    RunLog::Page& first_page = run_.page(0);
    note_slots(first_page.numbers.data() + first_page.entries[0].slots);
    for (std::size_t p = run_.page_count(); p-- > 0;) {
      RunLog::Page& page = run_.page(p);
      const auto& entries = page.entries;
      for (std::size_t last = entries.size(); last > 0;) {
        std::size_t first = last - 1;
        const bool is_step = entries[first].kind == RunLog::Kind::step;
        while (is_step && first > 0 && entries[first - 1].kind == RunLog::Kind::step) --first;
        if (is_step) stretch_.assign(page, first, last, n_);
        if (!(is_step ? follow(entries[first].rows) : pass(page, entries[first]))) return false;
        last = first;
      }
      if (p > 0) continue;
      for (std::size_t i = 0; i < n_; ++i) duals_[i] += by_history_[i];
      assign(system_.setup, page, entries[0]);
    }
    gradient.clear();
    for (const std::size_t variable : system_.varied_variables)
      gradient.push_back(duals_[variable]);
    return std::ranges::all_of(gradient, [](double one) { return std::isfinite(one); });
  }

 private:
  // A slot that follows the varied ones has its own value for a size.
  void note_slots(const double* slots) {
    for (std::size_t slot = 0; slot < system_.slot_variables.size(); ++slot) {
      const std::size_t variable = system_.slot_variables[slot];
      if (variable != no_variable && per_size_[variable] == 0)
        per_size_[variable] = std::isnormal(slots[slot]) ? 1 / std::abs(slots[slot]) : 1;
    }
    for (const auto& one : system_.delayed) {
      lags_.push_back(evaluate(system_.system.graph, std::array{one.lag},
                               [&](Slot slot) { return slots[slot.index]; })[0]);
    }
  }

  void assign(LinearMap& map, RunLog::Page& page, const RunLog::Entry& entry) {
    map.evaluate(page.numbers.data() + entry.slots, page.numbers.data() + entry.point, entry.t);
    scratch_.resize(map.rows());
    for (std::size_t i = 0; i < map.rows(); ++i)
      scratch_[i] = std::exchange(duals_[map.targets[i]], 0);
    for (std::size_t i = 0; i < map.rows(); ++i) map.add_row(i, scratch_[i], duals_.data());
  }

  // Adds `factor` times row `i` of B to the slots' part of `y`.
  void add_forcing(std::size_t i, double factor, double* y) const {
    const LinearMap& rhs = system_.rhs;
    for (std::size_t k = rhs.starts[i + 1]; k > rhs.starts[i] && rhs.columns[k - 1] >= n_; --k)
      y[rhs.columns[k - 1]] += factor * rhs.values[k - 1];
  }

  // Hands what depends on the algebraic states to the variables that determine them.
  bool eliminate_algebraic(double* slots, double* states, double t) {
    if (!system_.system.has_algebraic) return true;
    if (!system_.pin_states(slots, states, t)) return false;
    system_.lu->solve_transposed(duals_.data());
    for (std::size_t i = 0; i < n_; ++i) {
      if (system_.mass[i] == 0) add_forcing(i, duals_[i], duals_.data());
      duals_[i] *= system_.mass[i] * LinearisedSystem::pinning_shift;
    }
    return true;
  }

  bool pass(RunLog::Page& page, const RunLog::Entry& entry) {
    double* slots = page.numbers.data() + entry.slots;
    double* states = page.numbers.data() + entry.point;
    while (left_ > 0 && probes_[left_ - 1].row >= entry.rows) add_row(slots, states);
    double& shift = duals_[system_.time_variable()];
    const auto along_rates = [&] { return dot({states + n_, n_}, {duals_.data(), n_}); };
    switch (entry.kind) {
      case RunLog::Kind::notes: assign(system_.notes[entry.index], page, entry); break;
      case RunLog::Kind::action: assign(system_.actions[entry.index], page, entry); break;
      case RunLog::Kind::crossing: {
        LinearMap& map = system_.crossings;
        map.evaluate(slots, states, entry.t);
        const double factor = -1 / map.values[map.columns.size() + entry.index];
        const double total = std::exchange(shift, 0) + along_rates();
        if (std::isfinite(factor)) map.add_row(entry.index, factor * total, duals_.data());
        break;
      }
      case RunLog::Kind::schedule: {
        const double total = std::exchange(shift, 0) + along_rates();
        system_.schedules.evaluate(slots, states, entry.t);
        system_.schedules.add_row(2 * entry.index, entry.count * total, duals_.data());
        system_.schedules.add_row(2 * entry.index + 1, total, duals_.data());
        break;
      }
      case RunLog::Kind::unshift: shift = -along_rates(); break;
      default:
        if (!eliminate_algebraic(slots, states, entry.t)) return false;
        assign(system_.hoisted, page, entry);
    }
    return true;
  }

  // What a row makes of a change of each variable by its own size is the scale of the tolerances.
  void add_row(double* slots, double* states) {
    const std::size_t row = probes_[left_ - 1].row;
    LinearMap& map = system_.outputs;
    map.evaluate(slots, states, run_.times()[row]);
    for (; left_ > 0 && probes_[left_ - 1].row == row; --left_) {
      const std::size_t output = probes_[left_ - 1].output;
      map.add_row(output, weights_[left_ - 1], duals_.data());
      for (std::size_t k = map.starts[output]; k < map.starts[output + 1]; ++k) {
        const std::size_t i = map.columns[k];
        const double size = i < n_ && states[i] != 0 ? std::abs(states[i]) : 1 / per_size_[i];
        scale_ = std::max(scale_, std::abs(weights_[left_ - 1] * map.values[k]) * size);
      }
    }
  }

  // Goes back over the stretch, whose rows are those from `first_row` on.
  bool follow(std::size_t first_row) {
    for (double place = stretch_.to();;) {
      const bool has_row = left_ > 0 && probes_[left_ - 1].row >= first_row;
      const double next =
          has_row ? stretch_.place_of(run_.times()[probes_[left_ - 1].row]) : stretch_.from();
      if (next < place && scale_ > 0 && !go_back(place, place - next)) return false;
      if (!has_row) return true;
      stretch_.evaluate(place = next);
      add_row(stretch_.slots(), stretch_.states());
    }
  }

  bool go_back(double place, double length) {
    origin_ = place;
    stretch_.evaluate(place);
    if (!eliminate_algebraic(stretch_.slots(), stretch_.states(), stretch_.time_at(place)))
      return false;
    bdf_.restart(duals_, stretch_.reach_back(place));
    keep_echoes(0);
    while (bdf_.position() < length) {
      const double here = place - bdf_.position();
      double longest = stretch_.reach_back(here);
      for (const double lag : lags_)
        longest = std::min({longest, lag, echoes_.reach_back(stretch_.time_at(here) + lag)});
      if (!budget_.allows_step() || !bdf_.step(*this, length, longest)) return false;
      keep_echoes(bdf_.order());
    }
    std::copy_n(bdf_.solution(), duals_.size(), duals_.begin());
    for (std::size_t i = 0; i < n_; ++i) duals_[i] *= system_.mass[i];
    // Before the start, a past value is the initial one. No stretch reads both sides of the start.
    for (std::size_t r = 0; r < lags_.size(); ++r) {
      const double sum = std::exchange(duals_[system_.delayed[r].variable], 0);
      if (stretch_.time_at(place - length / 2) - lags_[r] < run_.job().experiment->start)
        by_history_[system_.delayed[r].state] += sum;
    }
    return true;
  }

  void keep_echoes(std::size_t order) {
    if (lags_.empty()) return;
    const double t = stretch_.time_at(origin_ - bdf_.position());
    if (order == 0) system_.rhs.evaluate(stretch_.slots(), stretch_.states(), t);
    scratch_.assign(duals_.size(), 0);
    for (std::size_t i = 0; i < n_; ++i) add_forcing(i, bdf_.solution()[i], scratch_.data());
    // The variables of the past values rise from beyond the states, so this overwrites none of
    // them.
    for (std::size_t r = 0; r < lags_.size(); ++r)
      scratch_[r] = scratch_[system_.delayed[r].variable];
    echoes_.add(t, order, scratch_.data());
  }

  bool solve(double x, double shift, double* y) override {
    const double t = stretch_.time_at(origin_ - x);
    stretch_.evaluate(origin_ - x);
    system_.rhs.evaluate(stretch_.slots(), stretch_.states(), t);
    if (!system_.lu->factor(shift)) return false;
    for (std::size_t i = 0; i < n_; ++i) y[i] *= system_.mass[i];
    for (std::size_t r = 0; r < lags_.size(); ++r)
      y[system_.delayed[r].state] += echoes_.at(t + lags_[r], r);
    system_.lu->solve_transposed(y);
    for (std::size_t i = 0; i < n_; ++i) add_forcing(i, y[i], y);
    const double inverse = 1 / shift;
    for (std::size_t v = n_; v < duals_.size(); ++v) y[v] *= inverse;
    return true;
  }

  // The states and the slots are judged apart, so that many of one kind hide no error of the other.
  double error(const double* y, const double* other) override {
    const double floor = atol_per_scale * scale_;
    const auto ratio = [&](std::size_t v) {
      return (y[v] - other[v]) / (std::abs(y[v]) + floor * per_size_[v]);
    };
    const std::size_t slots = system_.time_variable() - n_;
    double states_sum = 0, slots_sum = 0;
    for (std::size_t i = 0; i < n_; ++i) states_sum += system_.mass[i] * ratio(i) * ratio(i);
    for (std::size_t v = n_; v < n_ + slots; ++v) slots_sum += ratio(v) * ratio(v);
    return std::sqrt(states_sum / static_cast<double>(n_) +
                     slots_sum / static_cast<double>(std::max<std::size_t>(slots, 1))) /
           rtol_;
  }

  LoggedRun& run_;
  LinearisedSystem& system_;
  std::span<const Probe> probes_;
  std::span<const double> weights_;
  std::size_t n_;
  double rtol_;
  std::vector<double> duals_;  // The sum's derivative by each variable.
  std::vector<double> per_size_, by_history_, lags_, scratch_;
  Echoes echoes_;
  Stretch stretch_;
  LinearBdf bdf_;
  SweepBudget budget_;
  std::size_t left_;  // So many probes lie ahead.
  double scale_ = 0;
  double origin_ = 0;  // The place at which the steps began.
};

}  // namespace

bool adjoint_along(LoggedRun& run, std::span<const Probe> probes, std::span<const double> weights,
                   const DerivativeTolerance& tolerance, std::vector<double>& gradient) {
  return AdjointSweep(run, probes, weights, tolerance).run(gradient);
}

}  // namespace odesmith
