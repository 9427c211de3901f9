// Where setting all switches to what they call for goes round in circles, their values are
// searched: first by turning one at a time, as in Murty's least-index rule (Opsearch 11 (1974)
// 123-130), then by the number of changes.

#include <algorithm>
#include <set>

#include "expr/traverse.hpp"
#include "integrate/events/iteration.hpp"
#include "numeric/digraph.hpp"

namespace odesmith {
namespace {

constexpr std::size_t descents_per_switch = 8, max_enumerated = 4096;

// What each slot reads, and after the slots each algebraic state.
Adjacency dependences_at_an_instant(const System& system) {
  Adjacency needs(system.slots + system.block_size());
  const auto add = [&](std::size_t vertex, Id value) {
    for (const Id id : Subgraph(system.graph, std::array{value})) {
      const Node node = system.graph[id];
      if (node.is_symbol(Argument::parameter)) needs[vertex].push_back(node.slot().index);
      if (node.is_symbol(Argument::state) && node.slot().index < system.block_size())
        needs[vertex].push_back(system.slots + node.slot().index);
    }
  };
  for (const ZeroCrossing& one : system.zero_crossings) add(one.held, one.event_function);
  for (const auto& [slot, value] : system.hoisted) add(slot.index, value);
  for (const Event& event : system.events) {
    if (event.phase != Event::Phase::relations && event.phase != Event::Phase::bodies) continue;
    for (const auto& [slot, value] : event.assignments) add(slot.index, value);
  }
  for (std::size_t i = 0; i < system.block_size(); ++i) {
    if (system.state(i).algebraic) add(system.slots + i, system.rhs[i]);
  }
  return needs;
}

}  // namespace

struct EventIteration::Search {
  double t;
  std::vector<std::size_t> group;
  std::vector<double> states;  // The guesses that each trial starts from.
  Values first{}, best{};
  Values wanted{};  // What the last trial called for.
  Fit fit = Fit::none;
  std::set<Values> tried{};
};

// The switches in the loops of `switches`, or in all loops if there are none.
std::vector<std::size_t> EventIteration::coupled_with(std::span<const std::size_t> switches) {
  const System& system = workspace_.system;
  if (loops_.empty()) {
    std::vector<std::size_t> loop_of(system.slots + system.block_size());
    for (const auto& group : strong_components(dependences_at_an_instant(system))) {
      for (const std::size_t vertex : group) loop_of[vertex] = group.size() > 1 ? group[0] + 1 : 0;
    }
    for (const ZeroCrossing& one : system.zero_crossings) loops_.push_back(loop_of[one.held]);
  }
  std::vector<std::size_t> group;
  for (std::size_t i = 0; i < loops_.size(); ++i) {
    const auto is_beside = [&](std::size_t j) { return loops_[j] == loops_[i]; };
    if (loops_[i] != 0 && (switches.empty() || std::ranges::any_of(switches, is_beside)))
      group.push_back(i);
  }
  return group;
}

// These show a loop that is singular, as that of two brakes which hold one shaft. It has a solution
// where one of them is just about to slip.
std::vector<std::size_t> EventIteration::undefined_in_loops() {
  std::vector<std::size_t> undefined;
  for (std::size_t i = 0; i < crossings_.size(); ++i) {
    if (!std::isfinite(crossings_.event_function(i)) && !coupled_with(std::array{i}).empty())
      undefined.push_back(i);
  }
  return undefined;
}

EventIteration::Fit EventIteration::try_values(Search& search, const Values& values) {
  const double t = search.t;
  search.tried.insert(values);
  search.wanted = values;
  std::ranges::copy(search.states, workspace_.now);
  for (std::size_t k = 0; k < values.size(); ++k) crossings_.lock(search.group[k], values[k]);
  bool is_solved = evaluate(t);
  for (std::size_t round = 0; crossings_.follow(t); ++round) {
    if (round > crossings_.size()) return Fit::none;
    is_solved = evaluate(t);
  }
  if (!is_solved) return Fit::none;
  consistency_.find_rates(t);
  crossings_.measure(t, workspace_.now);

  Fit fit = Fit::exact;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t i = search.group[k];
    const double literal = crossings_.literal_value(i);
    const bool is_floor = workspace_.system.zero_crossings[i].is_floor;
    const double heading = is_floor ? 0 : crossings_.heading(i);
    if (!std::isfinite(crossings_.event_function(i))) {
      fit = std::max(fit, Fit::undefined);
    } else if (crossings_.is_near_boundary(t, i) &&
               (!is_floor || std::abs(literal - values[k]) <= 1)) {
      if (heading * values[k] >= 0) continue;
      fit = std::max(fit, Fit::leaving);
      search.wanted[k] = heading;
    } else if (literal != values[k]) {
      // A switch of high gain magnifies the rounding error with which it has crossed.
      const bool is_arriving = crossings_.was_on_surface(i) && heading * values[k] > 0;
      fit = std::max(fit, is_arriving ? Fit::heading_there : Fit::none);
      search.wanted[k] = literal;
    }
  }
  if (fit < search.fit) search.best = values;
  search.fit = std::min(fit, search.fit);
  return fit;
}

void EventIteration::descend(Search& search) {
  std::vector<Values> pending{search.first};
  while (!pending.empty() && search.tried.size() < descents_per_switch * search.group.size()) {
    const Values values = std::move(pending.back());
    pending.pop_back();
    if (search.tried.contains(values)) continue;
    if (try_values(search, values) == Fit::exact) return;
    for (std::size_t k = values.size(); k-- > 0;) {
      if (search.wanted[k] != values[k]) pending.emplace_back(values)[k] = search.wanted[k];
    }
  }
}

void EventIteration::enumerate(Search& search) {
  const std::size_t n = search.group.size();
  for (std::size_t changes = 1; changes <= n; ++changes) {
    std::vector<std::size_t> turned(n);
    std::fill_n(turned.begin(), changes, 1);
    do {
      Values values = search.first;
      for (std::size_t k = 0; k < n; ++k) {
        if (workspace_.system.zero_crossings[search.group[k]].is_floor) {
          values[k] += static_cast<double>(turned[k]);
        } else {
          values[k] = (values[k] > 0) == (turned[k] == 0) ? 1 : -1;
        }
      }
      if (search.tried.size() > max_enumerated) return;
      if (!search.tried.contains(values) && try_values(search, values) == Fit::exact) return;
    } while (std::ranges::prev_permutation(turned).found);
  }
}

// Starts from the held values `all`, to which it goes back if nothing fits as well as `worst`.
bool EventIteration::find_values(double t, std::span<const std::size_t> switches, const Values& all,
                                 Fit worst) {
  Search search{t, coupled_with(switches), {workspace_.now, workspace_.now + workspace_.n}};
  if (search.group.empty()) return false;
  for (const std::size_t i : search.group) search.first.push_back(std::isnan(all[i]) ? 0 : all[i]);
  descend(search);
  if (search.fit > std::min(worst, Fit::heading_there)) enumerate(search);
  const bool is_found = search.fit <= worst;
  try_values(search, is_found ? Values(search.best) : search.first);
  for (const std::size_t i : search.group) crossings_.unlock(i, crossings_.is_near_boundary(t, i));
  return is_found;
}

bool EventIteration::jump(double t, std::size_t crossing) {
  Values all(crossings_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = crossings_.held_value(i);
  return find_values(t, std::array{crossing}, all, Fit::exact);
}

}  // namespace odesmith
