#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "expr/graph.hpp"

namespace odesmith {

struct Reaction {
  std::string name;
  Span span;
  Id rate = Graph::zero;  // The extent per time.
};

/// How reactions change one state: x' = factor * sum(stoichiometry * rate) / volume.
struct MassBalance {
  struct Term {
    std::size_t reaction;
    Id stoichiometry;  // It is negative for a reactant.
  };
  std::size_t state;
  std::vector<Term> terms{};
  Id factor = Graph::one, volume = Graph::one;
  std::string text{};  // The rate in the words of the file, if it has any.

  Id rate(Graph& graph, std::span<const Reaction> reactions) const {
    Expr sum(graph, Graph::zero);
    for (const auto& [reaction, stoichiometry] : terms)
      sum = sum + Expr(graph, stoichiometry) * Expr(graph, reactions[reaction].rate);
    return (Expr(graph, factor) * sum / Expr(graph, volume)).id;
  }
};

}  // namespace odesmith
