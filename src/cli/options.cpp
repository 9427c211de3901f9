#include "cli/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "cli/lists.hpp"
#include "cli/output.hpp"
#include "odesmith/error.hpp"
#include "odesmith/text.hpp"

namespace odesmith::cli {

// CLI11 reads numbers through long double, which rounds twice, and lets a count wrap around.
double option_number(const std::string& option, const std::string& text) {
  const auto value = parse_number(trim(text));
  if (!value) refuse(option + ": " + quote(text) + " is not a number");
  return *value;
}

double option_time(const std::string& option, const std::string& text) {
  return is_infinity(trim(text)) ? std::numeric_limits<double>::infinity()
                                 : option_number(option, text);
}

std::size_t option_count(const std::string& option, const std::string& text) {
  const double count = option_number(option, text);
  if (count < 0 || count > 1e15 || count != std::floor(count))
    refuse(option + ": " + quote(text) + " is not a count");
  return static_cast<std::size_t>(count);
}

void Options::add(const std::string& name, const std::function<void(const std::string&)>& read,
                  const std::string& form, const std::string& help) {
  app_.add_option_function<std::string>(name, read, help)->type_name(form);
}

void Options::files(std::string& model, std::vector<std::string>& data) {
  app_.add_option("MODEL", model, "The model file")->required()->type_name("");
  app_.add_option("DATA", data, "Tables of measurements, inputs and doses")->type_name("");
}

void Options::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag_callback(name, [&value] { value = true; }, help);
}

void Options::text(const std::string& name, std::string& value, const std::string& form,
                   const std::string& help) {
  app_.add_option(name, value, help)->type_name(form);
}

void Options::number(const std::string& name, std::optional<double>& value,
                     const std::string& help) {
  const auto read = [&value, name](const std::string& text) { value = option_number(name, text); };
  add(name, read, "NUMBER", help);
}

void Options::count(const std::string& name, std::optional<std::size_t>& value,
                    const std::string& help) {
  const auto read = [&value, name](const std::string& text) { value = option_count(name, text); };
  add(name, read, "N", help);
}

void Options::list(const std::string& name, std::vector<std::string>& values,
                   const std::string& form, const std::string& help) {
  // Each use takes one argument, so that file names may follow it.
  const bool has_commas = form.find(',') != std::string::npos;
  const auto read = [&values, has_commas](const std::vector<std::string>& given) {
    for (const std::string& text : given)
      std::ranges::copy(has_commas ? split_list(text) : std::vector{text},
                        std::back_inserter(values));
    if (has_commas) std::erase(values, "");
  };
  app_.add_option_function<std::vector<std::string>>(name, read, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

int dispatch(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("Solves ordinary differential equations and fits them to measurements.", "odesmith");
  app.set_version_flag("--version", "odesmith " ODESMITH_VERSION);
  app.require_subcommand(0, 1);
  std::vector<std::string> names;
  std::vector<std::function<int()>> actions;
  for (const Command& command : commands) {
    Options options(*app.add_subcommand(command.name, command.help));
    names.push_back(command.name);
    // Declaring the options of all commands takes a fifth of a small model's whole run.
    const bool is_named = std::find(argv + 1, argv + argc, command.name) != argv + argc;
    actions.push_back(is_named ? command.declare(options) : nullptr);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto given = app.get_subcommands();
    if (given.empty()) refuse("there is no command " + quote(argv[1]), suggestion(argv[1], names));
    refuse(printable(error.what()), "see: odesmith " + given[0]->get_name() + " --help");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (app.got_subcommand(names[i])) return actions[i]();
  }
  std::fputs(app.help().c_str(), stderr);
  return bad_input;
}

}  // namespace odesmith::cli
