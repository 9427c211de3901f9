#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/ode/scope.hpp"
#include "model/reaction.hpp"

namespace odesmith::ode {

/// Fills in `syntax.species`, and gives each an equation for its rate. So all that reads equations
/// sees a species as a state like any other.
void add_species(Syntax& syntax);

/// Translates each reaction once, and the rates of the species as their mass balances.
class Reactions {
 public:
  Reactions(Equations& model, Scope& scope, const Syntax& syntax);

  /// The result is empty unless `definition` is the rate of a species.
  std::optional<Translation> translate(const Definition& definition);

  std::vector<Reaction> reactions;
  std::vector<MassBalance> balances;

 private:
  // A reaction's rate counts in the unit of one of its species.
  struct Extent {
    const Definition* species = nullptr;
    bool lacks_unit = false;
  };

  const Extent& extent_of(std::size_t reaction);
  Id conversion(const Extent& extent, const Translation& coefficient, const Definition& species,
                Span span);

  Graph& graph_;
  Scope& scope_;
  const Syntax& syntax_;
  std::unordered_map<std::string, const Species*> by_rate_;
  std::vector<Extent> extents_;
};

}  // namespace odesmith::ode
