#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "model/equations.hpp"

namespace odesmith::modelica {

/// What is known of expressions while the model is read. Parameters stay symbols, so that they can
/// be set later; one whose value has shaped the equations is pinned by a requirement.
class Knowledge {
 public:
  explicit Knowledge(Equations& model) : model_(model) {}

  /// Whether the value is known before the run, and before the initial equations are solved.
  bool is_known(Id id) { return level(id) <= Level::known; }
  /// Whether it reads nothing but sizes and options, which are not meant to change.
  bool is_structural(Id id) { return level(id) <= Level::structural; }
  void note_structural(std::size_t parameter) { structural_.insert(parameter); }

  /// `what` names the value in the message that refuses one which is not known.
  double value_now(Id id, Span span, std::string_view what);
  /// The present value of something that shapes the model. A run with another value is refused.
  double pinned(Id id, Span span, std::string_view what);
  /// The same, but it pins the parameters themselves. That is shorter where many values follow
  /// from the same few.
  double pinned_at_source(Id id, Span span, std::string_view what);

 private:
  enum class Level : std::uint8_t { structural, known, unknown };

  Level level(Id id);
  void require_unchanged(Id id, Span span);

  Equations& model_;
  std::vector<Level> levels_;  // For each node, as is the next.
  std::vector<double> values_;
  std::unordered_set<std::size_t> structural_;
  std::unordered_set<Id> required_, visited_;
};

}  // namespace odesmith::modelica
