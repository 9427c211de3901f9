// The left null space of the stoichiometric matrix, by sparse elimination. Where a reaction has a
// single reactant or product, eliminating with that one keeps all weights positive, as in Farkas's
// algorithm (Schuster and Höfer, J. Chem. Soc. Faraday Trans. 87 (1991) 2561-2566).

#include "analyse/conservation.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "expr/traverse.hpp"

namespace odesmith {
namespace {

using SparseSum = std::map<std::size_t, double>;

constexpr double cancelled = 1e-10;  // Of the terms of a sum, this share is taken as rounding.
constexpr std::size_t max_eliminations = 20'000'000;
constexpr int largest_multiple = 100;

void add_multiple(SparseSum& sum, double factor, const SparseSum& other) {
  for (const auto& [key, value] : other) {
    double& entry = sum[key];
    entry += factor * value;
    if (std::abs(entry) <= cancelled * std::abs(factor * value)) sum.erase(key);
  }
}

class NullSpace {
 public:
  void add(std::size_t species, SparseSum changes) {
    for (const auto& [reaction, change] : changes) rows_of_[reaction].insert(rows_.size());
    rows_.push_back({{{species, 1.0}}, std::move(changes)});
  }

  /// The result is empty if it takes too much work.
  std::optional<std::vector<SparseSum>> basis() {
    for (const bool keeps_signs : {true, true, false}) {
      for (const auto& [reaction, rows] : rows_of_) {
        if (!rows.empty()) eliminate(reaction, keeps_signs);
        if (work_ > max_eliminations) return std::nullopt;
      }
    }
    std::vector<SparseSum> laws;
    for (Row& row : rows_) {
      if (!row.weights.empty()) laws.push_back(std::move(row.weights));
    }
    return laws;
  }

 private:
  struct Row {
    SparseSum weights, changes;  // By species, and by reaction.
  };

  void eliminate(std::size_t reaction, bool keeps_signs) {
    const std::vector<std::size_t> rows(rows_of_[reaction].begin(), rows_of_[reaction].end());
    const auto gains = [&](std::size_t row) { return rows_[row].changes[reaction] > 0; };
    const auto gaining = std::ranges::count_if(rows, gains);
    const auto has_company = [&](std::size_t row) {
      return (gains(row) ? gaining : std::ssize(rows) - gaining) > 1;
    };
    const std::size_t chosen = *std::ranges::min_element(rows, {}, [&](std::size_t row) {
      return std::pair(has_company(row), rows_[row].weights.size() + rows_[row].changes.size());
    });
    if (keeps_signs && has_company(chosen)) return;
    const Row pivot = std::exchange(rows_[chosen], {});
    for (const auto& [other, change] : pivot.changes) rows_of_[other].erase(chosen);
    for (const std::size_t place : rows) {
      if (place == chosen) continue;
      Row& row = rows_[place];
      const double factor = -row.changes[reaction] / pivot.changes.at(reaction);
      add_multiple(row.weights, factor, pivot.weights);
      add_multiple(row.changes, factor, pivot.changes);
      for (const auto& [other, change] : pivot.changes) {
        if (row.changes.contains(other)) {
          rows_of_[other].insert(place);
        } else {
          rows_of_[other].erase(place);
        }
      }
      work_ += pivot.weights.size() + pivot.changes.size();
    }
  }

  std::vector<Row> rows_;
  std::map<std::size_t, std::set<std::size_t>> rows_of_;  // By reaction.
  std::size_t work_ = 0;
};

bool is_positive_sum(const SparseSum& law) {
  return std::ranges::all_of(law, [](const auto& term) { return term.second > 0; });
}

// Adds positive laws to each of the others, where that cancels all its negative weights.
void prefer_positive(std::vector<SparseSum>& laws) {
  std::unordered_map<std::size_t, const SparseSum*> shortest;  // By species.
  for (const SparseSum& law : laws) {
    if (!is_positive_sum(law)) continue;
    for (const auto& [species, weight] : law) {
      const SparseSum*& known = shortest[species];
      if (known == nullptr || law.size() < known->size()) known = &law;
    }
  }
  for (SparseSum& law : laws) {
    if (is_positive_sum(law)) continue;
    for (const double sign : {1.0, -1.0}) {
      SparseSum sum;
      add_multiple(sum, sign, law);
      for (const auto& [species, weight] : law) {
        const auto term = sum.find(species);
        if (term == sum.end() || term->second > 0 || !shortest.contains(species)) continue;
        add_multiple(sum, -term->second / shortest[species]->at(species), *shortest[species]);
      }
      if (!is_positive_sum(sum)) continue;
      law = std::move(sum);
      break;
    }
  }
}

// Scales the weights to the least whole numbers, if there are small ones, with the first positive.
void make_whole(SparseSum& law) {
  double least = HUGE_VAL;
  for (const auto& [species, weight] : law) least = std::min(least, std::abs(weight));
  least = std::copysign(least, law.begin()->second);
  for (auto& [species, weight] : law) weight /= least;
  for (int multiple = 1; multiple <= largest_multiple; ++multiple) {
    const auto is_whole = [&](const auto& term) {
      const double weight = multiple * term.second;
      return std::abs(weight - std::round(weight)) <= cancelled * std::abs(weight);
    };
    if (!std::ranges::all_of(law, is_whole)) continue;
    for (auto& [species, weight] : law) weight = std::round(multiple * weight);
    return;
  }
}

// The result is empty if they vary during a run.
std::optional<SparseSum> changes_of(const Equations& model, const MassBalance& balance,
                                    std::span<const double> values,
                                    const std::set<Slot>& set_by_events) {
  const auto value = [&](Id id) {
    const auto is_set = [&](std::size_t i) {
      return set_by_events.contains({Argument::parameter, i});
    };
    return model.graph[id].is_parameter_only() &&
                   std::ranges::none_of(symbols_in(model.graph, id, Argument::parameter), is_set)
               ? parameter_only_value(model, id, values)
               : std::nan("");
  };
  const double scale = value(balance.factor) / value(balance.volume);
  SparseSum changes;
  for (const auto& [reaction, stoichiometry] : balance.terms) {
    const double change = scale * value(stoichiometry);
    if (!std::isfinite(change)) return std::nullopt;
    add_multiple(changes, change, {{reaction, 1.0}});
  }
  return changes;
}

}  // namespace

void add_conserved(const Equations& model, std::span<const double> values, Check& check) {
  std::set<Slot> set_by_events;
  for (const Event& event : model.events) {
    for (const Assignment& assignment : event.assignments) set_by_events.insert(assignment.slot);
  }
  NullSpace space;
  for (const MassBalance& balance : model.balances) {
    if (auto changes = changes_of(model, balance, values, set_by_events))
      space.add(balance.state, std::move(*changes));
  }
  auto laws = space.basis();
  if (!laws) {
    check.warnings.emplace_back("the reactions are too many to find what they conserve");
    return;
  }
  prefer_positive(*laws);
  std::ranges::sort(*laws);
  for (SparseSum& law : *laws) {
    make_whole(law);
    Check::Conserved& sum = check.conserved.emplace_back();
    for (const auto& [index, weight] : law) {
      const State& state = model.states[index];
      sum.weights.emplace_back(state.name, weight);
      sum.total += weight * values[state.initial_value];
      sum.is_set_by_events |= set_by_events.contains({Argument::state, index});
    }
  }
}

}  // namespace odesmith
