#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/source.hpp"
#include "expr/graph.hpp"
#include "model/prior.hpp"

namespace odesmith {

struct Equations;

/// `where COLUMN = LABEL`
struct RowPick {
  std::string column, label;
};

/// A `column` statement. Its parameter takes the table's values.
struct Covariate {
  std::size_t parameter;
  bool looks_ahead = false;  // A row's value holds over the interval that ends there.
  std::size_t event = 0;     // The `on` event that changes it.
  std::size_t own = 0;       // The parameter that holds its value in the row of a dose.
};

/// A `dose into` statement.
struct Route {
  std::string state;
  std::optional<RowPick> where;
  Span span;
  Id lag = Graph::zero, fraction = Graph::one;
  std::optional<Id> duration{};
  std::size_t bolus = 0, flow = 0;  // Its events: an amount at once, and a change of the infusion.
  std::string unit{};               // The state's.
};

/// A `measure` statement. Its arguments are variables, by name.
struct ObservationModel {
  std::string column;
  std::optional<RowPick> where;
  Span span;
  Shape shape = Shape::normal;
  bool logarithmic = false;
  std::string centre{};  // The mean or the median, or the binomial's p.
  std::string spread{};  // The standard deviation, the size, or the binomial's n.
  std::string freedom{};

  /// What results call it.
  std::string name() const { return where ? column + "_" + where->label : column; }
};

/// One name of a `random` statement, as three parameters. The effect is defined from the standard
/// normal deviates of its statement.
struct RandomEffect {
  std::size_t effect, deviate, sd;
};

/// What a model says about its tables: how doses enter, what is measured, and what varies by
/// chance.
struct Trial {
  /// The parameters by which a plan of doses steers the events; see `add_trial_events`.
  struct Controls {
    std::size_t amount = 0, rate = 0, sign = 0, keeps_flow = 0;
    std::size_t lag_share = 0, duration_share = 0, delay = 0;
  };
  /// An input's value in the row of an `on` event, and whether that row has one.
  struct OwnInput {
    std::size_t value, is_given;
  };

  std::vector<Covariate> covariates;
  std::vector<Route> routes;
  std::vector<ObservationModel> measures;
  std::vector<RandomEffect> effects;
  std::vector<std::size_t> correlations;  // They are parameters.
  std::map<std::size_t, Prior> priors;    // The key is the parameter.

  Controls controls;
  std::size_t reset = 0, set_aside = 0, put_back = 0;  // They are events, if there are routes.
  std::size_t first_event = SIZE_MAX;                  // From here on, events are these own ones.
  std::map<std::size_t, OwnInput> own_inputs;          // The key is the input.
  std::vector<std::size_t> written_out;  // Parameters whose definitions the routes have copied.
  std::optional<Span> not_autonomous;    // What rules out doses at steady state, and new occasions.

  const Covariate* covariate(std::size_t parameter) const;
  bool is_effect(std::size_t parameter) const;
};

/// Gives a sorted model the events and parameters by which its doses and columns act.
void add_trial_events(Equations& model);

}  // namespace odesmith
