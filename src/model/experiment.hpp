#pragma once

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
  struct Dose {
    double time;
    std::size_t event;
    double amount;
  };

  std::vector<Samples> inputs;   // Each of the model's inputs has one.
  std::vector<Dose> doses;       // They are in the order in which they act.
  std::vector<double> instants;  // More times, rising, at which `sampled` may evaluate.
  /// Copies share this and may not change the samples, so what is derived from those can be kept.
  std::shared_ptr<const char> identity = std::make_shared<char>();
};

struct Measurement {
  double time;
  std::size_t variable;  // An index into the model's `variables`.
  double value;
  std::size_t doses_before;
  std::optional<double> sd{};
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
