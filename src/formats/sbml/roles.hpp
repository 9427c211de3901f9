#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/sbml/document.hpp"
#include "numeric/matching.hpp"

namespace odesmith::sbml {

/// What determines a symbol's value.
struct Role {
  const Symbol* symbol;
  const Math* initial = nullptr;
  const Math* assignment = nullptr;  // That of a reaction is its rate.
  const Math* rate = nullptr;
  const Math* algebraic = nullptr;
  std::vector<std::pair<const Reaction*, const Reaction::Participant*>> reactions{};
  bool set_by_event = false;

  bool has_rule() const { return assignment != nullptr || rate != nullptr || algebraic != nullptr; }
  bool varies() const {
    return has_rule() || set_by_event || !reactions.empty() || symbol->is_carried;
  }
  bool is_fast() const {
    return std::ranges::any_of(reactions, [](const auto& one) { return one.first->fast; });
  }
  bool is_concentration() const {
    return symbol->kind == Symbol::Kind::species && !symbol->means_amount;
  }
};

/// The roles of a document's symbols, in their order.
class Roles {
 public:
  /// Refuses a symbol that is determined twice, and algebraic rules that determine none, or could
  /// determine several.
  explicit Roles(const Document& document);

  std::size_t size() const { return list_.size(); }
  const Role& operator[](std::size_t index) const { return list_[index]; }
  /// Refuses an id that is not defined, as used at `span`.
  std::size_t find(const std::string& id, Span span) const;

 private:
  void add_rule(const Rule& rule);
  void match_algebraic_rules(const Document& document);
  void require_one_choice(const Matching& matching, std::span<const Math* const> rules,
                          bool boundary) const;

  std::vector<Role> list_;
  std::unordered_map<std::string, std::size_t> index_;
};

}  // namespace odesmith::sbml
