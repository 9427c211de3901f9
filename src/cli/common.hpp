#pragma once

#include <string_view>
#include <utility>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "odesmith/output.hpp"
#include "odesmith/simulate.hpp"

namespace odesmith::cli {

/// The options that every command takes.
struct Common {
  void declare(Options& options);
  /// Only those that say which model is meant, and with which values.
  void declare_model(Options& options);

  /// Refuses outputs that cannot be written, before any work is done. `format` is that of `output`
  /// without `json`. The other outputs and inputs are the command's own.
  void check_files(Format format, std::vector<OutputFile> outputs = {},
                   std::vector<std::string> inputs = {}) const;
  bool writes_json() const { return json || format_named_by(output, Format::text) == Format::json; }

  /// Its arrays have the sizes that the options give.
  Model model() const;
  /// Takes a model that was read in another way.
  void use(Model model) const { model_ = std::move(model); }
  /// Loads the tables, and prints how they are read where that had to be decided.
  Data data() const;
  /// Refuses what the files of a PEtab problem settle.
  void check_petab_options() const;
  /// The model's bounds hold for all but the `unbounded`.
  Values values(const std::vector<std::string>& unbounded = {}) const;
  /// Only those of `set`.
  Values given_values() const;
  /// The fit file of `params`, once values have been asked for.
  StoredFit stored() const { return stored_.value_or(StoredFit{}); }
  bool is_petab() const;
  SolverOptions solver() const;

  int exit_status(bool succeeded, const std::vector<std::string>& warnings) const;

  std::string model_file, model_name, params, output, plot;
  std::vector<std::string> data_files;
  std::vector<std::string> set, map, missing, where;  // Each item is NAME=VALUE.
  std::vector<std::string> table;
  std::optional<double> from, to;
  DataOptions data_options;
  SolverOptions solver_options;
  bool json = false, strict = false, log = false, no_verify = false, ignore_fast = false;

 private:
  Model model_as_written() const;
  Values with_stored(Values given) const;

  mutable std::optional<Model> model_;
  mutable std::optional<StoredFit> stored_;
};

/// The two sides of NAME=VALUE. Refuses other text on behalf of `option`.
std::pair<std::string, std::string> split_pair(std::string_view option, std::string_view text);

}  // namespace odesmith::cli
