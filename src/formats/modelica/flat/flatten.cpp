#include "formats/modelica/flat/flatten.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/modelica/flat/connections.hpp"
#include "formats/modelica/values/algorithm.hpp"

namespace odesmith::modelica {
namespace {

using Kind = Statement::Kind;

struct TypedEquality : Equality {
  bool is_discrete;
};
using Yield = std::vector<TypedEquality>;

std::vector<Id> sides_of(const Yield& equations) {
  std::vector<Id> sides;
  for (const Equality& one : equations) sides.insert(sides.end(), {one.left, one.right});
  return sides;
}

bool holds_any(const Statements& statements, Kind kind) {
  return std::ranges::any_of(statements, [&](const Statement& one) {
    return one.kind == kind || std::ranges::any_of(one.bodies, [&](const Statements& body) {
             return holds_any(body, kind);
           });
  });
}

// Whether every branch gives the same names, so that choosing needs no change of structure.
bool has_like_branches(const Statement& choice) {
  const auto same_left = [&](const Statement& a, const Statement& b) {
    return a.kind == Kind::equality && b.kind == Kind::equality &&
           (a.expressions[0].kind == Expression::Kind::reference ||
            a.expressions[0].called_name() == "der") &&
           a.expressions[0].span.text() == b.expressions[0].span.text();
  };
  return std::ranges::all_of(choice.bodies, [&](const auto& body) {
    return std::ranges::equal(body, choice.bodies[0], same_left);
  });
}

class Sections {
 public:
  explicit Sections(Evaluator& evaluator)
      : evaluator_(evaluator),
        flat_(evaluator.flat),
        graph_(evaluator.graph),
        connections_(evaluator) {}

  void read(Instance& model) {
    std::vector<Instance*> instances;
    evaluator_.build_all(model, instances);
    // An inner component that was missing is added on the way.
    std::vector<Part*> parts;
    for (Instance* instance : instances) {
      for (const auto& part : instance->parts) {
        if (!part->is_repeated) parts.push_back(part.get());
      }
    }
    for (Part* part : parts) add_connections(part->syntax->equations, {part});
    connections_.add_equations(instances);
    evaluator_.connections = {[&](Id stream, bool is_actual, Span span) {
                                return connections_.stream_value(stream, is_actual, span);
                              },
                              [&](Place connector) { return connections_.cardinality(connector); }};
    evaluator_.add_bindings();
    for (Part* part : parts) add_sections(*part);
    evaluator_.add_bindings();
    evaluator_.connections = {};
  }

 private:
  void add_sections(Part& part) {
    Yield yield;
    add(part.syntax->equations, {&part}, yield);
    for (const TypedEquality& one : yield)
      (one.is_discrete ? flat_.discrete_equations : flat_.dae.equations).push_back(one);
    for (const Statements& algorithm : part.syntax->algorithms)
      add_algorithm(evaluator_, algorithm, part);

    const Evaluator::Within at_start(evaluator_, Context{.is_initial = true});
    yield.clear();
    if (holds_any(part.syntax->initial_equations, Kind::connect))
      refuse(part.syntax->span, "'connect' cannot stand among initial equations");
    add(part.syntax->initial_equations, {&part}, yield);
    for (const TypedEquality& one : yield) {
      const Node left = graph_[one.left];
      const bool is_binding = left.is_symbol(Argument::parameter) &&
                              flat_.model.parameters[left.slot().index].is_final &&
                              flat_.model.parameters[left.slot().index].value == one.right;
      if (!is_binding) flat_.dae.initial_equations.push_back(one);
    }
    for (const Statements& algorithm : part.syntax->initial_algorithms)
      add_algorithm(evaluator_, algorithm, part);
  }

  // They come before all other equations, which may ask about them.
  void add_connections(const Statements& statements, const Scope& scope) {
    for (const Statement& statement : statements) {
      if (statement.kind == Kind::connect) connections_.connect(statement, scope);
      if (std::ranges::none_of(statement.bodies, [](const Statements& body) {
            return holds_any(body, Kind::connect);
          }))
        continue;
      if (statement.kind == Kind::when)
        refuse(statement.span, "'connect' cannot stand in a when-equation");
      if (statement.kind == Kind::loop) {
        evaluator_.for_each(statement, scope, [&](const Scope& inside) {
          add_connections(statement.bodies[0], inside);
          return true;
        });
        continue;
      }
      const auto taken =
          std::ranges::find_if(statement.expressions, [&](const Expression& condition) {
            return evaluator_.pinned(evaluator_.scalar(condition, scope, Base::boolean),
                                     condition.span, "a condition around 'connect'") != 0;
          });
      add_connections(
          statement.bodies[static_cast<std::size_t>(taken - statement.expressions.begin())], scope);
    }
  }

  void add(const Statements& statements, const Scope& scope, Yield& yield) {
    for (const Statement& statement : statements) {
      if (statement.kind == Kind::equality) add_equality(statement, scope, yield);
      if (statement.kind == Kind::choice) add_choice(statement, 0, scope, yield);
      if (statement.kind == Kind::when) add_when(statement, scope);
      if (statement.kind == Kind::call) {
        const Expression& call = statement.expressions[0];
        call.called_name() == "reinit" && evaluator_.context.is_in_when
            ? add_reset(call, scope)
            : evaluator_.perform(call, scope);
      }
      if (statement.kind != Kind::loop) continue;
      evaluator_.for_each(statement, scope, [&](const Scope& inside) {
        const Value& index = inside.locals->value;
        if (index.type.is_plain() && !graph_[index.items[0]].is_parameter_only())
          refuse(statement.expressions[0].span,
                 "the range of a for-equation must be known before the run");
        add(statement.bodies[0], inside, yield);
        return true;
      });
    }
  }

  void add_equality(const Statement& equality, const Scope& scope, Yield& yield) {
    for (const auto& [left, right] : evaluator_.paired(equality, scope)) {
      evaluator_.add_equations(
          evaluator_.evaluate(*left, scope), right, equality.span,
          [&](const Equality& one, bool is_discrete) { yield.push_back({one, is_discrete}); });
    }
  }

  void add_choice(const Statement& choice, std::size_t branch, const Scope& scope, Yield& yield) {
    if (branch == choice.expressions.size()) return add(choice.bodies[branch], scope, yield);
    const Span span = choice.expressions[branch].span;
    const Evaluator::Effort effort(evaluator_, span);
    const Id condition = evaluator_.scalar(choice.expressions[branch], scope, Base::boolean);
    const auto side = [&](bool is_first, Yield& own) {
      is_first ? add(choice.bodies[branch], scope, own)
               : add_choice(choice, branch + 1, scope, own);
    };
    Knowledge& knowledge = evaluator_.knowledge;
    if (knowledge.is_structural(condition) ||
        (knowledge.is_known(condition) && !has_like_branches(choice)))
      return side(evaluator_.pinned(condition, span, "a condition") != 0, yield);
    const bool is_known = knowledge.is_known(condition);
    const bool is_first = !is_known || knowledge.value_now(condition, span, "a condition") != 0;
    const auto guarded = [&](bool which) {
      const Evaluator::Within inside(evaluator_, which ? condition : negated(graph_, condition));
      Yield own;
      side(which, own);
      return own;
    };
    Yield taken = guarded(is_first);
    std::optional<Yield> other;
    try {
      other = guarded(!is_first);
    } catch (const InputError&) {
      if (!is_known) throw;
    }
    if (other &&
        !(is_known && evaluator_.changes_structure(sides_of(taken), sides_of(*other), scope)))
      return merge(condition, is_first ? taken : *other, is_first ? *other : taken, choice.span,
                   yield);
    evaluator_.pinned(condition, span, "a condition");
    std::ranges::copy(taken, std::back_inserter(yield));
  }

  // Equations with one left side are paired where possible, since they can stay solved for it.
  void merge(Id condition, const Yield& taken, Yield& other, Span span, Yield& yield) {
    if (taken.size() != other.size()) {
      refuse(span,
             fmt::format("the branches of this if have {} and {} equations", taken.size(),
                         other.size()),
             "where the condition can change, each branch needs the same number, 'else' too");
    }
    const auto pick = [&](Id a, Id b) { return graph_.make(Op::select, condition, a, b); };
    Yield unpaired;
    for (const TypedEquality& one : taken) {
      const auto twin = std::ranges::find(other, one.left, &Equality::left);
      if (twin == other.end()) {
        unpaired.push_back(one);
        continue;
      }
      yield.push_back({{one.left, pick(one.right, twin->right), one.span},
                       one.is_discrete && twin->is_discrete});
      other.erase(twin);
    }
    for (std::size_t k = 0; k < unpaired.size(); ++k) {
      const auto residual = [&](const Equality& one) {
        return graph_.make(Op::sub, one.left, one.right);
      };
      yield.push_back({{Graph::zero, pick(residual(unpaired[k]), residual(other[k])), span},
                       unpaired[k].is_discrete});
    }
  }

  void add_reset(const Expression& call, const Scope& scope) {
    require_arguments("reinit", call.operands.size() - 1, 2, 2, call.span);
    const Value states = evaluator_.variables(call.operands[1], scope);
    const Value values = evaluator_.evaluate(call.operands[2], scope);
    Event event{.trigger = Event::When{trigger_},
                .span = call.span,
                .phase = Event::Phase::acting,
                .guard = both(graph_, negated(graph_, flat_.initial()), evaluator_.context.guard)};
    evaluator_.add_equations(
        states, values, call.span, [&](const Equality& one, bool /*is_discrete*/) {
          const auto index = flat_.variable_of(one.left);
          if (!index || flat_.dae.variables[*index].discrete)
            refuse(call.operands[1].span, "'reinit' sets a Real variable that is a state");
          if (resetters_.try_emplace(one.left, clauses_).first->second != clauses_) {
            refuse(call.span,
                   quote(flat_.dae.variables[*index].name) + " is set by another when-equation too",
                   "join the two with 'elsewhen'");
          }
          derivative_of(flat_.dae, *index);
          event.assignments.push_back({graph_[one.left].slot(), one.right});
          if (!is_initial_branch_) return;
          Variable& variable = flat_.dae.variables[*index];
          if (variable.kind == Variable::Start::fixed) variable.kind = Variable::Start::guess;
          flat_.dae.initial_equations.push_back(
              {one.left,
               graph_.make(Op::select, evaluator_.context.guard, one.right, variable.start),
               one.span});
        });
    // Those of one branch are one jump, from which a resting contact takes its force.
    Event* const last = flat_.events.empty() ? nullptr : &flat_.events.back();
    if (last == nullptr || last->guard != event.guard || last->assignments.empty())
      return flat_.events.push_back(std::move(event));
    last->assignments.insert(last->assignments.end(), event.assignments.begin(),
                             event.assignments.end());
  }

  // A variable keeps its earlier value unless a branch acts (section 8.3.5).
  void add_when(const Statement& when, const Scope& scope) {
    if (evaluator_.context.guard != Graph::one && !evaluator_.context.is_in_when)
      refuse(when.span, "'when' cannot stand under a condition that changes");
    const std::vector<Id> active = evaluator_.activations(when, scope);
    const std::size_t first = flat_.bodies.size();
    std::vector<Equality> bodies;
    ++clauses_;
    for (std::size_t k = 0; k < active.size(); ++k) {
      const std::vector<Id> conditions = evaluator_.evaluate(when.expressions[k], scope).items;
      trigger_ = Graph::zero;
      for (const Id condition : conditions) trigger_ = either(graph_, trigger_, condition);
      is_initial_branch_ = acts_at_start(when.expressions[k]);
      const Evaluator::Within inside(evaluator_, active[k]);
      evaluator_.context.is_in_when = true;
      Yield yield;
      add(when.bodies[k], scope, yield);
      if (k > 0 && yield.size() != bodies.size())
        refuse(when.expressions[k].span,
               "all branches of a when-equation must set the same variables");
      for (const TypedEquality& one : yield) {
        if (!flat_.variable_of(one.left))
          refuse(one.span,
                 "a when-equation sets variables by name, the same in each branch of an if");
        if (k == 0) bodies.push_back({one.left, flat_.pre(one.left), one.span});
        const auto body =
            k == 0 ? bodies.end() - 1 : std::ranges::find(bodies, one.left, &Equality::left);
        if (body == bodies.end())
          refuse(one.span, "all branches of a when-equation must set the same variables");
        body->right = graph_.make(Op::select, active[k], one.right, body->right);
      }
    }
    flat_.bodies.insert(flat_.bodies.begin() + static_cast<std::ptrdiff_t>(first), bodies.begin(),
                        bodies.end());
  }

  Evaluator& evaluator_;
  FlatModel& flat_;
  Graph& graph_;
  Connections connections_;
  std::map<Id, std::size_t> resetters_;  // The when-equation that sets each state.
  std::size_t clauses_ = 0;
  Id trigger_ = Graph::zero;  // Of the branch that is being read, as is the next.
  bool is_initial_branch_ = false;
};

}  // namespace

void flatten(Evaluator& evaluator, Instance& model) { Sections(evaluator).read(model); }

}  // namespace odesmith::modelica
