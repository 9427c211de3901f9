#pragma once

#include <deque>
#include <functional>
#include <unordered_set>

#include "formats/modelica/classes/classes.hpp"
#include "formats/modelica/values/arrays.hpp"
#include "formats/modelica/values/flat_model.hpp"
#include "formats/modelica/values/knowledge.hpp"

namespace odesmith::modelica {

/// An iterator's present value.
struct Local {
  std::string_view name;
  Value value;
  const Local* outer;
};

/// In an algorithm, the present value of each variable that it assigns.
using Overlay = std::map<Id, Id>;

/// Where an expression is written.
struct Scope {
  Part* part = nullptr;
  const Local* locals = nullptr;
  const Overlay* overlay = nullptr;
  std::optional<std::size_t> end{};  // Inside a subscript, the size of its dimension.
};

/// When an expression is evaluated.
struct Context {
  Id guard = Graph::one;  // The conditions of the branches around it.
  bool is_in_when = false, is_initial = false, is_in_function = false;
  bool is_message = false;  // A string may hold values that only the run knows.
  bool is_dormant = false;  // Its branch is not taken with the present values of the parameters.
};

/// One element of a component.
struct Place {
  Member* member;
  std::size_t element;
};

using Fields = std::vector<std::pair<std::string_view, Value>>;

/// The values of a call's arguments. Those given by position have no name.
using Arguments = Fields;

/// What only the connections know; see `Connections`.
struct ConnectionQueries {
  std::function<Id(Id stream, bool is_actual, Span span)> stream_value;
  std::function<std::size_t(Place connector)> cardinality;
};

class Externals;

/// Types expressions, and turns them into nodes of the graph. Functions are written out in place.
/// Components are built on demand, since sizes and conditions need values and values need them.
class Evaluator {
 public:
  Evaluator(Classes& tree, FlatModel& target);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  // components.cpp
  Member& built(Member& member);
  /// Builds all components in `instance`, and adds it and those within it to `all`.
  void build_all(Instance& instance, std::vector<Instance*>& all);
  std::string name_of(const Member& member, std::size_t element) const;

  // variables.cpp
  /// Gives the variables that were built since the last call their attributes.
  void finish_variables();
  /// Does that too, and adds the equations that stand in their declarations.
  void add_bindings();
  /// Adds one equation for each number in the two values.
  void add_equations(const Value& left, const Value& right, Span span,
                     const std::function<void(const Equality&, bool is_discrete)>& add);

  // expressions.cpp
  Value evaluate(const Expression& expression, const Scope& scope);
  Id scalar(const Expression& expression, const Scope& scope, Base wanted);
  std::size_t size(const Value& value, Span span);
  /// The value of a condition that is constant, or that only sizes and options decide.
  std::optional<bool> decided(Id condition, Span span);
  /// Whether a branch that parameters rule out had better be left out. In a library it often is a
  /// term, such as a loss, without which the equations have another structure.
  bool changes_structure(std::span<const Id> taken, std::span<const Id> dormant,
                         const Scope& scope);
  double pinned(Id id, Span span, std::string_view what);
  /// Calls `body` with the name `iterator` bound to each element of `range`. An omitted range
  /// follows from the subscripts in `uses`.
  void for_each(std::string_view iterator, const Expression& range, const Scope& scope,
                const std::function<std::vector<const Expression*>()>& uses,
                const std::function<bool(const Scope&)>& body);
  void for_each(const Statement& loop, const Scope& scope,
                const std::function<bool(const Scope&)>& body);
  /// `a` where the condition holds, and else `b`.
  Value choose(Id condition, const Value& a, const Value& b, Span span);

  // references.cpp
  /// The value of a reference, whatever an algorithm has assigned to it.
  Value variables(const Expression& reference, const Scope& scope);
  /// The components that a reference names; the value has their shape, and indices into the list.
  /// It is empty if one on the way is absent.
  std::optional<std::pair<Value, std::vector<Place>>> places(const Expression& reference,
                                                             const Scope& scope);
  /// The component that the first `count` parts of a reference name, if they name just one.
  Member* member_named(const Expression& reference, std::size_t count, const Scope& scope);
  Value value_at(Place place, Span span);
  /// Gathers the values of `at` for the elements that the subscripts of `part` choose.
  Value pick(const Shape& shape, const Expression& part, const Scope& scope,
             const std::function<Value(std::size_t)>& at, std::span<const Type> index_types = {});

  // tables of records and strings: expressions.cpp
  Value record(Instance& type, Fields fields);
  const Fields& fields(Id record) const { return records_[record]; }
  Value field(const Value& record, std::string_view name, Span span);
  Value text(std::string words);
  const std::string& text_of(const Value& value, Span span);

  // functions.cpp
  /// All the results of a call.
  std::vector<Value> results(const Expression& call, const Scope& scope);
  /// The values of the right side of an equation or assignment with several targets.
  std::vector<std::pair<const Expression*, Value>> paired(const Statement& equality,
                                                          const Scope& scope);

  // signals.cpp
  /// For each branch of a when-clause, whether it is the one that acts.
  std::vector<Id> activations(const Statement& when, const Scope& scope);
  /// A call that stands alone: `assert`, `terminate`, or a function whose results are dropped.
  void perform(const Expression& call, const Scope& scope);
  void require_during_run(Id holds, Span span, const std::function<std::string()>& message,
                          bool ends_run = true);

  Arrays arrays(Span span) { return {graph, span}; }

  /// Changes the context for as long as it lives.
  class Within {
   public:
    Within(Evaluator& owner, const Context& inner)
        : owner_(owner), outer_(std::exchange(owner.context, inner)) {}
    Within(Evaluator& owner, Id condition);
    Within(const Within&) = delete;
    Within& operator=(const Within&) = delete;
    ~Within() { owner_.context = outer_; }

   private:
    Evaluator& owner_;
    Context outer_;
  };

  /// Bounds the recursion and the work of one model.
  class Effort {
   public:
    Effort(Evaluator& owner, Span span, std::size_t work = 1);
    Effort(const Effort&) = delete;
    Effort& operator=(const Effort&) = delete;
    ~Effort() { --owner_.depth_; }

   private:
    Evaluator& owner_;
  };

  Classes& classes;
  FlatModel& flat;
  Graph& graph;
  Knowledge knowledge;
  Context context;
  ConnectionQueries connections;

 private:
  using Leaf = std::function<Value(Place)>;
  struct Callee {
    Member* function;
    Arguments bound{};
  };
  struct Attribute;

  // components.cpp
  Type type_for(Instance& type);
  std::size_t size_of(Member& member, std::size_t dimension);
  void build(Member& member, Instance& type);
  std::unique_ptr<Instance> instantiate_element(Member& member, std::size_t k, Instance::Use use);
  void build_value(Member& member, Instance& type);
  Value record_of(Instance& instance, Instance& type, Span span);
  Value modified_value(const Applied& applied);
  std::optional<Value> binding_of(Member& member);
  Value converted(Value value, const Member& member, Span span);

  // variables.cpp
  void check_attributes(Member& member);
  Attribute attribute(Member& member, std::string_view name);
  void build_parameters(Member& member);
  std::optional<Value> initial_binding(const Member& member, const Statements& equations,
                                       Part& part);
  void build_constant(Member& member, Instance& type);
  void build_variables(Member& member);
  void describe(Member& member, const std::function<Quantity*(std::size_t)>& quantity_at);
  void finish_parameters(Member& member);
  void set_starts(Member& member);

  // expressions.cpp
  Value conditional(const Expression& expression, std::size_t branch, const Scope& scope);
  Value range(const Expression& expression, const Scope& scope);
  Value all_values(Type type, std::size_t count);
  Value matrix(const Expression& expression, const Scope& scope);
  Value comprehension(const Expression& expression, const Scope& scope,
                      std::vector<Value>* flattened = nullptr);
  std::optional<Value> values_of_type(const Expression& expression, const Scope& scope);
  Value implied_range(std::string_view iterator, Span span, std::vector<const Expression*> uses,
                      const Scope& scope);

  // operators.cpp
  Value chain(const Expression& expression, const Scope& scope);
  Value prefix(const Expression& expression, const Scope& scope);
  Value binary(std::string_view op, const Value& a, const Value& b, Span span);
  Value compare(std::string_view op, const Value& a, const Value& b, Span span);
  std::optional<Value> overloaded(std::string_view name, Instance& record,
                                  const Arguments& arguments, Span span);
  Value overloaded_binary(std::string_view op, const Value& a, const Value& b, Span span);

  // references.cpp
  std::pair<Member*, std::size_t> head_of(const Expression& reference, const Scope& scope);
  Value reference(const Expression& expression, const Scope& scope, const Overlay* overlay);
  Value walk(Member& member, std::span<const Expression> parts, const Scope& scope,
             const Leaf& leaf, bool* is_absent);
  Value within_value(const Value& value, std::span<const Expression> parts, const Scope& scope,
                     std::span<const Type> index_types = {});
  Value pick_from(std::span<const std::size_t> shape, std::span<const Value> subscripts,
                  std::size_t offset, Span span, const std::function<Value(std::size_t)>& at);

  // functions.cpp
  std::optional<Callee> callee_of(const Expression& name, const Scope& scope);
  Arguments arguments_of(const Expression& call, const Scope& scope);
  Value closure(Callee callee);
  std::vector<Member*> inputs_of(Instance& function);
  std::vector<Member*> matched(Instance& function, const Arguments& arguments, Span span);
  bool accepts(Member& function, const Arguments& arguments);
  std::vector<Value> invoke(Member& function, const Arguments& arguments, Span span);
  std::vector<Value> run_function(Instance& function, Span span);
  Value construct(Member& type, const Arguments& arguments, Span span);

  // builtins.cpp and signals.cpp
  Value call_builtin(const Expression& call, const Scope& scope);
  std::optional<Value> mathematical(std::string_view name, std::span<const Value> values,
                                    Span span);
  std::optional<Value> array_function(std::string_view name, std::span<const Value> values,
                                      Span span);
  std::optional<Value> matrix_function(std::string_view name, std::span<const Value> values,
                                       Span span);
  Value reduction(std::string_view name, std::span<const Value> terms, Span span);
  Value size_call(const Expression& call, const Scope& scope);
  Value string_call(const Arguments& arguments, Span span);
  std::optional<Value> signal_call(std::string_view name, const Expression& call,
                                   const Scope& scope);
  Value earlier(std::string_view name, const Expression& argument, const Scope& scope);
  Value derivative(const Expression& argument, const Scope& scope);
  Value delay(std::span<const Value> values, Span span);
  void assertion(const Expression& call, const Scope& scope);

  std::deque<Fields> records_;
  std::deque<std::string> texts_;
  std::map<std::string, std::size_t> text_places_;
  std::vector<Id> message_values_;
  std::vector<Callee> closures_;
  std::vector<Member*> unfinished_, bound_;
  std::vector<std::unique_ptr<Instance>> kept_;  // Calls whose local classes values may point to.
  std::map<std::pair<const Statement*, const Part*>,
           std::vector<std::pair<const Expression*, Value>>>
      early_results_;
  std::set<std::size_t> constants_;  // The parameters that stand for constants.
  std::set<std::tuple<Id, bool, bool>> asserted_;
  std::vector<const Member*> calling_;
  std::set<const Class*> constructing_;  // Within its own constructor, a record is made plainly.
  std::unique_ptr<Externals> externals_;
  std::size_t depth_ = 0, work_ = 0;
};

/// Only `initial()` itself, alone or in a vector, lets a when-clause act at the start
/// (section 8.6).
bool acts_at_start(const Expression& condition);

/// Refuses a call of the built-in `name` unless it has from `least` to `most` arguments.
void require_arguments(std::string_view name, std::size_t count, std::size_t least,
                       std::size_t most, Span span);

}  // namespace odesmith::modelica
