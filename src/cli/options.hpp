#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace odesmith::cli {

/// Declares one command's options. Only options.cpp includes CLI11, which is slow to compile.
/// `form` is how the help shows an option's argument.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void files(std::string& model, std::vector<std::string>& data);
  void flag(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, std::string& value, const std::string& form,
            const std::string& help);
  void number(const std::string& name, std::optional<double>& value, const std::string& help);
  void count(const std::string& name, std::optional<std::size_t>& value, const std::string& help);
  /// `parse` turns the name of a choice into its value.
  template <class Choice>
  void choice(const std::string& name, Choice& value, Choice (*parse)(std::string_view),
              const std::string& form, const std::string& help) {
    add(name, [&value, parse](const std::string& given) { value = parse(given); }, form, help);
  }
  /// A list may be given several times, and is split at commas if `form` has one.
  void list(const std::string& name, std::vector<std::string>& values, const std::string& form,
            const std::string& help);

 private:
  void add(const std::string& name, const std::function<void(const std::string&)>& read,
           const std::string& form, const std::string& help);

  CLI::App& app_;
};

struct Command {
  std::string name, help;
  /// Declares the options, and returns what to run once they are read. That gives the exit status.
  std::function<int()> (*declare)(Options&);
};

/// Reads the command line and runs the command that it names.
int dispatch(const std::vector<Command>& commands, int argc, char** argv);

/// Refuses text that is no finite number on behalf of `option`.
double option_number(const std::string& option, const std::string& text);
/// The same, but it may be `inf`.
double option_time(const std::string& option, const std::string& text);
std::size_t option_count(const std::string& option, const std::string& text);

}  // namespace odesmith::cli
