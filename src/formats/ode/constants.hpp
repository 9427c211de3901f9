#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "expr/graph.hpp"
#include "formats/ode/syntax.hpp"

namespace odesmith::ode {

/// An index with its value. An argument of a function may have none.
struct Binding {
  std::string_view name;
  std::optional<double> value;
};
using Bindings = std::vector<Binding>;

const Binding* find_binding(const Bindings& bindings, const Item& item);

/// ", for i = 2 and j = 3", or nothing.
std::string for_indices(const Bindings& bindings);

/// A mistake that counts only if its branch of an `if` is taken.
struct Fault {
  Span span;
  std::string message, hint;
};

/// Visits the entries of a list with their indices added to `indices`, or else `expression` itself.
void for_entries(const Expression& expression, std::vector<long>& indices,
                 const std::function<void(const Expression&)>& visit);

/// The values that are known when a model is read, from which its sizes and indices follow. A
/// parameter that has decided something is fixed, with all that it follows from.
class Constants {
 public:
  struct Constant;

  struct Value {
    enum class Obstacle : std::uint8_t { none, undefined, varies, units, nested };
    double number = 0;
    std::string_view unit{};
    Obstacle obstacle = Obstacle::none;
    const Item* culprit = nullptr;

    bool is_known() const { return obstacle == Obstacle::none; }
  };
  using Reads = std::vector<Constant*>;

  struct Constant {
    const Expression* formula;
    Bindings bindings;
    std::string_view unit;
    std::optional<Value> value{};
    Reads reads{};
    bool is_fixed = false;
  };

  /// `given` has values that replace the definitions of elements, whole arrays or other names.
  Constants(const Syntax& syntax, const std::map<std::string, double>& given);

  /// Adds the parameters that it reads to `reads`.
  Value evaluate(std::span<const Item> items, Bindings& bindings, Reads& reads);
  static bool are_fixed(const Reads& reads);
  static void fix(Reads reads);

  /// Appends the values of the indices of `item`, and fixes what they follow from.
  std::optional<Fault> read_indices(const Item& item, Bindings& bindings,
                                    std::vector<long>& indices);
  /// The same, but a mistake is refused.
  std::vector<long> indices_of(const Item& item, Bindings& bindings);

  /// Calls `visit` with `bindings` extended by each combination of the indices, the last fastest.
  void for_each(std::span<const Range> ranges, Bindings& bindings,
                const std::function<void()>& visit);
  /// How many combinations there are. It takes no step for those of the last index.
  std::size_t count(std::span<const Range> ranges, Bindings& bindings);
  /// The first and the last value.
  std::pair<long, long> ends_of(const Range& range, Bindings& bindings);

  /// Counts work, and refuses a model that takes too much.
  void spend(std::size_t steps, Span span);

  std::optional<double> given(const std::string& name) const;

  /// The fixed parameters, with their values.
  std::map<std::string, double> fixed() const;

 private:
  std::optional<Fault> read_whole(const Expression& expression, Bindings& bindings,
                                  std::string_view what, long& result);
  Value value_of(const Item& item, Bindings& bindings, Reads& reads);
  Value value_of(const Item& item, const std::string& name, Constant& constant);
  Value reduction(const Item& item, Bindings& bindings, Reads& reads);
  Value call(const Item& item, std::span<const Value> arguments, Reads& reads);
  Value operation(const Item& item, std::string_view name, std::span<const Value> arguments);
  void declare(std::string_view name);

  const std::map<std::string, double>& given_;
  std::unordered_map<std::string_view, std::vector<const Equation*>> undeclared_;
  std::unordered_map<std::string_view, const Equation*> functions_;
  std::unordered_set<std::string_view> varying_, defined_, states_;
  std::unordered_map<std::string, Constant> constants_;
  Graph graph_;  // It folds the functions that are no single operation.
  std::size_t steps_ = 0;
  int depth_ = 0;
};

}  // namespace odesmith::ode
