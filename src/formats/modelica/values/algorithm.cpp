#include "formats/modelica/values/algorithm.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace odesmith::modelica {
namespace {

using Kind = Statement::Kind;

// A loop whose end only the run knows is written out so often, or once for each row of an array.
constexpr std::size_t least_unrolled = 50;

// All that statements can change.
struct Store {
  std::vector<Value> locals{};
  Overlay overlay{};
  Id left_loop = Graph::zero, left_function = Graph::zero;
};

class Interpreter {
 public:
  Interpreter(Evaluator& evaluator, Instance* function)
      : evaluator_(evaluator), graph_(evaluator.graph), function_(function) {
    for (std::size_t i = 0; function != nullptr && i < function->members.size(); ++i) {
      Member& member = *function->members[i];
      if (!member.is_class() && member.prefixes.causality != Causality::input)
        locals_.push_back(&member);
    }
  }

  Overlay& overlay() { return store_.overlay; }

  void run(const Statements& statements, const Scope& scope) {
    Path path(*this);
    for (const Statement& statement : statements) {
      if (!path.go_on_unless_left(statement.span)) break;
      const Evaluator::Effort effort(evaluator_, statement.span);
      execute(statement, scope);
    }
    path.join();
  }

 private:
  // Goes on under ever more conditions, and remembers how things stood where each failed.
  class Path {
   public:
    explicit Path(Interpreter& owner)
        : owner_(owner), restorer_(owner.evaluator_, owner.evaluator_.context) {}

    void narrow(Id condition, Span span) {
      forks_.push_back({condition, span, owner_.saved(span)});
      Id& guard = owner_.evaluator_.context.guard;
      guard = both(owner_.graph_, guard, condition);
    }
    std::size_t length() const { return forks_.size(); }

    bool go_on_unless_left(Span span) {
      Store& store = owner_.store_;
      const Id has_left = either(owner_.graph_, store.left_loop, store.left_function);
      if (has_left == Graph::zero) return true;
      if (!owner_.evaluator_.knowledge.is_known(has_left)) {
        narrow(negated(owner_.graph_, has_left), span);
      } else if (owner_.evaluator_.pinned(has_left, span, "a condition") != 0) {
        return false;
      }
      store.left_loop = store.left_function = Graph::zero;
      return true;
    }

    void join() {
      for (; !forks_.empty(); forks_.pop_back())
        owner_.merge(forks_.back().condition, forks_.back().store, forks_.back().span);
    }

   private:
    struct Fork {
      Id condition;
      Span span;
      Store store;
    };

    Interpreter& owner_;
    Evaluator::Within restorer_;
    std::vector<Fork> forks_;
  };

  Store saved(Span span) const {
    Store copy = store_;
    std::size_t size = copy.overlay.size();
    for (const Member* local : locals_) size += copy.locals.emplace_back(local->value).items.size();
    const Evaluator::Effort effort(evaluator_, span, size / 16);
    return copy;
  }

  void restore(Store store) {
    for (std::size_t k = 0; k < locals_.size(); ++k) locals_[k]->value = std::move(store.locals[k]);
    store.locals.clear();
    store_ = std::move(store);
  }

  // The present values hold under `condition`, and else the `other` ones.
  void merge(Id condition, const Store& other, Span span) {
    for (std::size_t k = 0; k < locals_.size(); ++k)
      locals_[k]->value = evaluator_.choose(condition, locals_[k]->value, other.locals[k], span);
    for (auto& [variable, value] : store_.overlay)
      value = graph_.make(Op::select, condition, value, other.overlay.at(variable));
    store_.left_loop = graph_.make(Op::select, condition, store_.left_loop, other.left_loop);
    store_.left_function =
        graph_.make(Op::select, condition, store_.left_function, other.left_function);
  }

  void execute(const Statement& statement, const Scope& scope) {
    switch (statement.kind) {
      case Kind::equality:
        for (const auto& [target, value] : evaluator_.paired(statement, scope))
          assign(*target, value, scope);
        return;
      case Kind::call: return evaluator_.perform(statement.expressions[0], scope);
      case Kind::choice: return choose(statement, 0, scope);
      case Kind::when: return when(statement, scope);
      case Kind::loop:
      case Kind::repetition: return loop(statement, scope);
      case Kind::leave_loop:
        if (loops_ == 0) refuse(statement.span, "'break' can stand only in a loop");
        store_.left_loop = Graph::one;
        return;
      default:
        if (function_ == nullptr) refuse(statement.span, "'return' can stand only in a function");
        store_.left_function = Graph::one;
    }
  }

  // `break` leaves all the iterators of one `for`.
  void iterate(const Statement& statement, const Scope& scope, Path& path) {
    const Statements& body = statement.bodies[0];
    evaluator_.for_each(statement, scope, [&](const Scope& inside) {
      if (!path.go_on_unless_left(statement.span)) return false;
      body.size() == 1 && body[0].shares_loop ? iterate(body[0], inside, path) : run(body, inside);
      return true;
    });
  }

  void loop(const Statement& statement, const Scope& scope) {
    const std::size_t outer = loops_++;
    Path path(*this);
    statement.kind == Kind::loop ? iterate(statement, scope, path) : repeat(statement, scope, path);
    path.join();
    store_.left_loop = Graph::zero;
    loops_ = outer;
  }

  void repeat(const Statement& statement, const Scope& scope, Path& path) {
    const Span span = statement.expressions[0].span;
    std::size_t most = least_unrolled;
    for (std::size_t i = 0; function_ != nullptr && i < function_->members.size(); ++i) {
      for (const std::size_t size : function_->members[i]->value.shape)
        most = std::max(most, size + 1);
    }
    for (std::size_t open = 0; path.go_on_unless_left(span);) {
      const std::size_t forks = path.length();
      const Id condition = evaluator_.scalar(statement.expressions[0], scope, Base::boolean);
      if (!evaluator_.knowledge.is_known(condition)) {
        path.narrow(condition, span);
      } else if (evaluator_.context.is_dormant && !graph_.constant_value(condition)) {
        refuse(span, "this loop is not run");
      } else if (evaluator_.pinned(condition, span, "a condition") == 0) {
        return;
      }
      if (path.length() > forks || forks > open) ++open;
      if (open > most) {
        return evaluator_.require_during_run(Graph::zero, span, [&] {
          return fmt::format("a loop that depends on variables is supported for up to {} turns",
                             most);
        });
      }
      run(statement.bodies[0], scope);
    }
  }

  // Where parameters decide, both branches are kept if that can be done, so that they can be set.
  void choose(const Statement& statement, std::size_t branch, const Scope& scope) {
    if (branch == statement.expressions.size()) return run(statement.bodies[branch], scope);
    const Span span = statement.expressions[branch].span;
    const Evaluator::Effort effort(evaluator_, span);
    const Id condition = evaluator_.scalar(statement.expressions[branch], scope, Base::boolean);
    const auto side = [&](bool is_first) {
      is_first ? run(statement.bodies[branch], scope) : choose(statement, branch + 1, scope);
    };
    if (const auto is_first = evaluator_.decided(condition, span)) return side(*is_first);
    const bool is_known = evaluator_.knowledge.is_known(condition);
    const bool is_first =
        !is_known || evaluator_.knowledge.value_now(condition, span, "a condition") != 0;
    const Id of_other = is_first ? negated(graph_, condition) : condition;
    Store before = saved(span);
    ++branches_;
    {
      const Evaluator::Within inside(evaluator_, is_first ? condition : negated(graph_, condition));
      side(is_first);
    }
    Store taken = saved(span);
    restore(std::move(before));
    const std::pair nesting(loops_, branches_);
    try {
      const Evaluator::Within inside(evaluator_, of_other);
      side(!is_first);
      merge(of_other, taken, span);
    } catch (const InputError&) {
      if (!is_known) throw;
      std::tie(loops_, branches_) = nesting;
      evaluator_.pinned(condition, span, "a condition");
      restore(std::move(taken));
    }
    --branches_;
  }

  void when(const Statement& statement, const Scope& scope) {
    if (function_ != nullptr || branches_ > 0)
      refuse(statement.span,
             "'when' cannot stand in a function, or under a condition that changes");
    const std::vector<Id> active = evaluator_.activations(statement, scope);
    const Overlay before = store_.overlay;
    Overlay after = before;
    for (std::size_t k = 0; k < active.size(); ++k) {
      const Evaluator::Within inside(evaluator_, active[k]);
      evaluator_.context.is_in_when = true;
      run(statement.bodies[k], scope);
      for (const auto& [variable, value] : std::exchange(store_.overlay, before)) {
        if (value == before.at(variable)) continue;
        const Id held = evaluator_.flat.add_body(
            graph_.make(Op::select, active[k], value, Graph::zero), statement.span);
        after[variable] = graph_.make(Op::select, active[k], held, after[variable]);
      }
    }
    store_.overlay = std::move(after);
  }

  // A subscript that only the run knows makes a `target` a choice among several.
  void for_each_target(Id target, Id condition, const std::function<void(Id, Id)>& visit) {
    while (graph_[target].op == Op::select) {
      const auto [is_first, first, other] = graph_[target].args;
      for_each_target(first, both(graph_, condition, is_first), visit);
      condition = both(graph_, condition, negated(graph_, is_first));
      target = other;
    }
    visit(target, condition);
  }

  void update(Value& whole, std::span<const Expression> parts, const Value& value,
              const Scope& scope, bool is_flexible) {
    const Span span = parts[0].span;
    const Arrays at = evaluator_.arrays(span);
    if (parts.size() == 1) at.require_type(value, whole.type);
    if (parts.size() == 1 && parts[0].operands.empty()) {
      if (!is_flexible || value.shape.size() != whole.shape.size())
        at.require_shape(value, whole.shape);
      whole = {whole.type, value.shape, value.items};
      return;
    }
    const Value places = evaluator_.pick(whole.shape, parts[0], scope, [&](std::size_t k) {
      return Value::of(Base::integer, graph_.constant(static_cast<double>(k)));
    });
    if (parts.size() == 1 || value.shape.size() < places.shape.size())
      at.require_shape(value, places.shape);
    for (std::size_t k = 0; k < places.items.size() && !whole.items.empty(); ++k) {
      Value share = value;
      if (parts.size() == 1) share = value.element(k);
      for (const std::size_t i : parts.size() == 1 ? Shape() : indices_of(k, places.shape))
        share = share.row(i);
      for_each_target(places.items[k], Graph::one, [&](Id place, Id condition) {
        const auto i = static_cast<std::size_t>(graph_[place].value());
        Value next = share;
        if (parts.size() > 1) {
          Value inner = evaluator_.field(whole.element(i), parts[1].text, parts[1].span);
          update(inner, parts.subspan(1), share, scope, true);
          Fields all = evaluator_.fields(whole.items[i]);
          std::ranges::find(all, parts[1].text, &Fields::value_type::first)->second =
              std::move(inner);
          next = evaluator_.record(*whole.type.of, std::move(all));
        }
        whole.items[i] = evaluator_.choose(condition, next, whole.element(i), span).items[0];
      });
    }
  }

  void assign(const Expression& target, const Value& value, const Scope& scope) {
    if (target.kind != Expression::Kind::reference)
      refuse(target.span, "only a variable can be assigned");
    if (function_ == nullptr) {
      const Value variables = evaluator_.variables(target, scope);
      evaluator_.arrays(target.span).require_type(value, variables.type);
      return evaluator_.add_equations(
          variables, value, target.span, [&](const Equality& one, bool /*is_discrete*/) {
            for_each_target(one.left, Graph::one, [&](Id variable, Id condition) {
              if (!store_.overlay.contains(variable))
                refuse(target.span, "only a variable can be assigned");
              Id& present = store_.overlay[variable];
              present = graph_.make(Op::select, condition, one.right, present);
            });
          });
    }
    Member* member = evaluator_.member_named(target, 1, scope);
    if (member == nullptr || std::ranges::count(locals_, member) == 0 ||
        member->prefixes.variability >= Variability::parameter)
      refuse(target.span, "a function can assign only its outputs and its protected variables");
    const auto is_open = [](const Dimension& one) {
      return one.size->kind == Expression::Kind::colon;
    };
    update(member->value, target.operands, value, scope,
           std::ranges::any_of(member->dimensions, is_open));
  }

  Evaluator& evaluator_;
  Graph& graph_;
  Instance* function_;  // It is null in an algorithm section.
  std::vector<Member*> locals_;
  Store store_;  // Its locals are in their members.
  std::size_t loops_ = 0, branches_ = 0;
};

// The variables that an algorithm assigns, each with whether that is in a `when`. One element of an
// array stands for all.
void gather_targets(Evaluator& evaluator, const Statements& statements, Part& part, bool is_in_when,
                    std::map<Id, bool>& targets) {
  for (const Statement& statement : statements) {
    for (const Statements& body : statement.bodies)
      gather_targets(evaluator, body, part, is_in_when || statement.kind == Kind::when, targets);
    if (statement.kind != Kind::equality) continue;
    const Expression& left = statement.expressions[0];
    for (Expression target :
         left.kind == Expression::Kind::tuple ? left.operands : std::vector{left}) {
      if (target.kind != Expression::Kind::reference) continue;
      target.operands.back().operands.clear();
      for (Expression& piece : target.operands) {
        const auto is_number = [](const Expression& one) {
          return one.kind == Expression::Kind::number;
        };
        if (!std::ranges::all_of(piece.operands, is_number)) piece.operands.clear();
      }
      const std::function<void(const Value&)> note = [&](const Value& value) {
        for (const Id item : value.items) {
          if (value.type.is(Base::record)) {
            for (const auto& [name, inner] : evaluator.fields(item)) note(inner);
          } else if (!evaluator.knowledge.is_known(item)) {
            targets[item] |= is_in_when;
          }
        }
      };
      note(evaluator.variables(target, {&part}));
    }
  }
}

}  // namespace

void run_function_body(Evaluator& evaluator, const Statements& statements, Part& part) {
  Interpreter(evaluator, part.instance).run(statements, {&part});
}

void add_algorithm(Evaluator& evaluator, const Statements& statements, Part& part) {
  if (statements.empty()) return;
  FlatModel& flat = evaluator.flat;
  const Span span = statements[0].span;
  const bool is_initial = evaluator.context.is_initial;
  std::map<Id, bool> targets;
  gather_targets(evaluator, statements, part, false, targets);
  evaluator.finish_variables();
  Interpreter interpreter(evaluator, nullptr);
  for (auto& [target, is_discrete] : targets) {
    const auto variable = flat.variable_of(target);
    if (!variable && !(is_initial && flat.graph[target].op == Op::symbol))
      refuse(span, "this algorithm assigns a parameter or an input");
    is_discrete |= variable && (flat.dae.variables[*variable].discrete ||
                                flat.traits[*variable].is_declared_discrete);
    interpreter.overlay()[target] =
        !variable                    ? flat.model.parameters[flat.graph[target].slot().index].value
        : is_discrete && !is_initial ? flat.pre(target)
                                     : flat.dae.variables[*variable].start;
  }
  interpreter.run(statements, {.part = &part, .overlay = &interpreter.overlay()});
  for (const auto& [target, is_discrete] : targets) {
    auto& list = is_initial    ? flat.dae.initial_equations
                 : is_discrete ? flat.definitions
                               : flat.dae.equations;
    list.push_back({target, interpreter.overlay()[target], span});
  }
}

}  // namespace odesmith::modelica
