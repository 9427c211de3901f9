#include "api/explicit_noise.hpp"

#include <algorithm>

namespace odesmith {
namespace {

constexpr double guessed_noise_share = 0.3;

struct Measured {
  double count = 0, squares = 0;
  bool lacks_sd = false;
};

class NoiseWriter {
 public:
  NoiseWriter(const Equations& model, const FitOptions& options)
      : model_(std::make_shared<Equations>(model)), options_(options), result_{model_} {}

  // Returns the new statement.
  std::size_t add(std::size_t variable, const Measured& data) {
    Graph& graph = model_->graph;
    const std::size_t n = model_->states.size();
    const Quantity quantity = *variables(*model_)[variable].quantity;
    const Expr centre(graph, variable < n ? graph.symbol(Argument::state, variable)
                                          : model_->derived[variable - n].value);
    const Noise noise = noise_of(options_, quantity.name);
    ObservationModel measure{.column = quantity.name,
                             .shape = noise == Noise::poisson ? Shape::poisson : Shape::normal,
                             .logarithmic = noise == Noise::log,
                             .centre = quantity.name};
    if (noise != Noise::poisson && data.lacks_sd) {
      const double size = data.squares > 0 ? std::sqrt(data.squares / data.count) : 1;
      Quantity spread{.name = quantity.name + "#spread", .span = quantity.span};
      spread.listed = false;
      measure.spread = spread.name;
      model_->derived.push_back({spread, spread_of(quantity, noise, centre, size).id});
    }
    model_->trial.measures.push_back(std::move(measure));
    return model_->trial.measures.size() - 1;
  }

  const ExplicitNoise& result() const { return result_; }

 private:
  Expr level(const Quantity& variable, const std::string& kind, double guess, bool is_shared) {
    Graph& graph = model_->graph;
    if (options_.sigma.contains(variable.name))
      return {graph, graph.constant(options_.sigma.at(variable.name))};
    const std::size_t index = is_shared && shared_ ? *shared_ : model_->parameters.size();
    if (index == model_->parameters.size()) {
      add_parameter(*model_, {.name = variable.name + "." + kind, .span = variable.span, .min = 0},
                    Parameter::Role::ordinary, graph.constant(guess));
    }
    if (is_shared) shared_ = index;
    result_.levels.push_back({index, variable.name, kind});
    return {graph, graph.symbol(Argument::parameter, index)};
  }

  Expr spread_of(const Quantity& variable, Noise noise, Expr centre, double size) {
    constexpr double share = guessed_noise_share;
    if (noise == Noise::log) return level(variable, "sd_log", share, false);
    if (noise == Noise::proportional)
      return level(variable, "cv", share, false) * call(Op::abs, centre);
    const Expr absolute = level(variable, "sd", share * size, noise == Noise::shared);
    if (noise != Noise::combined) return absolute;
    return call(Op::hypot, absolute, level(variable, "cv", share, false) * centre);
  }

  std::shared_ptr<Equations> model_;
  const FitOptions& options_;
  ExplicitNoise result_;
  std::optional<std::size_t> shared_;
};

}  // namespace

Noise noise_of(const FitOptions& options, const std::string& variable) {
  const auto own = options.noise_of.find(variable);
  return own != options.noise_of.end() ? own->second : options.noise;
}

ExplicitNoise with_explicit_noise(const Equations& model, const FitOptions& options, Study& study) {
  std::map<std::size_t, Measured> measured;
  for (const Experiment& experiment : study.experiments) {
    for (const Measurement& one : experiment.measurements) {
      if (one.measure) continue;
      Measured& data = measured[one.variable];
      data = {data.count + 1, data.squares + one.value * one.value, data.lacks_sd || !one.sd};
    }
  }
  NoiseWriter writer(model, options);
  std::map<std::size_t, std::size_t> statements;
  for (const auto& [variable, data] : measured) statements[variable] = writer.add(variable, data);
  for (Experiment& experiment : study.experiments) {
    for (Measurement& one : experiment.measurements) {
      if (!one.measure) one.measure = statements.at(one.variable);
    }
  }
  return writer.result();
}

}  // namespace odesmith
