#include "ensemble/bands.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/option_names.hpp"
#include "base/source.hpp"

namespace odesmith {
namespace {

constexpr std::size_t values_per_tier = 1 << 20;  // Of all sketches together.
constexpr std::size_t min_capacity = 256, max_capacity = 1 << 16;

}  // namespace

void QuantileSketch::add(double value, std::size_t tier) {
  if (tier >= tiers_.size()) tiers_.resize(tier + 1);
  tiers_[tier].values.push_back(value);
  for (std::size_t k = tier; tiers_[k].values.size() >= capacity_; ++k) {
    if (k + 1 == tiers_.size()) tiers_.emplace_back();
    auto& [values, keeps_odd] = tiers_[k];
    // A higher tier is mostly two sorted halves.
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::is_sorted(values.begin(), middle) && std::is_sorted(middle, values.end())
        ? std::inplace_merge(values.begin(), middle, values.end())
        : std::sort(values.begin(), values.end());
    for (std::size_t i = keeps_odd ? 1 : 0; i < values.size(); i += 2)
      tiers_[k + 1].values.push_back(values[i]);
    keeps_odd = !keeps_odd;
    values.clear();
  }
}

std::vector<double> QuantileSketch::quantiles(std::span<const double> levels) const {
  struct Entry {
    double value, rank;
  };
  std::vector<Entry> entries;
  for (std::size_t k = 0; k < tiers_.size(); ++k) {
    for (const double value : tiers_[k].values)
      entries.push_back({value, std::ldexp(1, static_cast<int>(k))});
  }
  std::vector<double> result(levels.size(), std::numeric_limits<double>::quiet_NaN());
  if (entries.empty()) return result;
  std::ranges::stable_sort(entries, {}, &Entry::value);
  double count = 0;
  for (Entry& entry : entries) {
    const double weight = entry.rank;
    entry.rank = count + (weight - 1) / 2;
    count += weight;
  }
  for (std::size_t j = 0; j < levels.size(); ++j) {
    const double rank =
        std::clamp(levels[j] * (count - 1), entries.front().rank, entries.back().rank);
    const auto above = std::ranges::lower_bound(entries, rank, {}, &Entry::rank);
    const auto below = above->rank == rank ? above : above - 1;
    result[j] = below == above ? above->value
                               : std::lerp(below->value, above->value,
                                           (rank - below->rank) / (above->rank - below->rank));
  }
  return result;
}

void BandCollector::add(const Sweep& part) {
  const std::size_t width = part.names.size();
  std::vector<double>& times = bands_.times;
  if (bands_.variables.empty()) {
    bands_.time.name = part.time_name;
    for (const std::string& name : part.names) bands_.variables.push_back({name});
    const std::size_t cells = part.rows * width;
    cells_.assign(
        cells,
        QuantileSketch(std::clamp(values_per_tier / cells, min_capacity, max_capacity) / 2 * 2));
  }
  const auto tier = static_cast<std::size_t>(std::countr_zero(part.weight));
  for (std::size_t run = 0; run < part.runs; ++run) {
    if (part.troubles.contains(part.first_run + run)) continue;
    const auto own = std::span(part.times).subspan(run * part.rows, part.rows);
    if (times.empty()) times.assign(own.begin(), own.end());
    if (!std::ranges::equal(own, times)) {
      refuse(
          "quantiles need runs with the same times, and these stop early or differ in their span",
          "give " + option("at") + " with times that every run reaches");
    }
    bands_.runs += part.weight;
    for (std::size_t cell = 0; cell < cells_.size(); ++cell)
      cells_[cell].add(part.values[run * cells_.size() + cell], tier);
  }
}

Bands BandCollector::result() const {
  Bands bands = bands_;
  for (const QuantileSketch& cell : cells_)
    std::ranges::copy(cell.quantiles(bands.levels), std::back_inserter(bands.values));
  return bands;
}

}  // namespace odesmith
