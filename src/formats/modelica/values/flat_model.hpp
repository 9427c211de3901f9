#pragma once

#include <map>
#include <set>

#include "formats/modelica/classes/instance.hpp"
#include "model/dae.hpp"

namespace odesmith::modelica {

/// What flattening gathers. A variable is a state symbol, and its `pre` is the work symbol of the
/// same index.
class FlatModel {
 public:
  explicit FlatModel(Equations& target) : model(target), graph(target.graph) {}

  Id add_variable(Quantity quantity, Type::Base type);
  /// The index of the variable that `id` is, if it is one.
  std::optional<std::size_t> variable_of(Id id) const;
  Id pre(Id variable) { return graph.symbol(Argument::work, graph[variable].slot().index); }

  Id initial();
  Id terminal();
  Id sample(Id start, Id period, Span span);
  /// A hidden variable with the `value`, which only the event iteration computes.
  Id add_body(Id value, Span span);
  /// Whether a condition has become true in this round of the event iteration.
  Id rising(Id condition, Span span);
  Id delayed(Id value, Id lag, Span span);

  struct Traits {
    Type::Base type = Type::Base::real;
    bool is_declared_discrete = false;
    std::optional<Span> pre_outside_when{};
  };

  Equations& model;
  Graph& graph;
  Dae dae;
  std::vector<Equality> discrete_equations;  // Those between Booleans, Integers and the like.
  std::vector<Equality> definitions;         // Of discrete variables, which stand on the left.
  std::vector<Equality> bodies;              // The same, where their relations cause no events.
  std::vector<Event> events;
  std::map<std::size_t, Traits> traits;          // By variable; most have none.
  std::vector<std::size_t> written_derivatives;  // The variables that `der` is applied to.
  std::vector<Id> flags;                         // Parameters that are 1 for one round at most.

 private:
  Id add_flag(std::string name, Id value);

  std::optional<Id> initial_;
  std::map<std::pair<Id, Id>, Id> samples_;
  std::map<Id, Id> conditions_;
};

}  // namespace odesmith::modelica
