#include "cli/common.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/lists.hpp"
#include "odesmith/fit.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {

std::pair<std::string, std::string> split_pair(std::string_view option, std::string_view text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos)
    refuse(fmt::format("{}: {} has no '='", option, quote(text)),
           fmt::format("write {} NAME=VALUE", option));
  return {std::string(trim(text.substr(0, sign))), std::string(trim(text.substr(sign + 1)))};
}

namespace {

// "a=1,b=2" is two pairs, but the commas of "k=0,5", "x[1,2]=3" and "k=[1,2]" part nothing.
std::vector<std::pair<std::string, std::string>> pairs_in(std::string_view option,
                                                          const std::vector<std::string>& texts) {
  std::vector<std::pair<std::string, std::string>> pairs;
  const auto has_sign = [](const std::string& text) { return text.find('=') != std::string::npos; };
  for (const std::string& text : texts) {
    const std::vector<std::string> parts = split_list(text);
    std::string pair = parts[0];
    for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
      if (has_sign(pair) && std::any_of(part, parts.end(), has_sign)) {
        pairs.push_back(split_pair(option, std::exchange(pair, *part)));
      } else {
        (pair += ',') += *part;
      }
    }
    pairs.push_back(split_pair(option, pair));
  }
  return pairs;
}

}  // namespace

void Common::declare_model(Options& options) {
  options.files(model_file, data_files);
  options.list("--set", set, "NAME=VALUE", "A parameter or an initial value (x.0)");
  options.text("--params", params, "FIT.json", "Take values from a fit file");
  options.text("--model", model_name, "NAME", "Which model of a Modelica file, or task of SED-ML");
  options.text("--encoding", data_options.encoding, "NAME",
               "The encoding of the files, if not UTF-8");
  options.flag("--ignore-fast", ignore_fast, "Read SBML's fast reactions as ordinary ones");
}

void Common::declare(Options& options) {
  declare_model(options);
  options.number("--from", from, "Start of the output");
  options.number("--to", to, "End of the output");
  options.text("-o,--output", output, "FILE", "Write the result to this file");
  options.text("--plot", plot, "FILE.svg", "Draw the curves and the measurements");
  options.flag("--log", log, "Give the values in a plot a logarithmic axis");
  options.flag("--json", json, "Print JSON instead of a table");
  options.flag("--strict", strict, "Exit with 3 after a warning too");

  options.text("--method", solver_options.method, "NAME",
               "The method; auto chooses and switches by itself");
  options.number("--step", solver_options.step, "The step of a fixed-step method");
  options.number("--rtol", solver_options.rtol, "Relative tolerance");
  options.number("--atol", solver_options.atol,
                 "One absolute tolerance, in place of each state's own");
  options.flag("--no-verify", no_verify, "Skip the self-check");

  options.list("--map", map, "COLUMN=NAME", "Read a column under another name");
  options.list("--missing", missing, "COLUMN=VALUE", "A value that stands for no measurement");
  options.list("--where", where, "COLUMN=LABEL", "Read only the rows that have this label");
  options.list("--table", table, "N,N", "Which to read, where a file holds several tables");
  options.text("--group", data_options.group, "COLUMNS",
               "Each value of this column, or of several, is one experiment");
  options.flag("--start-from-data", data_options.start_from_data,
               "Start each experiment from its first row");
  options.choice("--interpolate", data_options.interpolate, parse_interpolation, "linear|previous",
                 "Inputs between samples");
}

bool Common::is_petab() const {
  const std::string file = lower_case(model_file);
  return file.ends_with(".yaml") || file.ends_with(".yml");
}

void Common::check_files(Format format, std::vector<OutputFile> outputs,
                         std::vector<std::string> inputs) const {
  inputs.insert(inputs.end(), data_files.begin(), data_files.end());
  inputs.insert(inputs.end(), {model_file, params});
  std::erase(inputs, "");
  outputs.insert(outputs.end(),
                 {{output, writes_json() && format != Format::tsv ? Format::json : format},
                  {plot, Format::svg}});
  check_outputs(outputs, inputs);
  if (!plot.empty() && !plot.starts_with("/dev/") && !lower_case(plot).ends_with(".svg")) {
    refuse("--plot: the plot is an SVG picture", "give a file name that ends in .svg");
  }
}

Model Common::model_as_written() const {
  if (!model_) model_ = Model::load(model_file, model_name, data_options.encoding, ignore_fast);
  return *model_;
}

Model Common::model() const {
  const Model written = model_as_written();
  return written.sized_for(with_stored(given_values()));
}

Data Common::data() const {
  DataOptions options = data_options;
  for (const auto& pair : pairs_in("--map", map)) options.map.insert(pair);
  for (const std::string& text : missing) options.missing.insert(split_pair("--missing", text));
  for (const auto& pair : pairs_in("--where", where)) options.where.insert(pair);
  for (const std::string& text : table) options.table.push_back(option_count("--table", text));
  Data data = Data::load({data_files.begin(), data_files.end()}, options);
  if (!data_files.empty()) print_notes(data.notes(model()));
  return data;
}

void Common::check_petab_options() const {
  if (!data_files.empty() || !map.empty() || !missing.empty() || !where.empty() || !table.empty() ||
      !data_options.group.empty() || data_options.start_from_data || !model_name.empty())
    refuse("a PEtab problem names its own tables", "leave out the data and their options");
  if (ignore_fast)
    refuse("--ignore-fast: a PEtab problem's model is read as it is",
           "write one without the marks: odesmith export MODEL --ignore-fast -o NEW.xml");
}

Values Common::given_values() const {
  if (!params.empty() && !stored_) {
    stored_ = load_fit(params);
    print_warnings(stored_->warnings);
  }
  Values given;
  ArrayValues arrays;
  for (const auto& [name, digits] : pairs_in("--set", set)) {
    if (digits.starts_with('[') && !is_petab()) {
      arrays[name] = option_array("--set", digits);
      continue;
    }
    const auto value = parse_number(digits);
    if (!value)
      refuse("--set: " + quote(digits) + " is not a number",
             "write a plain number, with a decimal point; an array's values are written [1,2,3]");
    given[name] = *value;
  }
  return arrays.empty()
             ? given
             : model_as_written().sized_for(with_stored(given)).with_arrays(given, arrays);
}

Values Common::with_stored(Values given) const {
  if (stored_) given.insert(stored_->values.begin(), stored_->values.end());
  return given;
}

Values Common::values(const std::vector<std::string>& unbounded) const {
  const Values given = given_values();
  if (is_petab()) return with_stored(given);
  return values_for(model(), stored_.value_or(StoredFit{}), given, unbounded);
}

SolverOptions Common::solver() const {
  SolverOptions options = solver_options;
  options.verify = !no_verify;
  return options;
}

int Common::exit_status(bool succeeded, const std::vector<std::string>& warnings) const {
  const bool is_quiet = warnings.empty() && (!stored_ || stored_->warnings.empty());
  return succeeded && (is_quiet || !strict) ? done : failed;
}

}  // namespace odesmith::cli
