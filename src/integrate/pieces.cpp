#include "odesmith/pieces.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/interval.hpp"
#include "integrate/polynomial.hpp"

namespace odesmith {
namespace {

constexpr double plot_tolerance = 2e-3;  // Of a state's range; about one pixel.
constexpr double flat_share = 1e-6;      // A range below this share of the size is not drawn.
constexpr double noise_share = 1e-10;
constexpr double max_divisions = 32;
constexpr std::size_t max_divided_values = 1'000'000;  // Beyond it, the steps are points enough.

Polynomial polynomial_of(const Pieces& pieces, std::size_t k) {
  const std::size_t first = k == 0 ? 0 : pieces.ends[k - 1];
  const double* start = pieces.coefficients.data() + first;
  return {start, start + pieces.states, pieces.states,
          (pieces.ends[k] - first) / pieces.states - 1};
}

}  // namespace

void Pieces::clear() {
  breaks.clear();
  sizes.clear();
  ends.clear();
  coefficients.clear();
}

void Pieces::add(double from, double to, double size, const double* start, const double* powers,
                 std::size_t degree) {
  if (!breaks.empty()) breaks.pop_back();
  // Steps can be finer than the doubles near their time. The last of those stays.
  if (!breaks.empty() && breaks.back() >= from) {
    from = breaks.back();
    breaks.pop_back();
    sizes.pop_back();
    ends.pop_back();
    coefficients.resize(ends.empty() ? 0 : ends.back());
  }
  breaks.insert(breaks.end(), {from, to});
  sizes.push_back(size);
  coefficients.insert(coefficients.end(), start, start + states);
  coefficients.insert(coefficients.end(), powers, powers + degree * states);
  ends.push_back(coefficients.size());
}

void Pieces::append(const Pieces& later, std::size_t count) {
  states = count;
  std::vector<double> powers;
  for (std::size_t k = 0; k < later.sizes.size(); ++k) {
    const Polynomial piece = polynomial_of(later, k);
    powers.clear();
    for (std::size_t power = 0; power < piece.degree; ++power)
      std::copy_n(piece.coefficients + power * piece.n, count, std::back_inserter(powers));
    add(later.breaks[k], later.breaks[k + 1], later.sizes[k], piece.start, powers.data(),
        piece.degree);
  }
}

std::size_t Pieces::degree() const {
  std::size_t highest = 0;
  for (std::size_t k = 0; k < sizes.size(); ++k)
    highest = std::max(highest, polynomial_of(*this, k).degree);
  return highest;
}

void Pieces::evaluate(double t, double* y) const {
  const auto next = std::partition_point(breaks.begin() + 1, breaks.end() - 1, [&](double one) {
    return sizes[0] > 0 ? one <= t : one >= t;
  });
  const auto k = static_cast<std::size_t>(next - breaks.begin()) - 1;
  const double theta = (t - breaks[k]) / sizes[k];
  const Polynomial piece = polynomial_of(*this, k);
  if (std::abs(theta) <= 2) return piece.evaluate(theta, y);
  // Far beyond a piece, coefficients that are only rounding errors would outgrow the rest.
  for (std::size_t i = 0; i < states; ++i) {
    double largest = 0, sum = 0;
    for (std::size_t power = 1; power <= piece.degree; ++power)
      largest = std::max(largest, std::abs(piece.coefficient(power, i)));
    for (std::size_t power = piece.degree; power > 0; --power) {
      const double term = piece.coefficient(power, i);
      sum = (sum + (std::abs(term) > noise_share * largest ? term : 0)) * theta;
    }
    y[i] = piece.start[i] + sum;
  }
}

std::vector<double> Pieces::plot_times(bool divides_first) const {
  const std::size_t count = sizes.size();
  std::vector<double> times;
  if (count * states > max_divided_values) {
    std::ranges::unique_copy(breaks, std::back_inserter(times));
    return times;
  }
  // The states at the thirds of each piece, and at its end.
  std::vector<double> points(3 * count * states);
  std::vector<Interval> ranges;
  ranges.reserve(states);
  for (std::size_t i = 0; i < states; ++i) ranges.push_back({coefficients[i], coefficients[i]});
  for (std::size_t k = 0; k < count; ++k) {
    const double kept = (breaks[k + 1] - breaks[k]) / sizes[k];
    polynomial_of(*this, k).evaluate(std::array{kept / 3, 2 * kept / 3, kept},
                                     &points[3 * k * states]);
  }
  for (std::size_t place = 0; place < points.size(); place += states) {
    for (std::size_t i = 0; i < states; ++i) {
      const double value = points[place + i];
      ranges[i] = {std::min(ranges[i].low, value), std::max(ranges[i].high, value)};
    }
  }
  times.reserve(4 * count + 1);
  for (std::size_t k = 0; k < count; ++k) {
    const double* start = polynomial_of(*this, k).start;
    const double* later = &points[3 * k * states];
    double bend = 0;  // A line over the whole piece misses by 9/8 of a second difference.
    for (std::size_t i = 0; i < states && (divides_first || k > 0); ++i) {
      const double b = later[i], c = later[states + i];
      const double second =
          std::max(std::abs(start[i] - 2 * b + c), std::abs(b - 2 * c + later[2 * states + i]));
      const double range = ranges[i].width() + flat_share * ranges[i].magnitude();
      if (second > bend * range) bend = second / range;
    }
    const double parts =
        std::clamp(std::ceil(std::sqrt(9.0 / 8 * bend / plot_tolerance)), 1.0, max_divisions);
    for (int part = 0; part < static_cast<int>(parts); ++part)
      times.push_back(breaks[k] + (breaks[k + 1] - breaks[k]) * (part / parts));
  }
  times.push_back(breaks.back());
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

}  // namespace odesmith
