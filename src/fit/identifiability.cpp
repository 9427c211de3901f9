#include "fit/identifiability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace odesmith {
namespace {

using Status = Uncertainty::Status;
using Vector = std::vector<double>;

constexpr double same_value = 1e-3;  // Values within this share of each other count as equal.
constexpr double negligible_rise =
    1e-3;  // The cost may rise by this chi-square and count as level.
constexpr double test_move = 0.3;

// The directions are in reduced echelon form: each is 1 at its pivot, where the others are 0.
struct Echelon {
  std::vector<Vector> directions;
  std::vector<std::size_t> pivots;
};

Echelon echelon(std::vector<Vector> directions) {
  std::vector<std::size_t> pivots;
  for (Vector& direction : directions) {
    std::size_t pivot = 0;
    for (std::size_t j = 0; j < direction.size(); ++j) {
      if (std::abs(direction[j]) > (1 - same_value) * std::abs(direction[pivot])) pivot = j;
    }
    const double size = direction[pivot];
    for (double& entry : direction) entry /= size;
    for (Vector& other : directions) {
      const double multiple = &other == &direction ? 0 : other[pivot];
      for (std::size_t j = 0; multiple != 0 && j < other.size(); ++j)
        other[j] -= multiple * direction[j];
    }
    pivots.push_back(pivot);
  }
  // Powers and weights in models are simple fractions; the test of the cost will tell.
  for (Vector& direction : directions) {
    for (double& entry : direction) entry = std::round(12 * entry) / 12;
  }
  return {std::move(directions), std::move(pivots)};
}

class Entanglement {
 public:
  Entanglement(WorkerPool& pool, const MultistartResult& findings, const Uncertainty& uncertainty)
      : pool_(pool), findings_(findings), uncertainty_(uncertainty), x_(findings.best.x) {}

  // Finds what stays the same along all unseen directions, as products of powers or as weighted
  // sums.
  std::vector<std::string> invariants(bool products) const {
    std::vector<Vector> directions;
    for (std::size_t d = 0; d < uncertainty_.unseen.columns(); ++d) {
      const auto column = uncertainty_.unseen.column(d);
      Vector& direction = directions.emplace_back(column.begin(), column.end());
      for (std::size_t j = 0; j < x_.size() && products; ++j)
        direction[j] = direction[j] == 0 ? 0 : direction[j] / x_[j];
    }
    const Echelon basis = echelon(std::move(directions));
    if (!are_level(basis, products)) return {};
    std::vector<std::string> found;
    for (std::size_t j = 0; j < x_.size(); ++j) {
      if (uncertainty_.status[j] != Status::entangled || std::ranges::count(basis.pivots, j) > 0)
        continue;
      std::vector<std::pair<std::size_t, double>> terms{{j, 1}};
      for (std::size_t d = 0; d < basis.pivots.size(); ++d) {
        if (basis.directions[d][j] != 0)
          terms.emplace_back(basis.pivots[d], -basis.directions[d][j]);
      }
      if (terms.size() > 1) found.push_back(written(terms, products));
    }
    return found;
  }

 private:
  // The linearisation cannot tell a product from a sum, so long steps are tried. Those that share
  // no unknown, as in different experiments, are taken at once.
  bool are_level(const Echelon& basis, bool products) const {
    Vector x = x_;
    for (std::size_t d = 0; d < basis.pivots.size(); ++d) {
      const Vector& direction = basis.directions[d];
      bool overlaps = false, moves = false;
      for (std::size_t j = 0; j < x.size(); ++j) overlaps |= direction[j] != 0 && x[j] != x_[j];
      if (overlaps && !is_level(std::exchange(x, x_))) return false;
      for (std::size_t j = 0; j < x.size(); ++j) {
        if (direction[j] == 0) continue;
        const double move = test_move * direction[j];
        x[j] = products ? x_[j] * std::exp(move) : x_[j] + move * std::abs(x_[basis.pivots[d]]);
        moves |= x[j] != x_[j];
      }
      if (!moves) return false;
    }
    return is_level(std::move(x));
  }

  bool is_level(Vector x) const {
    Linearisation point{std::move(x)};
    const Optimum& best = findings_.best;
    return std::isfinite(norm(point.x)) &&
           pool_.objective().evaluate(findings_.evaluation, point) &&
           std::abs(point.cost - best.cost) <=
               negligible_rise * cost_unit(pool_, best) + 2 * best.slack;
  }

  std::string written(const std::vector<std::pair<std::size_t, double>>& terms,
                      bool products) const {
    std::string text;
    double value = products ? 1 : 0;
    bool subtracts = false;
    for (const auto& [j, weight] : terms) {
      const std::string name = printable(pool_.problem().unknowns[j].name);
      const std::string size = std::abs(weight) == 1 ? "" : fmt::format("{:.3g}", std::abs(weight));
      if (products) {
        text += fmt::format("{}{}{}{}",
                            text.empty() ? ""
                            : weight < 0 ? "/"
                                         : "·",
                            name, size.empty() ? "" : "^", size);
      } else {
        text += fmt::format("{}{}{}{}",
                            text.empty() ? ""
                            : weight < 0 ? " - "
                                         : " + ",
                            size, size.empty() ? "" : " ", name);
      }
      value = products ? value * std::pow(x_[j], weight) : value + weight * x_[j];
      subtracts |= weight < 0;
    }
    const char* kind =
        products ? (subtracts ? "ratio" : "product") : (subtracts ? "difference" : "sum");
    return fmt::format("the {} {} (= {:.4g})", kind, text, value);
  }

  WorkerPool& pool_;
  const MultistartResult& findings_;
  const Uncertainty& uncertainty_;
  const Vector& x_;
};

}  // namespace

std::optional<std::string> status_note(const std::string& name, Status status, double value) {
  if (status == Status::no_effect)
    return name + " has no effect on what was measured, so the data cannot determine it";
  if (status != Status::on_bound) return std::nullopt;
  return fmt::format("{} ends on its bound, {}; the other errors are those with it held there",
                     name, value);
}

std::vector<std::string> identifiability_notes(WorkerPool& pool, const MultistartResult& findings,
                                               const Uncertainty& uncertainty) {
  std::vector<std::string> notes;
  std::vector<std::string> entangled;
  std::vector<std::string> vague;
  const Vector& x = findings.best.x;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const Unknown& unknown = pool.problem().unknowns[j];
    const std::string name = quote(unknown.name);
    const Status status = uncertainty.status[j];
    if (auto note = status_note(name, status, x[j])) notes.push_back(std::move(*note));
    if (status == Status::entangled) entangled.push_back(name);
    // A value that may have either sign can be well determined near zero.
    const double size =
        unknown.bounds.low >= 0 ? x[j] : std::max(std::abs(x[j]), typical_size(unknown));
    if (uncertainty.errors[j] > size) vague.push_back(name);
  }
  if (!uncertainty.has_errors)
    notes.emplace_back("there are no more measurements than parameters, so no errors can be given");
  if (!vague.empty()) {
    notes.push_back(
        fmt::format("the data hardly determine {}: the standard error exceeds the value; {} shows "
                    "which side is open",
                    in_words(vague), option("profile")));
  }
  if (entangled.empty()) return notes;
  const Entanglement entanglement(pool, findings, uncertainty);
  std::vector<std::string> invariants = entanglement.invariants(true);
  if (invariants.empty()) invariants = entanglement.invariants(false);
  if (invariants.empty()) invariants = {"a combination of them"};
  notes.push_back(
      fmt::format("{} are not identifiable: only {} {} determined; fix {} of them, or measure more",
                  in_words(entangled), in_words(invariants), invariants.size() == 1 ? "is" : "are",
                  uncertainty.unseen.columns()));
  return notes;
}

std::string rival_note(WorkerPool& pool, const Optimum& best, const Optimum& rival) {
  const auto& unknowns = pool.problem().unknowns;
  const auto is_same = [](double a, double b) {
    return std::abs(a - b) <= same_value * std::abs(a);
  };
  std::vector<std::string> values;
  std::vector<std::string> exchanges;
  for (std::size_t j = 0; j < best.x.size(); ++j) {
    if (is_same(best.x[j], rival.x[j])) continue;
    values.push_back(fmt::format("{} = {:.4g}", printable(unknowns[j].name), rival.x[j]));
    for (std::size_t i = 0; i < j; ++i) {
      if (is_same(best.x[i], rival.x[j]) && is_same(best.x[j], rival.x[i]))
        exchanges.push_back(quote(unknowns[i].name) +
                            (exchanges.empty() ? " can be exchanged with " : " with ") +
                            quote(unknowns[j].name));
    }
  }
  const double rise = (rival.cost - best.cost - rival.slack - best.slack) / cost_unit(pool, best);
  if (rise > negligible_rise)
    return fmt::format("a second optimum fits almost as well (chi-square {} higher): {}",
                       rounded(rise, 2), in_words(values));
  return fmt::format(
      "{}a second optimum fits equally well, with {}; the one nearest the guess is reported",
      exchanges.empty() ? "" : in_words(exchanges) + ": ", in_words(values));
}

}  // namespace odesmith
