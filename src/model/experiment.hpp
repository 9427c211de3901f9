#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace odesmith {

/// What tables do to a run.
struct Forcing {
  struct Samples {
    std::vector<double> times, values;  // The times never fall; two equal ones make a jump.
    bool held = false;

    bool operator==(const Samples&) const = default;
  };
  /// What a row says to a model with `dose` statements. Its `routes` each get the dose.
  struct Record {
    std::vector<std::size_t> routes{};
    bool resets = false;
    double rate = 0, interval = 0, additional = 0;  // As RATE, II and ADDL.
    int steady = 0;                                 // As SS.
  };
  /// An `on` event with its amount, or else a `record`.
  struct Dose {
    double time;
    std::size_t event;
    double amount;
    std::vector<std::pair<std::size_t, double>> row{};  // More parameters to set first.
    std::shared_ptr<const Record> record{};
    bool trails = false;  // It follows all rows at its time.
  };

  std::vector<Samples> inputs;   // Each of the model's inputs has one.
  std::vector<Dose> doses;       // They are in the order in which they act.
  std::vector<double> instants;  // More times, rising, at which `sampled` may evaluate.
  /// Whether the doses must be planned before a driver can take them; see simulate/regimen.hpp.
  bool needs_plan = false;
  std::map<std::size_t, double> first_values;  // Of the columns, by parameter.
  /// Copies share this and may not change the samples, so what is derived from those can be kept.
  std::shared_ptr<const char> identity = std::make_shared<char>();
};

/// The true value may lie anywhere below or above the one that is given.
enum class Censoring : std::uint8_t { none, below, above };

struct Measurement {
  double time;
  std::size_t variable;  // An index into the model's `variables`.
  double value;
  std::size_t doses_before;
  std::optional<double> sd{};
  Censoring censoring = Censoring::none;
  std::optional<std::size_t> measure{};  // The model's statement for it.
};

/// One spelling for the labels 1, 1.0 and 001. Any other label is its own.
std::string label_key(std::string_view label);

/// One run of a model, and what was measured in it.
struct Experiment {
  std::string label;
  double start = 0;
  std::map<std::size_t, double> settings;  // The key is the parameter.
  /// The parameters that the tables give only to other experiments, with their names.
  std::map<std::size_t, std::string> gaps{};
  Forcing forcing;
  std::vector<Measurement> measurements;  // They are in the order of time.
};

/// All the experiments in some data. Without data there is one, with nothing in it.
struct Study {
  std::string group;
  std::vector<Experiment> experiments;
  std::vector<std::string> warnings;
};

}  // namespace odesmith
