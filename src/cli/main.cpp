#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "odesmith/error.hpp"
#include "odesmith/spelling.hpp"

namespace {

int report(const char* prefix, const char* message, int status) {
  std::fprintf(stderr, "%s%s\n", prefix, message);
  return status;
}

std::string as_shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("_.,:=/@+-", c) != nullptr;
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  if (text.find('\'') != std::string_view::npos &&
      text.find_first_of("$`\"\\!") == std::string_view::npos)
    return '"' + std::string(text) + '"';
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string as_flag(std::string_view name, std::string_view value) {
  std::string flag = "--" + std::string(name);
  std::ranges::replace(flag, '_', '-');
  return value.empty() ? flag : flag + " " + as_shell_word(value);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace odesmith::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then a write error like any other.
  odesmith::spell_options_with(as_flag);
  try {
    return dispatch(
        {{"simulate", "Solve a model and print its variables as CSV", declare_simulate},
         {"sweep", "Solve a model for many values of its parameters", declare_sweep},
         {"fit", "Estimate parameters from measurements", declare_fit},
         {"tune", "Serve a local page with a slider for each parameter", declare_tune},
         {"converge", "Show how a method's error falls with its step", declare_converge},
         {"diagnose", "Say how stiff and how sensitive a problem is", declare_diagnose},
         {"exact", "Find the closed form, with SymPy", declare_exact},
         {"export", "Write a model as SBML or in the .ode notation", declare_export},
         {"check", "List units, scales and tolerances, and find unit errors", declare_check}},
        argc, argv);
  } catch (const odesmith::InputError& error) {
    return report("", error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return report("error: ", "out of memory", failed);
  } catch (const std::exception& error) {
    return report("error: ", error.what(), failed);
  }
}
