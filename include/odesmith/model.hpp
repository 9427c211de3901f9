#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "odesmith/options.hpp"

namespace odesmith {

struct Equations;

/// A parameter or an initial value.
struct ParameterInfo {
  std::string name, unit;
  double value, min, max;
  std::optional<double> nominal;
  bool is_initial_value;
  bool follows_others;  ///< Its definition reads other parameters.
  std::string array{};  ///< That of which it is an element, such as "u(0)" for "u[3](0)".
};

/// A model's equations. It never changes, is cheap to copy, and can be shared between threads.
class Model {
 public:
  /// Reads a model file; `name` picks one model of a file with several. `encoding` is that of a
  /// file with no byte-order mark, and UTF-8 if empty. `ignore_fast` reads SBML's fast reactions as
  /// ordinary ones. Throws `InputError`.
  static Model load(const std::filesystem::path& file, const std::string& name = {},
                    const std::string& encoding = {}, bool ignore_fast = false);

  /// Does what `load` would do if `file` held `text`. So a model can travel as its text.
  static Model read(const std::string& file, std::string_view text, const std::string& name = {});

  /// Reads text in the `.ode` notation; messages call it `name`. Throws `InputError`.
  static Model parse(std::string_view text, const std::string& name = "model");

  const std::string& file() const;
  std::string_view text() const;
  /// The equations for people: the model's own text, or formulas in place of XML.
  std::string equations() const;

  /// The unit of the time and of each variable, input and parameter, by name.
  std::map<std::string, std::string> units() const;
  const std::string& time_unit() const;
  /// Their values are those that follow from `set`. Throws `InputError`.
  std::vector<ParameterInfo> parameters(const Values& set = {}) const;
  /// The name of the parameter that `spelling` means, such as "x(0)" for "x.0", if there is one.
  std::optional<std::string> parameter_name(std::string_view spelling) const;
  /// Throws `InputError` on behalf of the option `asker` if `spelling` means no parameter.
  void require_parameter(std::string_view spelling, std::string_view asker) const;
  /// The same if it means one that fixes the size of an array, or an index.
  void require_adjustable(std::string_view spelling, std::string_view asker) const;
  bool is_boundary_value_problem() const;

  /// The model with the sizes of its arrays that `set` gives. Each call that takes a `set` does
  /// this by itself. Throws `InputError`.
  Model sized_for(const Values& set) const;
  /// `set` with the elements of `arrays` added. Throws `InputError`.
  Values with_arrays(Values set, const ArrayValues& arrays) const;
  /// `names` with the elements of each array of parameters in its place.
  std::vector<std::string> element_names(const std::vector<std::string>& names) const;

 private:
  friend struct Access;
  explicit Model(std::shared_ptr<const Equations> equations) : equations_(std::move(equations)) {}
  std::shared_ptr<const Equations> equations_;
};

}  // namespace odesmith
