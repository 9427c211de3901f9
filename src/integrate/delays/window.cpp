#include "integrate/delays/window.hpp"

#include <numbers>

namespace odesmith {
namespace {

constexpr std::size_t top_degree = reading_terms - 1;
// The highest Chebyshev coefficient is this share of the highest power's. Those that are left out
// are taken for a fifth of it.
constexpr double tail_share = 0.2 / (1U << (top_degree - 1));
constexpr std::size_t few_pieces = 4;
constexpr double negligible_negative = 3;  // In tolerances.

struct Chebyshev {
  std::array<double, reading_terms> nodes;  // From -1 to 1.
  // The coefficients of each node's Lagrange polynomial.
  std::array<std::array<double, reading_terms>, reading_terms> lagrange;
};

Chebyshev make_chebyshev() {
  std::array<long double, reading_terms> x{};
  for (std::size_t j = 0; j < reading_terms; ++j)
    x[j] = -std::cos(std::numbers::pi * static_cast<double>(j) / top_degree);
  Chebyshev result{};
  for (std::size_t j = 0; j < reading_terms; ++j) {
    std::array<long double, reading_terms> c{1};
    for (std::size_t m = 0; m < reading_terms; ++m) {
      for (std::size_t k = reading_terms; m != j && k-- > 0;)
        c[k] = ((k > 0 ? c[k - 1] : 0) - x[m] * c[k]) / (x[j] - x[m]);
    }
    result.nodes[j] = static_cast<double>(x[j]);
    for (std::size_t k = 0; k < reading_terms; ++k)
      result.lagrange[j][k] = static_cast<double>(c[k]);
  }
  return result;
}

// Odd and even powers are summed apart, which halves the wait.
[[gnu::always_inline]] inline Vec4 sum_of_powers(const double* c, std::size_t degree, Vec4 theta) {
  const Vec4 square = theta * theta;
  std::size_t k = degree & ~std::size_t{1};
  Vec4 even = Vec4{} + c[k];
  Vec4 odd = Vec4{} + (k < degree ? c[k + 1] : 0);
  for (; k > 0; k -= 2) {
    even = even * square + c[k - 2];
    odd = odd * square + c[k - 1];
  }
  return even + odd * theta;
}

const Chebyshev& chebyshev() {
  static const Chebyshev table = make_chebyshev();
  return table;
}

}  // namespace

Window::Window(Workspace& workspace, const History& history, const Lag& lag)
    : workspace_(workspace), history_(history), lag_(lag) {}

double Window::piece_length(double t) {
  first_ = history_.find(t, first_);
  const double per_size = history_[first_].per_size;
  return per_size > 0 ? 1 / per_size : 0;
}

// A node at the top of the range belongs to the piece below it, since a break may lie there.
void Window::place_nodes(Interval range) {
  const double centre = (range.low + range.high) / 2;
  const double radius = range.width() / 2;
  const double* nodes = chebyshev().nodes.data();
  times_ = {centre + radius * load_vec4(nodes), centre + radius * load_vec4(nodes + 4)};
  times_[0] = larger(times_[0], Vec4{} + range.low);
  times_[1] = -larger(-times_[1], Vec4{} - range.high);
  first_ = history_.find(range.low, first_);
  last_ = history_.find(range.high, first_);
  while (last_ > first_ && history_[last_].start == range.high) --last_;
}

[[gnu::always_inline]] inline Window::Samples Window::stored_values(std::size_t signal) const {
  Samples values{};
  if (last_ - first_ >= few_pieces) {
    for (std::size_t j = 0, piece = first_; j < reading_terms; ++j) {
      const double t = times_[j / 4][j % 4];
      while (piece < last_ && history_[piece + 1].start < t) ++piece;
      values[j / 4][j % 4] = history_.value(piece, signal, t);
    }
    return values;
  }
  // Each piece is evaluated at all nodes, and counts at those after its start.
  for (std::size_t piece = first_; piece <= last_; ++piece) {
    const auto& [start, per_size, degree, offset] = history_[piece];
    const double* c = history_.terms(piece, signal) + 1;
    const Samples theta{(times_[0] - start) * per_size, (times_[1] - start) * per_size};
    const Samples sum{sum_of_powers(c, degree, theta[0]), sum_of_powers(c, degree, theta[1])};
    const double from = piece == first_ ? -infinity : start;
    values = {times_[0] > from ? sum[0] : values[0], times_[1] > from ? sum[1] : values[1]};
  }
  return values;
}

double Window::allowed(std::size_t signal, double size) const {
  return std::max({history_.terms(first_, signal)[0], history_.terms(last_, signal)[0],
                   workspace_.rtol() * size});
}

double Window::polynomial(const Lag::Reading& reading, double time) const {
  const double* own = slots() + lag_.first_slot;
  const double u = (time - own[Lag::centre]) * own[Lag::scale];
  const double* c = slots() + reading.slot;
  const double square = u * u;
  return ((c[0] + c[1] * u) + (c[2] + c[3] * u) * square) +
         ((c[4] + c[5] * u) + (c[6] + c[7] * u) * square) * (square * square);
}

// The nodes could miss what the steps of the past have followed closely.
double Window::error_at_joints(const Lag::Reading& reading) const {
  double error = 0;
  for (std::size_t piece = first_ + 1; piece <= last_; ++piece) {
    const double stored = history_.terms(piece, reading.signal)[1];
    error = std::max(error, std::abs(polynomial(reading, history_[piece].start) - stored));
  }
  return error;
}

double Window::fit(Interval range) {
  place_nodes(range);
  double* own = slots() + lag_.first_slot;
  own[Lag::centre] = (range.low + range.high) / 2;
  own[Lag::scale] = range.width() > 0 ? 2 / range.width() : 0;
  const double blur = 8 * epsilon * range.magnitude() * own[Lag::scale];
  const auto& lagrange = chebyshev().lagrange;
  double worst = 0;
  for (const Lag::Reading& reading : lag_.readings) {
    const Samples values = stored_values(reading.signal);
    // Differences keep a constant exact.
    const Samples change{values[0] - values[0][0], values[1] - values[0][0]};
    const auto part = [&](std::size_t half, std::size_t first) {
      const auto term = [&](std::size_t j) {
        return change[half][j] * load_vec4(lagrange[4 * half + j].data() + first);
      };
      return (term(0) + term(1)) + (term(2) + term(3));
    };
    const Vec4 low = part(0, 0) + part(1, 0) + Vec4{values[0][0]};
    const Vec4 high = part(0, 4) + part(1, 4);
    const double rise = largest_of(larger(magnitude(change[0]), magnitude(change[1])));
    double* c = slots() + reading.slot;
    store_vec4(low, c);
    store_vec4(high, c + 4);
    const double limit = allowed(reading.signal, std::abs(low[0])) + blur * rise;
    c[reading_terms] = negligible_negative * limit;
    worst =
        std::max(worst, std::max(tail_share * std::abs(high[3]), error_at_joints(reading)) / limit);
  }
  return worst;
}

Window::Refit Window::refit(Interval range, Interval read) {
  const auto sample = [&](const Lag::Reading& reading, std::size_t j) {
    return polynomial(reading, read.low + read.width() * (1 + chebyshev().nodes[j]) / 2);
  };
  earlier_.clear();
  for (const Lag::Reading& reading : lag_.readings) {
    for (std::size_t j = 0; j < reading_terms; ++j) earlier_.push_back(sample(reading, j));
  }
  Refit result{0, fit(range)};
  const double* earlier = earlier_.data();
  for (const Lag::Reading& reading : lag_.readings) {
    const double limit = slots()[reading.slot + reading_terms] / negligible_negative;
    for (std::size_t j = 0; j < reading_terms; ++j) {
      const double change = std::abs(sample(reading, j) - *earlier++) / limit;
      if (!(change <= result.change)) result.change = change;
    }
  }
  return result;
}

double Window::error_over(Interval range) {
  place_nodes(range);
  const double blur = range.width() > 0 ? 16 * epsilon * range.magnitude() / range.width() : 0;
  double worst = 0;
  for (const Lag::Reading& reading : lag_.readings) {
    double error = error_at_joints(reading);
    Interval values{infinity, -infinity};
    const Samples stored = stored_values(reading.signal);
    for (std::size_t j = 0; j < reading_terms; ++j) {
      const double value = stored[j / 4][j % 4];
      error = std::max(error, std::abs(polynomial(reading, times_[j / 4][j % 4]) - value));
      values = {std::min(values.low, value), std::max(values.high, value)};
    }
    worst = std::max(worst,
                     error / (allowed(reading.signal, values.magnitude()) + blur * values.width()));
  }
  return worst;
}

void Window::touch(double time, double stored, bool is_from_below, const double* kept) {
  std::size_t piece = history_.find(stored, first_);
  while (is_from_below && piece > 0 && history_[piece].start == stored) --piece;
  first_ = piece;
  double* own = slots() + lag_.first_slot;
  own[Lag::centre] = time;
  own[Lag::scale] = 1;
  for (const Lag::Reading& reading : lag_.readings) {
    double* c = slots() + reading.slot;
    std::fill_n(c, reading_terms, 0);
    const bool is_kept = kept != nullptr && reading.value != Graph::zero;
    c[0] = is_kept ? *kept++ : history_.value(piece, reading.signal, stored);
    const double rate = history_.rate(piece, reading.signal, stored);
    c[1] = std::isfinite(rate) ? rate : 0;
    c[reading_terms] = negligible_negative * history_.terms(piece, reading.signal)[0];
  }
}

}  // namespace odesmith
