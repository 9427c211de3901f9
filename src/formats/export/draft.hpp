#pragma once

#include <set>

#include "model/equations.hpp"
#include "model/printer.hpp"

namespace odesmith::exporting {

/// A model on its way into a file: its values set, its names made fit, and its reactions gathered.
class Draft {
 public:
  struct Participant {
    const MassBalance* balance;
    Id count;
    bool is_product;
  };

  /// Refuses what neither format can hold.
  Draft(Equations equations, const Overrides& set, FormulaPrinter::Dialect dialect);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  /// A name like `wanted` that the format allows, and that is not yet taken.
  std::string new_name(std::string_view wanted);
  /// Refuses the model, since the format cannot hold `what`.
  [[noreturn]] void cannot_hold(Span span, std::string_view what) const;
  /// Whether the parameter is the initial value of this state and of no other thing.
  bool starts(std::size_t parameter, std::size_t state) const;
  /// A printer that knows the names, those of derived variables too if asked. The parts that it
  /// names are added to `parts`.
  FormulaPrinter printer(bool with_derived);

  /// In a queued event of this model, `before(x)` stands for a note, and the delay is apart.
  Equations model;
  std::vector<Id> delays;  // Of each event.
  /// The names in the file. What has none is not written.
  std::vector<std::string> states, parameters, derived, reactions;
  std::vector<std::vector<Participant>> participants;  // Of each reaction.
  std::vector<bool> is_species;
  std::vector<std::pair<std::string, std::string>> parts;  // Names, with their formulas.
  std::vector<std::string> warnings;

 private:
  void require_plain_start() const;
  void inline_notes();
  void reserve_words();
  void give_names();
  void gather_reactions();
  std::string spelt(std::string_view name) const;

  FormulaPrinter::Dialect dialect_;
  std::set<std::string, std::less<>> taken_;
};

}  // namespace odesmith::exporting
