#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "expr/graph.hpp"
#include "model/precedence.hpp"

namespace odesmith {

/// Writes expressions as formulas that read back as the same. Whole powers, `and`, `or` and `not`,
/// which the graph has taken apart, are put together again.
class FormulaPrinter {
 public:
  enum class Dialect : std::uint8_t { notation, mathml };
  struct Namer {
    std::function<std::string(Slot)> symbol;
    /// A name for a part that is too long to stand within a formula, or whose past is read. Shared
    /// nodes could otherwise double the text at every level. `formula` is the part's own.
    std::function<std::string(const std::string& formula)> part;
  };

  FormulaPrinter(const Graph& graph, Dialect dialect, Namer namer)
      : graph_(graph), dialect_(dialect), namer_(std::move(namer)) {}

  /// Lets `name` stand for a node in all formulas, unless it is a leaf or has a name already.
  void name(Id id, const std::string& name);

  // These refuse an operation that the dialect lacks.
  std::string value(Id id) { return as_number(formula(id)).text; }
  std::string condition(Id id) { return as_truth(formula(id)).text; }
  /// The value that `name` is defined as.
  std::string definition(const std::string& name, Id id);

 private:
  struct Formula {
    std::string text;
    Precedence precedence;
    bool is_truth = false, is_name = false;
    Id base = 0;  // It is this node to the power of `exponent`.
    int exponent = 1;
  };

  const Formula& formula(Id root);
  Formula compose(Id id);
  std::optional<Formula> compose_logic(const Node& node);
  Formula compose_arithmetic(Id id, const Node& node);
  Formula compose_past(const Node& node);
  Formula compose_choice(const Node& node) const;
  Formula apply(std::string_view operation, const std::vector<Formula>& arguments) const;
  Formula number(double value) const;
  Formula named(const std::string& name) const;
  Formula as_number(const Formula& formula) const;
  Formula as_truth(const Formula& formula) const;
  Formula piecewise(const Formula& condition, const Formula& yes, const Formula& no) const;

  const Graph& graph_;
  Dialect dialect_;
  Namer namer_;
  std::unordered_map<Id, std::string> names_;
  std::unordered_map<Id, Formula> formulas_;
};

}  // namespace odesmith
