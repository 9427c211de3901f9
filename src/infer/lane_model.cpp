#include "infer/lane_model.hpp"

#include <algorithm>
#include <set>

#include "expr/derivative.hpp"
#include "integrate/methods/runge_kutta.hpp"
#include "simulate/regimen.hpp"

namespace odesmith {
namespace {

// Beyond these, a fused step no longer fits the processor's cache of instructions.
constexpr std::size_t max_lane_states = 48, max_lane_operations = 6000;
// With more, one vector keeps the processor busy, and a second would only double the code.
constexpr std::size_t max_wide_variables = 8;
// An error is small beside a state's value, or these shares of its peak and of the largest state.
constexpr double share_of_peak = 1e-4, share_of_largest = 1e-12;
constexpr double step_safety = 0.85, least_step_factor = 0.2, most_step_factor = 5;

std::set<std::size_t> events_in_use(const Problem& problem) {
  const Trial& trial = problem.model->trial;
  std::set<std::size_t> used;
  for (const Condition& condition : problem.conditions) {
    for (const Forcing::Dose& dose : condition.experiment.forcing.doses) {
      if (!dose.record) {
        used.insert(dose.event);
        continue;
      }
      for (const std::size_t r : dose.record->routes)
        used.insert(dose.record->rate == 0 ? trial.routes[r].bolus : trial.routes[r].flow);
      if (dose.record->resets || dose.record->steady > 0) used.insert(trial.reset);
      if (dose.record->steady == 2) used.insert({trial.set_aside, trial.put_back});
    }
  }
  return used;
}

bool is_plain_for_lanes(const Problem& problem) {
  const Equations& model = *problem.model;
  const auto is_dose = [](const Event& event) {
    return std::holds_alternative<Event::On>(event.trigger) && !event.stops;
  };
  const auto runs_forwards = [](const Condition& one) {
    return one.data.front().time >= one.experiment.start && std::isfinite(one.data.back().time);
  };
  const auto switches = [&](const State& state) {
    return state.algebraic ||
           std::ranges::any_of(Subgraph(model.graph, std::array{state.equation}), [&](Id id) {
             const Node node = model.graph[id];
             return (is_comparison(node.op) || node.op == Op::floor) && !node.is_parameter_only();
           });
  };
  return model.states.size() <= max_lane_states && model.inputs.empty() && !model.delay &&
         model.steady_start.empty() && model.implicit_blocks.empty() && !model.boundary &&
         std::ranges::all_of(model.events, is_dose) &&
         std::ranges::none_of(model.states, switches) &&
         std::ranges::all_of(problem.conditions, runs_forwards);
}

// Gives each largest part of some expressions that reads parameters alone a slot of the work
// argument.
class TermTable {
 public:
  explicit TermTable(Graph& graph) : graph_(graph) {}

  std::vector<Id> take_from(std::span<const Id> roots) {
    std::vector<Id> result = rewrite(graph_, roots, [&](Id id) {
      const Node node = graph_[id];
      if (node.is_parameter_only() || node.op == Op::symbol) return id;
      const auto [a, b, c] = node.args;
      if (node.op == Op::div && graph_[b].is_parameter_only())
        return graph_.make(Op::mul, a, stored(graph_.make(Op::div, Graph::one, b)));
      const std::array args{stored(a), stored(b), stored(c)};
      return graph_.make(node.op, args[0], args[1], args[2]);
    });
    for (Id& id : result) id = stored(id);
    return result;
  }

  const std::vector<Id>& terms() const { return terms_; }

 private:
  Id stored(Id id) {
    const Node node = graph_[id];
    if (!node.is_parameter_only() || node.op == Op::constant) return id;
    if (node.op == Op::neg) return graph_.make(Op::neg, stored(node.args[0]));
    const auto [place, added] = places_.try_emplace(id, terms_.size());
    if (added) terms_.push_back(id);
    return graph_.symbol(Argument::work, place->second);
  }

  Graph& graph_;
  std::map<Id, std::size_t> places_;
  std::vector<Id> terms_;
};

class LaneCompiler {
 public:
  LaneCompiler(const Problem& problem, const std::vector<bool>& given,
               std::span<const std::size_t> varied)
      : problem_(problem),
        model_(*problem.model),
        varied_(varied),
        graph_(model_.graph),
        n_(model_.states.size()),
        events_(events_in_use(problem)) {
    gather_formulas(given);
  }

  std::unique_ptr<LaneModel> compile(std::size_t arguments, std::size_t width) {
    if (contains(graph_, formulas_, Op::before) || contains(graph_, outputs_, Op::before))
      return nullptr;
    choose_directions();
    add_sensitivities();
    if (Subgraph(graph_, rates_).size() > max_lane_operations) return nullptr;
    auto result = std::make_unique<LaneModel>();
    TermTable table(graph_);
    rates_ = table.take_from(rates_);
    result->step_terms = table.terms().size();
    result->variables = rates_.size();
    result->states = n_;
    result->width = width = rates_.size() > max_wide_variables ? Lanes::block : width;
    result->step = Kernel::straight(graph_, step(), Graph::zero,
                                    {width, {Argument::state, Argument::work}}, default_backend());
    for (auto& [event, assignments] : actions_) {
      for (Assignment& one : assignments) one.value = table.take_from(std::array{one.value})[0];
      result->actions[event] = Kernel(graph_, assignments, Graph::zero);
    }
    for (const auto& outputs : argument_outputs(problem_))
      result->observables.emplace_back(graph_,
                                       table.take_from(with_derivatives(outputs, arguments)));
    std::vector<Id> setup = table.terms();
    result->terms = setup.size();
    setup.insert(setup.end(), starts_.begin(), starts_.end());
    result->setup = Kernel(graph_, setup);
    result->controls = controls_;
    for (const Event& event : model_.events)
      result->amounts.push_back(std::get<Event::On>(event.trigger).amount);
    result->action_size = rates_.size() + control_count_;
    return result;
  }

 private:
  struct Direction {
    std::vector<Id> seeds;   // Of each term.
    std::vector<Id> shares;  // Its part in the derivative by each varied parameter.
    std::vector<Id> sensitivities{};
  };

  Expr at(Id id) { return {graph_, id}; }
  Expr variable(std::size_t i) { return at(graph_.symbol(Argument::state, i)); }
  Expr number(double value) { return at(graph_.constant(value)); }

  // What events change becomes a variable without a rate. What doses set is for now a result.
  void gather_formulas(const std::vector<bool>& given) {
    const std::vector<Id> at_start = in_given_parameters(model_, graph_, given);
    std::vector<Id> starts;
    starts.reserve(n_);
    for (const State& state : model_.states) starts.push_back(at_start[state.initial_value]);
    std::map<std::size_t, std::size_t> changed;
    for (const std::size_t e : events_) {
      for (const auto& [slot, value] : model_.events[e].assignments) {
        if (slot.argument == Argument::parameter &&
            changed.try_emplace(slot.index, starts.size()).second)
          starts.push_back(at_start[slot.index]);
      }
    }
    std::vector<Id> in_run;
    const Binding as_in_run = [&](Slot slot) {
      return slot.argument == Argument::parameter ? std::optional(in_run[slot.index])
                                                  : std::nullopt;
    };
    for (std::size_t i = 0; i < at_start.size(); ++i) {
      const Parameter& parameter = model_.parameters[i];
      const bool is_control = parameter.role == Parameter::Role::from_data;
      const bool follows = !given[i] && parameter.role == Parameter::Role::ordinary;
      controls_.push_back(control_count_);
      in_run.push_back(changed.contains(i) ? variable(changed.at(i)).id
                       : is_control        ? graph_.symbol(Argument::result, control_count_++)
                       : follows           ? substitute(graph_, parameter.value, as_in_run)
                                           : at_start[i]);
    }
    count_ = starts.size();
    for (const State& state : model_.states) formulas_.push_back(state.equation);
    formulas_.resize(count_, Graph::zero);
    for (const std::size_t e : events_) {
      for (const auto& [slot, value] : model_.events[e].assignments) {
        formulas_.push_back(value);
        targets_.emplace_back(
            e, slot.argument == Argument::state ? slot.index : changed.at(slot.index));
      }
    }
    formulas_ = substitute(graph_, formulas_, as_in_run);
    formulas_.insert(formulas_.begin() + static_cast<std::ptrdiff_t>(count_), starts.begin(),
                     starts.end());
    for (const Output& output : problem_.outputs) {
      const Slot* slot = std::get_if<Slot>(&output.value);
      outputs_.push_back(slot != nullptr ? graph_.symbol(slot->argument, slot->index)
                                         : std::get<Id>(output.value));
    }
    outputs_ = substitute(graph_, outputs_, as_in_run);
  }

  // Each direction is a relative change, so that a sensitivity is of its state's size.
  void choose_directions() {
    TermTable table(graph_);
    formulas_ = table.take_from(formulas_);
    terms_ = table.terms();
    const auto size_of = [&](Id id) {
      return select(call(Op::equal, at(id), number(0)), number(1), call(Op::abs, at(id)));
    };
    const std::vector<Id> no_seeds(terms_.size()), no_shares(varied_.size());
    std::vector<Direction> by_parameter;
    std::map<std::size_t, Direction> by_term;
    for (std::size_t l = 0; l < varied_.size(); ++l) {
      const std::vector<Id> slopes = tangents(graph_, terms_, [&](Slot slot) {
        return slot.index == varied_[l] ? Graph::one : Graph::zero;
      });
      if (slopes == no_seeds) continue;
      const Expr size = size_of(graph_.symbol(Argument::parameter, varied_[l]));
      Direction& own = by_parameter.emplace_back(Direction{no_seeds, no_shares});
      own.shares[l] = (1 / size).id;
      for (std::size_t j = 0; j < terms_.size(); ++j) {
        if (slopes[j] == Graph::zero) continue;
        own.seeds[j] = (at(slopes[j]) * size).id;
        Direction& shared = by_term.try_emplace(j, Direction{no_seeds, no_shares}).first->second;
        shared.seeds[j] = size_of(terms_[j]).id;
        shared.shares[l] = (at(slopes[j]) / size_of(terms_[j])).id;
      }
    }
    if (by_parameter.size() < by_term.size()) directions_ = std::move(by_parameter);
    if (!directions_.empty()) return;
    for (auto& [term, direction] : by_term) directions_.push_back(std::move(direction));
  }

  // The formulas are the rates, the starts, and then the events' assignments.
  std::size_t target_of(std::size_t formula) const {
    return formula < 2 * count_ ? formula % count_ : targets_[formula - 2 * count_].second;
  }

  // A variable gets a sensitivity once one of its formulas has a derivative.
  std::vector<Id> differentiate(Direction& direction) {
    std::vector<Id>& own = direction.sensitivities;
    own.assign(count_, Graph::zero);
    while (true) {
      std::vector<Id> slopes = tangents(graph_, formulas_, [&](Slot slot) {
        return slot.argument == Argument::state  ? own[slot.index]
               : slot.argument == Argument::work ? direction.seeds[slot.index]
                                                 : Graph::zero;
      });
      const std::size_t before = owners_.size();
      for (std::size_t f = 0; f < slopes.size(); ++f) {
        if (slopes[f] == Graph::zero || own[target_of(f)] != Graph::zero) continue;
        own[target_of(f)] = variable(owners_.size()).id;
        owners_.push_back(target_of(f));
      }
      if (owners_.size() == before) return slopes;
    }
  }

  void add_sensitivities() {
    Direction values;
    for (std::size_t i = 0; i < count_; ++i) {
      owners_.push_back(i);
      values.sensitivities.push_back(variable(i).id);
    }
    std::vector<std::vector<Id>> blocks{formulas_};
    for (Direction& direction : directions_) blocks.push_back(differentiate(direction));
    rates_.resize(owners_.size());
    starts_.resize(owners_.size());
    for (std::size_t& place : controls_) place += owners_.size();
    for (const std::size_t e : events_) actions_[e];
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      const std::vector<Id> block =
          substitute(graph_, blocks[b], [&](Slot slot) -> std::optional<Id> {
            if (slot.argument == Argument::result) return variable(owners_.size() + slot.index).id;
            return slot.argument == Argument::work ? std::optional(terms_[slot.index])
                                                   : std::nullopt;
          });
      for (std::size_t f = 0; f < block.size(); ++f) {
        const Id symbol = (b == 0 ? values : directions_[b - 1]).sensitivities[target_of(f)];
        if (symbol == Graph::zero) continue;
        const Slot slot = graph_[symbol].slot();
        if (f < 2 * count_) {
          (f < count_ ? rates_ : starts_)[slot.index] = block[f];
        } else if (block[f] != symbol) {
          actions_[targets_[f - 2 * count_].first].push_back({slot, block[f]});
        }
      }
    }
  }

  std::vector<Id> with_derivatives(std::span<const std::optional<std::size_t>> outputs,
                                   std::size_t arguments) {
    std::vector<Id> roots;
    for (const auto& output : outputs.first(arguments))
      roots.push_back(output ? outputs_[*output] : Graph::zero);
    const std::size_t stride = 1 + varied_.size();
    std::vector<Id> result(arguments * stride);
    for (std::size_t a = 0; a < arguments; ++a) result[a * stride] = roots[a];
    for (std::size_t l = 0; l < varied_.size(); ++l) {
      const std::vector<Id> slopes = tangents(graph_, roots, [&](Slot slot) {
        if (slot.argument != Argument::state)
          return slot == Slot{Argument::parameter, varied_[l]} ? Graph::one : Graph::zero;
        Expr sum = number(0);
        for (const Direction& one : directions_)
          sum = sum + at(one.sensitivities[slot.index]) * at(one.shares[l]);
        return sum.id;
      });
      for (std::size_t a = 0; a < arguments; ++a) result[a * stride + 1 + l] = slopes[a];
    }
    return result;
  }

  Expr clock(std::size_t slot) { return variable(rates_.size() + slot); }

  Expr weighted_sum(std::span<const double> weights, const std::vector<std::vector<Id>>& stages,
                    std::size_t i) {
    Expr sum = number(0);
    for (std::size_t s = 0; s < weights.size(); ++s) sum = sum + weights[s] * at(stages[s][i]);
    return sum;
  }

  // The square of the largest error, in tolerances. It is NaN if any is.
  Expr squared_error(const std::vector<Id>& end, const std::vector<Id>& errors) {
    std::vector<Id> sizes(n_, Graph::zero);
    Expr largest = number(0);
    for (std::size_t i = 0; i < end.size(); ++i) {
      if (owners_[i] >= n_) continue;
      const Expr size = call(Op::abs, at(end[i]));
      sizes[owners_[i]] = i < n_ ? call(Op::max, size, call(Op::abs, variable(i))).id
                                 : graph_.make(Op::max, size.id, sizes[owners_[i]]);
      if (i < n_) largest = call(Op::max, size, largest);
    }
    std::vector<Id> squares{Graph::zero};
    for (std::size_t i = 0; i < end.size(); ++i) {
      if (owners_[i] >= n_) continue;
      const Expr size = at(sizes[owners_[i]]) +
                        share_of_peak * clock(LaneModel::peaks + owners_[i]) +
                        (share_of_largest * largest + number(1e-250));
      const Expr ratio = at(errors[i]) * (1 / (clock(LaneModel::tolerance) * size));
      squares.push_back((ratio * ratio).id);
    }
    return at(reduce(graph_, Op::add, squares));
  }

  // The steps to a target are of one size, so that results are smooth in the parameters.
  std::vector<Assignment> step() {
    const ExplicitTableau& tableau = vern7_tableau();
    const Expr t = clock(LaneModel::now);
    const Expr left = clock(LaneModel::target) - t;
    const Expr count = call(Op::max, -call(Op::floor, -(left / clock(LaneModel::size))), number(1));
    const Expr h = left / count;
    std::vector<std::vector<Id>> stages;
    const auto advanced = [&](std::span<const double> weights) {
      std::vector<Id> point;
      point.reserve(rates_.size());
      for (std::size_t i = 0; i < rates_.size(); ++i)
        point.push_back((variable(i) + h * weighted_sum(weights, stages, i)).id);
      return point;
    };
    for (std::size_t s = 0; s < std::max(tableau.b.size(), tableau.error.size()); ++s) {
      const std::vector<Id> point = advanced(s == 0 ? std::span<const double>() : tableau.a[s]);
      stages.push_back(substitute(graph_, rates_, [&](Slot slot) -> std::optional<Id> {
        if (slot.argument == Argument::time) return (t + tableau.c[s] * h).id;
        return slot.argument == Argument::state ? std::optional(point[slot.index]) : std::nullopt;
      }));
    }
    const std::vector<Id> end = advanced(tableau.b);
    std::vector<Id> errors;
    errors.reserve(end.size());
    for (std::size_t i = 0; i < end.size(); ++i)
      errors.push_back((h * weighted_sum(tableau.error, stages, i)).id);
    const Expr error = squared_error(end, errors);
    const Expr is_good = call(Op::less_equal, error, number(1));
    Expr root = error;
    for (int k = 0; k < 4; ++k) root = call(Op::sqrt, root);
    // `max` gives its second argument in place of a NaN.
    const Expr factor = call(Op::min, call(Op::max, step_safety / root, number(least_step_factor)),
                             number(most_step_factor));
    const Expr was_cut = call(Op::less, number(1), factor) * call(Op::equal, count, number(1));

    std::vector<Assignment> result;
    const auto assign = [&](Expr slot, Expr value) {
      result.push_back({graph_[slot.id].slot(), value.id});
    };
    for (std::size_t i = 0; i < end.size(); ++i) {
      if (end[i] != variable(i).id) assign(variable(i), select(is_good, at(end[i]), variable(i)));
      if (i < n_)
        assign(clock(LaneModel::peaks + i),
               call(Op::max, call(Op::abs, variable(i)), clock(LaneModel::peaks + i)));
    }
    assign(t,
           select(is_good,
                  select(call(Op::equal, count, number(1)), clock(LaneModel::target), t + h), t));
    assign(clock(LaneModel::size), call(Op::max, h * factor, was_cut * clock(LaneModel::size)));
    return result;
  }

  const Problem& problem_;
  const Equations& model_;
  std::span<const std::size_t> varied_;
  Graph graph_;
  std::size_t n_, count_ = 0, control_count_ = 0;
  std::set<std::size_t> events_;
  std::vector<Id> formulas_, outputs_, terms_, rates_, starts_;
  std::vector<std::pair<std::size_t, std::size_t>> targets_;  // Each is an event and a variable.
  std::vector<std::size_t> owners_;  // The variable that each is, or is the sensitivity of.
  std::vector<std::size_t> controls_;
  std::vector<Direction> directions_;
  std::map<std::size_t, std::vector<Assignment>> actions_;
};

}  // namespace

std::vector<std::array<std::optional<std::size_t>, 3>> argument_outputs(const Problem& problem) {
  std::vector<std::array<std::optional<std::size_t>, 3>> outputs(problem.observables.size());
  for (const Condition& condition : problem.conditions) {
    for (const Datum& datum : condition.data) {
      auto& own = outputs[datum.observable];
      if (!own[1]) own = {datum.output, datum.sd_output, datum.freedom_output};
    }
  }
  return outputs;
}

std::unique_ptr<LaneModel> LaneModel::compile(const Problem& problem,
                                              const std::vector<bool>& given,
                                              std::span<const std::size_t> varied,
                                              std::size_t arguments, std::size_t width) {
  if (!is_plain_for_lanes(problem)) return nullptr;
  return LaneCompiler(problem, given, varied).compile(arguments, width);
}

}  // namespace odesmith
