#include "integrate/linearised/tangents.hpp"

#include "integrate/linearised/linear_bdf.hpp"
#include "integrate/linearised/stretch.hpp"
#include "numeric/vec4.hpp"

namespace odesmith {
namespace {

// Solves M s' = J s + B q forwards, where q are the changes of the slots.
class TangentSweep final : LinearEquations {
 public:
  TangentSweep(LoggedRun& run, std::span<const Probe> probes, const DerivativeTolerance& tolerance,
               Matrix& result)
      : run_(run),
        system_(run.linearised()),
        probes_(probes),
        result_(result),
        n_(system_.n),
        width_(4 * vec4s_for(result.columns())),
        rtol_(tolerance.rtol),
        slack_(tolerance.rtol / run.job().tolerance.rtol),
        changes_(system_.count * width_),
        per_size_(width_, 1),
        sums_(width_),
        floors_(n_),
        used_(system_.count),
        budget_(run.step_budget()) {
    for (std::size_t k = 0; k < tolerance.sizes.size(); ++k) per_size_[k] = 1 / tolerance.sizes[k];
  }

  bool run(const Matrix& seeds) {
    for (std::size_t k = 0; k < seeds.columns(); ++k) {
      for (std::size_t j = 0; j < seeds.rows(); ++j)
        lanes(system_.varied_variables[j])[k] += seeds(j, k);
    }
    for (std::size_t p = 0; p < run_.page_count(); ++p) {
      RunLog::Page& page = run_.page(p);
      if (p == 0) assign(system_.setup, page, page.entries[0]);
      const auto& entries = page.entries;
      for (std::size_t first = 0; first < entries.size() && next_ < probes_.size();) {
        std::size_t last = first + 1;
        const bool is_step = entries[first].kind == RunLog::Kind::step;
        while (is_step && last < entries.size() && entries[last].kind == RunLog::Kind::step) ++last;
        const std::size_t rows = last < entries.size() ? entries[last].rows : page.rows;
        if (is_step) stretch_.assign(page, first, last, n_);
        if (!(is_step ? follow(rows) : pass(page, entries[first], rows))) return false;
        first = last;
      }
    }
    return next_ == probes_.size() && std::isfinite(total_);
  }

 private:
  double* lanes(std::size_t variable) { return changes_.data() + variable * width_; }

  void assign(LinearMap& map, RunLog::Page& page, const RunLog::Entry& entry) {
    map.evaluate(page.numbers.data() + entry.slots, page.numbers.data() + entry.point, entry.t);
    scratch_.assign(map.rows() * width_, 0);
    for (std::size_t i = 0; i < map.rows(); ++i)
      map.add_product(i, 1, changes_.data(), width_, &scratch_[i * width_]);
    for (std::size_t i = 0; i < map.rows(); ++i)
      std::copy_n(&scratch_[i * width_], width_, lanes(map.targets[i]));
  }

  // Most slots change in only one direction.
  void find_used_lanes() {
    for (std::size_t v = n_; v < system_.count; ++v) {
      std::size_t first = 0, last = width_;
      while (last > 0 && lanes(v)[last - 1] == 0) --last;
      while (first < last && lanes(v)[first] == 0) ++first;
      used_[v] = {first, last};
    }
  }

  void add_forcing(std::size_t i, double* target) {
    const LinearMap& rhs = system_.rhs;
    for (std::size_t k = rhs.starts[i + 1]; k > rhs.starts[i] && rhs.columns[k - 1] >= n_;) {
      --k;
      const auto [first, last] = used_[rhs.columns[k]];
      const double* source = lanes(rhs.columns[k]);
      const double value = rhs.values[k];
      if (value == 0) continue;  // A slot of a branch that is not taken may be undefined.
      for (std::size_t lane = first; lane < last; ++lane) target[lane] += value * source[lane];
    }
  }

  bool settle(RunLog::Page& page, const RunLog::Entry& entry) {
    assign(system_.hoisted, page, entry);
    if (!system_.system.has_algebraic) return true;
    if (!system_.pin_states(&page.numbers[entry.slots], &page.numbers[entry.point], entry.t))
      return false;
    find_used_lanes();
    for (std::size_t i = 0; i < n_; ++i) {
      const double factor = system_.mass[i] * LinearisedSystem::pinning_shift;
      for (std::size_t lane = 0; lane < width_; ++lane) lanes(i)[lane] *= factor;
      if (factor == 0) add_forcing(i, lanes(i));
    }
    system_.lu->solve(changes_.data(), width_);
    return true;
  }

  // An instant that moves takes the states with it (Galan, Feehery and Barton, Appl. Numer. Math.
  // 31 (1999) 17-47).
  bool pass(RunLog::Page& page, const RunLog::Entry& entry, std::size_t rows) {
    double* slots = page.numbers.data() + entry.slots;
    double* states = page.numbers.data() + entry.point;
    double* shift = lanes(system_.time_variable());
    const auto move = [&](double sign) {
      for (std::size_t i = 0; i < n_; ++i) {
        for (std::size_t k = 0; k < width_; ++k) lanes(i)[k] += sign * states[n_ + i] * shift[k];
      }
    };
    switch (entry.kind) {
      case RunLog::Kind::notes: assign(system_.notes[entry.index], page, entry); break;
      case RunLog::Kind::action: assign(system_.actions[entry.index], page, entry); break;
      case RunLog::Kind::crossing: {
        LinearMap& map = system_.crossings;
        map.evaluate(slots, states, entry.t);
        const double factor = -1 / map.values[map.columns.size() + entry.index];
        if (std::isfinite(factor))
          map.add_product(entry.index, factor, changes_.data(), width_, shift);
        move(1);
        break;
      }
      case RunLog::Kind::schedule:
        system_.schedules.evaluate(slots, states, entry.t);
        system_.schedules.add_product(2 * entry.index, entry.count, changes_.data(), width_, shift);
        system_.schedules.add_product(2 * entry.index + 1, 1, changes_.data(), width_, shift);
        move(1);
        break;
      case RunLog::Kind::unshift:
        move(-1);
        std::fill_n(shift, width_, 0);
        break;
      default:
        if (!settle(page, entry)) return false;
    }
    while (next_ < probes_.size() && probes_[next_].row < rows) read_row(slots, states);
    return true;
  }

  void read_row(double* slots, double* states) {
    const std::size_t row = probes_[next_].row;
    system_.outputs.evaluate(slots, states, run_.times()[row]);
    for (; next_ < probes_.size() && probes_[next_].row == row; ++next_) {
      std::ranges::fill(sums_, 0);
      system_.outputs.add_product(probes_[next_].output, 1, changes_.data(), width_, sums_.data());
      for (std::size_t k = 0; k < result_.columns(); ++k) total_ += result_(next_, k) = sums_[k];
    }
  }

  // Goes over the stretch, and reads the probes of the rows below `rows`.
  bool follow(std::size_t rows) {
    const double from = stretch_.from(), length = stretch_.to() - from;
    find_used_lanes();
    bdf_.restart({changes_.data(), n_ * width_}, stretch_.reach_ahead(from));
    while (true) {
      while (next_ < probes_.size() && probes_[next_].row < rows) {
        const double place = stretch_.place_of(run_.times()[probes_[next_].row]);
        if (place - from > bdf_.position()) break;
        bdf_.interpolate(place - from, changes_.data());
        stretch_.evaluate(place);
        read_row(stretch_.slots(), stretch_.states());
      }
      if (next_ == probes_.size() || bdf_.position() >= length) break;
      if (!budget_.allows_step() ||
          !bdf_.step(*this, length, stretch_.reach_ahead(from + bdf_.position())))
        return false;
    }
    std::copy_n(bdf_.solution(), n_ * width_, changes_.begin());
    return true;
  }

  bool solve(double x, double shift, double* y) override {
    const double place = stretch_.from() + x;
    stretch_.evaluate(place);
    system_.rhs.evaluate(stretch_.slots(), stretch_.states(), stretch_.time_at(place));
    if (!system_.lu->factor(shift)) return false;
    // A state that has stayed at zero has no scale, and gets the least of the others'.
    const double* atol = stretch_.atol();
    double least = infinity;
    for (std::size_t i = 0; i < n_; ++i) {
      if (atol[i] > min_tolerance) least = std::min(least, slack_ * atol[i]);
    }
    if (least == infinity) least = rtol_ * atol_per_scale;
    for (std::size_t i = 0; i < n_; ++i) {
      floors_[i] = atol[i] > min_tolerance ? slack_ * atol[i] : least;
      if (system_.mass[i] == 0) std::fill_n(y + i * width_, width_, 0);
      add_forcing(i, y + i * width_);
    }
    system_.lu->solve(y, width_);
    return true;
  }

  // Each direction must pass by itself.
  double error(const double* y, const double* other) override {
    std::ranges::fill(sums_, 0);
    double* __restrict sums = sums_.data();
    for (std::size_t i = 0; i < n_; ++i, y += width_, other += width_) {
      const double floor = floors_[i];
      for (std::size_t k = 0; k < width_; k += 4) {
        const Vec4 value = load_vec4(y + k);
        const Vec4 ratio = (value - load_vec4(other + k)) /
                           (rtol_ * magnitude(value) + floor * load_vec4(&per_size_[k]));
        store_vec4(load_vec4(sums + k) + ratio * ratio, sums + k);
      }
    }
    double largest = 0;
    for (const double sum : sums_) {
      if (std::isnan(sum)) return infinity;
      largest = std::max(largest, sum);
    }
    return std::sqrt(largest / static_cast<double>(n_));
  }

  LoggedRun& run_;
  LinearisedSystem& system_;
  std::span<const Probe> probes_;
  Matrix& result_;
  std::size_t n_, width_;
  double rtol_, slack_;
  AlignedVector changes_;  // The lanes of each variable.
  std::vector<double> per_size_, sums_, floors_, scratch_;
  std::vector<std::pair<std::size_t, std::size_t>> used_;
  Stretch stretch_;
  LinearBdf bdf_;
  SweepBudget budget_;
  std::size_t next_ = 0;  // The next probe.
  double total_ = 0;      // Of all results, to see whether they are finite.
};

}  // namespace

bool tangents_along(LoggedRun& run, const Matrix& seeds, std::span<const Probe> probes,
                    const DerivativeTolerance& tolerance, Matrix& result) {
  result.reset(probes.size(), seeds.columns());
  if (seeds.columns() == 0) return true;
  return run.linearised().delayed.empty() &&
         TangentSweep(run, probes, tolerance, result).run(seeds);
}

}  // namespace odesmith
