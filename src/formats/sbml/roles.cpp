#include "formats/sbml/roles.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::sbml {

Roles::Roles(const Document& document) {
  for (const Symbol& symbol : document.symbols) {
    if (!index_.try_emplace(symbol.id, list_.size()).second)
      refuse(symbol.span, quote(symbol.id) + " is defined twice");
    list_.push_back({&symbol});
  }
  for (const Rule& rule : document.rules) {
    if (rule.kind != Rule::Kind::algebraic) add_rule(rule);
  }
  for (const Reaction& reaction : document.reactions) {
    list_[find(reaction.id, reaction.rate.span)].assignment = &reaction.rate;
    for (const Reaction::Participant& participant : reaction.participants) {
      const Span span = participant.stoichiometry.span;
      Role& role = list_[find(participant.species, span)];
      if (role.symbol->kind != Symbol::Kind::species)
        refuse(span, quote(participant.species) + " is not a species");
      if (role.symbol->boundary) continue;
      if (role.has_rule() || role.symbol->constant) {
        refuse(span,
               "a reaction changes " + quote(participant.species) +
                   ", which is constant or has a rule",
               "make it a boundary condition");
      }
      role.reactions.emplace_back(&reaction, &participant);
    }
  }
  for (const Trigger& event : document.events) {
    for (const Rule& rule : event.assignments) {
      Role& role = list_[find(rule.variable, rule.math.span)];
      if (role.assignment != nullptr)
        refuse(rule.math.span,
               "an event cannot set " + quote(rule.variable) + ", which a formula defines");
      role.set_by_event = true;
    }
  }
  match_algebraic_rules(document);
}

std::size_t Roles::find(const std::string& id, Span span) const {
  if (const auto place = index_.find(id); place != index_.end()) return place->second;
  std::vector<std::string> names;
  names.reserve(list_.size());
  for (const Role& role : list_) names.push_back(role.symbol->id);
  refuse(span, quote(id) + " is not defined", suggestion(id, names));
}

void Roles::add_rule(const Rule& rule) {
  Role& role = list_[find(rule.variable, rule.math.span)];
  const bool is_initial = rule.kind == Rule::Kind::initial;
  if (role.symbol->kind == Symbol::Kind::reaction ||
      (is_initial ? role.initial != nullptr : role.has_rule()))
    refuse(rule.math.span, quote(rule.variable) + " is already defined by another formula");
  (is_initial                      ? role.initial
   : rule.kind == Rule::Kind::rate ? role.rate
                                   : role.assignment) = &rule.math;
}

// An algebraic rule determines a symbol that nothing else does, and that is not constant. A
// boundary species is taken only where no other symbol is left.
void Roles::match_algebraic_rules(const Document& document) {
  Matching matching;
  std::vector<const Math*> rules;
  for (const Rule& rule : document.rules) {
    if (rule.kind != Rule::Kind::algebraic) continue;
    rules.push_back(&rule.math);
    auto& row = matching.rows.emplace_back();
    for (const Term& term : rule.math.terms) {
      if (term.kind != Term::Kind::name) continue;
      const std::size_t index = find(term.name, term.span);
      if (!list_[index].varies() && !list_[index].symbol->constant) row.push_back(index);
    }
  }
  if (rules.empty()) return;
  matching.row_of.resize(list_.size());
  for (const Role& role : list_) matching.closed.push_back(role.symbol->boundary);
  std::vector<std::size_t> waiting;
  for (std::size_t row = 0; row < rules.size(); ++row) {
    if (!matching.augment(row)) waiting.push_back(row);
  }
  require_one_choice(matching, rules, false);
  matching.closed.clear();
  for (const std::size_t row : waiting) {
    if (matching.augment(row)) continue;
    refuse(rules[row]->span, "this algebraic rule has no symbol left to determine",
           "all that it names is constant, or has a rule, a reaction or an event");
  }
  require_one_choice(matching, rules, true);
  for (std::size_t index = 0; index < list_.size(); ++index) {
    if (const auto row = matching.row_of[index]) list_[index].algebraic = rules[*row];
  }
}

// Refuses a matched symbol that a free one of the same rank could replace.
void Roles::require_one_choice(const Matching& matching, std::span<const Math* const> rules,
                               bool boundary) const {
  std::vector<std::size_t> open = matching.undetermined();
  std::erase_if(open, [&](std::size_t k) { return list_[k].symbol->boundary != boundary; });
  const auto taken =
      std::ranges::find_if(open, [&](std::size_t k) { return matching.row_of[k].has_value(); });
  if (taken == open.end()) return;
  const std::size_t row = matching.row_of[*taken].value_or(0);
  std::vector<std::string> names;
  for (const std::size_t k : open) {
    if (std::ranges::count(matching.rows[row], k) > 0) names.push_back(quote(list_[k].symbol->id));
  }
  refuse(rules[row]->span, "this algebraic rule could determine any of " + in_words(names),
         "mark those that it does not determine as constant");
}

}  // namespace odesmith::sbml
