#include "fit/starts.hpp"

#include <algorithm>
#include <map>

#include "base/random.hpp"
#include "fit/objective.hpp"

namespace odesmith {
namespace {

// How far a guess is taken to be off, in decades; the starts take these in turns.
constexpr std::array reaches{1.0, 2.0, 0.5, 3.0};
constexpr double wrong_sign_chance = 0.1;

double draw_within(Interval range, bool logarithmic, RandomStream& random) {
  const double u = random.uniform();
  return logarithmic ? std::pow(range.low, 1 - u) * std::pow(range.high, u)
                     : range.low + u * range.width();
}

double draw_from(const Prior& prior, RandomStream& random) {
  double z = prior.shape == Shape::normal ? random.normal() : std::log(random.uniform());
  if (prior.shape == Shape::laplace) z *= random.sign();
  const double value = prior.centre + prior.width * z;
  return prior.logarithmic ? std::exp(value) : value;
}

double draw(const Unknown& unknown, double decades, RandomStream& random) {
  if (unknown.start_prior) return draw_from(*unknown.start_prior, random);
  const Interval range = unknown.start_range.value_or(unknown.bounds);
  if (range.width() < infinity && (unknown.logarithmic || random.uniform() < 0.5))
    return draw_within(
        range, unknown.logarithmic.value_or(true) && range.low > 0 && !unknown.starts_linear,
        random);

  const double size = unknown.guess != 0 ? std::abs(unknown.guess) : typical_size(unknown);
  const bool flips = random.uniform() < (unknown.guess == 0 ? 0.5 : wrong_sign_chance);
  const bool negative = range.high <= 0 || (range.low < 0 && (unknown.guess < 0) != flips);
  const Interval sizes = negative ? Interval{-range.high, -range.low} : range;
  const double factor = std::pow(10, decades);
  const auto allowed = [&](double value) { return std::clamp(value, sizes.low, sizes.high); };
  return (negative ? -1 : 1) *
         draw_within({allowed(size / factor), allowed(size * factor)}, true, random);
}

// "k@3" is the copy of "k" in one experiment.
std::string_view parameter_of(const Unknown& unknown) {
  return std::string_view(unknown.name).substr(0, unknown.name.find('@'));
}

std::map<std::string_view, std::size_t> count_copies(const Problem& problem) {
  std::map<std::string_view, std::size_t> counts;
  for (const Unknown& unknown : problem.unknowns) ++counts[parameter_of(unknown)];
  return counts;
}

}  // namespace

std::size_t independent_draws(const Problem& problem) {
  std::size_t draws = 0;
  for (const auto& [name, count] : count_copies(problem))
    draws += count > few_experiments ? 1 : count;
  return draws;
}

std::vector<double> random_start(const Problem& problem, std::uint64_t seed, std::size_t index,
                                 std::span<const double> centre) {
  RandomStream random(seed, index);
  std::vector<double> x;
  x.reserve(problem.unknowns.size());
  const auto copies = count_copies(problem);
  std::map<std::string_view, RandomStream> first_draws;
  for (const Unknown& given : problem.unknowns) {
    Unknown unknown = given;
    unknown.guess = centre[x.size()];
    const auto [first, is_first] = first_draws.try_emplace(parameter_of(given), random);
    RandomStream again = first->second;
    const bool repeats = !is_first && copies.at(first->first) > few_experiments;
    x.push_back(
        std::clamp(draw(unknown, reaches[index / 2 % reaches.size()], repeats ? again : random),
                   unknown.bounds.low, unknown.bounds.high));
  }
  return x;
}

}  // namespace odesmith
