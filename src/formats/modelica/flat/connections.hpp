#pragma once

#include <deque>
#include <map>

#include "formats/modelica/values/evaluator.hpp"

namespace odesmith::modelica {

/// The connection sets of a model, and their equations (chapters 9 and 15).
class Connections {
 public:
  explicit Connections(Evaluator& evaluator) : evaluator_(evaluator), graph_(evaluator.graph) {}

  void connect(const Statement& statement, const Scope& scope);
  /// Follows the last `connect`. `instances` are all the components, whose flows may be
  /// unconnected.
  void add_equations(std::vector<Instance*> instances);

  Id stream_value(Id stream, bool is_actual, Span span);
  std::size_t cardinality(Place connector) {
    return counts_[{connector.member, connector.element}];
  }

 private:
  /// A connector, or a part of one. It is outside if it belongs to the class that connects it.
  struct End {
    Place place;
    bool is_outside;
  };
  struct Terminal {
    Id variable;
    End end;
    Span span;
    std::size_t parent;  // In the forest of sets.
  };
  struct Link {
    End first, second;
    Span span;
  };

  // expandable.cpp
  std::optional<std::pair<Instance*, std::string_view>> missing_element(const Expression& reference,
                                                                        const Scope& scope);
  Member& add_like(Instance& bus, std::string_view name, Member& other, const Shape& shape);
  bool augment(const Statement& statement, const Scope& scope);
  void join_buses();

  // connections.cpp
  bool is_outside(const Expression& reference, const Scope& scope);
  void join(End first, End second, Span span);
  void join_members(Member& first, Member& second, const Link& link);
  void join_variables(End first, End second, Span span);
  std::size_t terminal(End end, Span span);
  std::size_t root(std::size_t terminal);
  void check_connector(Instance& connector);
  void check_sources(const std::vector<std::size_t>& set);
  Member& flow_beside(const Member& stream);
  Id mixed_for(std::size_t terminal, std::size_t depth);

  Evaluator& evaluator_;
  Graph& graph_;
  std::vector<Terminal> terminals_;
  std::map<std::pair<Id, bool>, std::size_t> places_;
  std::map<std::size_t, std::vector<std::size_t>> sets_;  // By their roots.
  std::map<std::pair<const Member*, std::size_t>, std::size_t> counts_;
  std::map<Id, const Member*> streams_;
  std::vector<Link> buses_;  // Expandable connectors that are connected to each other.
  std::deque<std::string> names_;
};

}  // namespace odesmith::modelica
