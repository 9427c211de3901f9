#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analyse/analyses.hpp"
#include "api/access.hpp"
#include "api/checks.hpp"
#include "base/omission.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "odesmith/analyse.hpp"

namespace odesmith {
namespace {

constexpr std::size_t max_gaps = 40;

// These values lie between 0.3 and 0.9, where most functions are defined, and in no simple ratio.
double trial_value(std::size_t k) {
  return std::round(300 + 600 * std::fmod(static_cast<double>(k + 1) * std::numbers::phi, 1)) /
         1000;
}

// Whoever leaves one of these undefined means Euler's number or the independent variable.
bool can_be_symbol(const std::string& name) { return name != "e" && name != "t" && name != "time"; }

// Adds a line for each value that the reader misses, until it misses none.
template <class Reader>
OpenModel with_gaps_filled(std::string text, const Reader& read) {
  using Kind = Omission::Missing::Kind;
  Gaps gaps;
  for (std::size_t count = 0;; ++count) {
    try {
      return {read(text), gaps};
    } catch (const Omission& error) {
      const auto& [kind, name, time] = error.missing();
      const bool is_start = kind == Kind::initial_value;
      std::vector<std::string>& list = is_start ? gaps.starts : gaps.names;
      if (kind == Kind::definition && name == "x")
        throw InputError(error.what() +
                         std::string("\n  if x is the independent variable, write dy/dx = ..."));
      if (count == max_gaps || std::ranges::count(list, name) > 0 ||
          !(is_start || (kind == Kind::definition && can_be_symbol(name))))
        throw;
      list.push_back(name);
      text += fmt::format("\n{}{} = {}", name, is_start ? "(" + exact_digits(time) + ")" : "",
                          trial_value(count));
    }
  }
}

}  // namespace

OpenModel OpenModel::load(const std::filesystem::path& file, const std::string& name,
                          const std::string& encoding) {
  try {
    return {Model::load(file, name, encoding)};
  } catch (const Omission& error) {
    return with_gaps_filled(
        error.text(), [&](std::string_view text) { return Model::parse(text, file.string()); });
  }
}

OpenModel OpenModel::parse(std::string_view text, const std::string& name) {
  return with_gaps_filled(std::string(text),
                          [&](std::string_view all) { return Model::parse(all, name); });
}

ClosedForm exact(const Model& model, const ExactOptions& options) {
  return exact(OpenModel{model}, options);
}

ClosedForm exact(const OpenModel& model, const ExactOptions& options) {
  check_span(options.from, options.to);
  if (!(options.time_limit > 0 && options.time_limit <= 1e6))
    refuse(option("time_limit") + " must lie between 0 and a million seconds");
  return exact(Access::equations(model.model.sized_for(options.set)), model.gaps, options);
}

}  // namespace odesmith
