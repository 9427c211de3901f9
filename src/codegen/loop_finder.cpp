// Finds the loops in a large kernel. Its nodes are cut into trees wherever a value is used twice,
// and trees of one shape at one depth make a loop.

#include <algorithm>
#include <map>

#include "base/mix.hpp"
#include "codegen/loops.hpp"
#include "expr/traverse.hpp"

namespace odesmith {
namespace {

using Place = VectorLoop::Place;
using Column = VectorLoop::Column;

constexpr std::size_t loop_width = VectorLoop::width;
constexpr std::uint8_t max_depth = 24, max_tree_size = 250;
// In operations of straight code. Past `cached_operations`, that waits for its own instructions.
constexpr double lane_operation = 0.2, copied_lane = 0.2, scattered_lane = 1.5, body_call = 10;
constexpr std::size_t cached_operations = 100'000;

Column column_of(std::uint8_t array, std::span<const std::uint32_t> indices) {
  Column column{array};
  for (std::size_t first = 0; first < indices.size(); first += loop_width) {
    // The last run overlaps the one before it.
    const auto run = indices.subspan(std::min(first, indices.size() - loop_width), loop_width);
    if (std::ranges::adjacent_find(run, [](auto a, auto b) { return b != a + 1; }) == run.end()) {
      column.runs.push_back(static_cast<std::int32_t>(run[0]));
    } else {
      column.runs.push_back(~static_cast<std::int32_t>(column.scattered.size()));
      column.scattered.insert(column.scattered.end(), run.begin(), run.end());
    }
  }
  return column;
}

class LoopFinder {
 public:
  LoopFinder(const Graph& graph, std::span<const Assignment> outputs, std::span<const Id> roots,
             Backend backend, AlignedVector& temporaries)
      : graph_(graph),
        outputs_(outputs),
        nodes_(graph, roots),
        backend_(backend),
        temporaries_(temporaries),
        facts_(nodes_.size()) {}

  std::vector<VectorLoop> find() {
    if (!describe_nodes() || overwrites_an_input()) return {};
    temporaries_.assign(2, 0);
    for (auto& groups : group_trees()) {
      std::vector<Tree> others;
      for (auto& [shape, trees] : groups) {
        if (trees.size() < loop_width || !add_loop(trees))
          others.insert(others.end(), trees.begin(), trees.end());
        trees = {};
      }
      if (!others.empty()) add_straight_code(others);
    }
    const auto straight = static_cast<double>(operations_ + copies_);
    if (cost_ > straight * (operations_ + copies_ > cached_operations ? 3 : 0.8)) return {};
    for (std::size_t k = 0; k < loops_.size(); ++k) {
      const Lanes lanes = loops_[k].places->written
                              ? Lanes(loop_width, {Argument::state, Argument::result})
                              : Lanes();
      loops_[k].body =
          Kernel::straight(bodies_[k].first, bodies_[k].second, Graph::zero, lanes, backend_);
    }
    return std::move(loops_);
  }

 private:
  struct Facts {
    std::uint64_t shape = 0;  // As its users see it: that of a leaf, if it is shared.
    std::uint32_t temporary = 0;
    std::uint8_t uses = 0, depth = 0, size = 0;  // The counts saturate.
  };
  struct Tree {
    Id root;
    std::uint32_t output;  // It is `shared` for a value that others use.
  };
  static constexpr std::uint32_t shared = UINT32_MAX;
  using Groups = std::map<std::uint64_t, std::vector<Tree>>;

  Facts& facts(Id id) { return facts_[nodes_.position(id)]; }
  bool is_shared(Id id) { return arity(graph_[id].op) > 0 && facts(id).uses > 1; }
  bool is_leaf(Id id) { return arity(graph_[id].op) == 0 || facts(id).uses > 1; }

  // The order of a sum's terms follows the graph's history, so it is put by shape.
  std::array<Id, 3> operands(const Node& node) {
    std::array<Id, 3> args = node.args;
    if ((node.op == Op::add || node.op == Op::mul) && facts(args[0]).shape > facts(args[1]).shape)
      std::swap(args[0], args[1]);
    return args;
  }

  std::uint64_t shape_of(const Node& node) {
    std::uint64_t shape = mixed(static_cast<std::uint64_t>(node.op) + 100);
    const std::array<Id, 3> args = operands(node);
    for (unsigned k = 0; k < arity(node.op); ++k) shape = mixed(shape + facts(args[k]).shape);
    return shape;
  }

  // False if values are shared in too long a chain.
  bool describe_nodes() {
    const auto use = [&](Id id) { facts(id).uses = facts(id).uses > 0 ? 2 : 1; };
    for (const Assignment& output : outputs_) {
      use(output.value);
      copies_ += is_leaf(output.value) ? 1 : 0;
    }
    for (const Id id : nodes_) {
      const Node node = graph_[id];
      std::ranges::for_each(node.operands(), use);
    }
    for (std::size_t place = 0; place < nodes_.size(); ++place) {
      const Node node = graph_[nodes_[place]];
      Facts& own = facts_[place];
      if (arity(node.op) == 0) {
        own.shape = node.op == Op::constant ? 1 : 2 + node.args[0];
        continue;
      }
      ++operations_;
      unsigned size = 1;
      for (const Id arg : node.operands()) {
        own.depth = std::max<std::uint8_t>(own.depth, facts(arg).depth + (is_shared(arg) ? 1 : 0));
        size += is_leaf(arg) ? 0 : facts(arg).size;
      }
      if (own.depth >= max_depth) return false;
      own.size = static_cast<std::uint8_t>(std::min<unsigned>(size, max_tree_size));
      own.shape = own.uses > 1 ? 0 : shape_of(node);
    }
    return true;
  }

  // Straight code reads all slots before it writes any, which loops cannot.
  bool overwrites_an_input() const {
    std::array<std::vector<bool>, VectorLoop::temporaries> is_written;
    for (const auto& [slot, value] : outputs_) {
      auto& list = is_written.at(static_cast<std::size_t>(slot.argument));
      list.resize(std::max(list.size(), slot.index + 1));
      list[slot.index] = true;
    }
    return std::ranges::any_of(nodes_, [&](Id id) {
      const Node node = graph_[id];
      return node.op == Op::symbol && node.args[0] < is_written.size() &&
             node.args[1] < is_written[node.args[0]].size() &&
             is_written[node.args[0]][node.args[1]];
    });
  }

  std::vector<Groups> group_trees() {
    std::vector<Groups> depths(max_depth + 1);
    for (const Id id : nodes_) {
      if (is_shared(id)) depths[facts(id).depth][shape_of(graph_[id])].push_back({id, shared});
    }
    for (std::uint32_t k = 0; k < outputs_.size(); ++k) {
      const auto& [slot, root] = outputs_[k];
      const std::uint64_t shape = mixed(facts(root).shape) + static_cast<unsigned>(slot.argument);
      depths[max_depth][shape].push_back({root, k});
    }
    return depths;
  }

  Place place_of(Id leaf) {
    const Node node = graph_[leaf];
    if (node.op != Op::symbol) return {VectorLoop::temporaries, facts(leaf).temporary};
    const auto argument = static_cast<std::uint8_t>(node.args[0]);
    if (argument < VectorLoop::temporaries) return {argument, node.args[1]};
    return {VectorLoop::temporaries, node.is_symbol(Argument::time) ? 0U : 1U};
  }

  std::uint32_t new_temporary(double value = 0) {
    temporaries_.push_back(value);
    return static_cast<std::uint32_t>(temporaries_.size() - 1);
  }

  Place target_of(const Tree& tree) {
    if (tree.output == shared)
      return {VectorLoop::temporaries, facts(tree.root).temporary = new_temporary()};
    const Slot slot = outputs_[tree.output].slot;
    return {static_cast<std::uint8_t>(slot.argument), static_cast<std::uint32_t>(slot.index)};
  }

  // In postfix order, with `Op::symbol` for each leaf. Its size bounds the recursion.
  void walk(Id id, bool is_open, std::vector<Op>& ops, std::vector<Id>& leaves) {
    if (!is_open && is_leaf(id)) {
      leaves.push_back(id);
      return ops.push_back(Op::symbol);
    }
    const Node node = graph_[id];
    const std::array<Id, 3> args = operands(node);
    for (unsigned k = 0; k < arity(node.op); ++k) walk(args[k], false, ops, leaves);
    ops.push_back(node.op);
  }

  // What stands in the body for the `leaves` that the trees have in one position.
  Id input_for(std::span<Id> leaves, Graph& body, VectorLoop::Places& places) {
    const Node first = graph_[leaves[0]];
    if (std::ranges::count(leaves, leaves[0]) == std::ssize(leaves)) {
      if (first.op == Op::constant) return body.constant(first.value());
      places.shared.push_back(place_of(leaves[0]));
      return body.symbol(Argument::parameter, places.shared.size() - 1);
    }
    const std::uint8_t array = place_of(leaves[0]).array;
    for (Id& leaf : leaves)
      leaf = first.op == Op::constant ? new_temporary(graph_[leaf].value()) : place_of(leaf).index;
    Column column = column_of(array, leaves);
    auto known = std::ranges::find_if(places.read, [&](const Column& other) {
      return other.array == array && other.runs == column.runs &&
             other.scattered == column.scattered;
    });
    if (known == places.read.end()) known = places.read.insert(known, std::move(column));
    return body.symbol(Argument::state, static_cast<std::size_t>(known - places.read.begin()));
  }

  // Returns false if the trees are too large, or alike only in their hash.
  bool add_loop(std::span<const Tree> trees) {
    if (facts(trees[0].root).size == max_tree_size) return false;
    std::vector<Op> shape, ops;
    std::vector<Id> leaves, own;
    std::vector<std::uint64_t> kinds;
    for (std::size_t k = 0; k < trees.size(); ++k) {
      ops.clear();
      own.clear();
      walk(trees[k].root, trees[k].output == shared, ops, own);
      if (k == 0) shape = ops;
      if (ops != shape) return false;
      leaves.resize(own.size() * trees.size());
      for (std::size_t j = 0; j < own.size(); ++j) {
        if (k == 0) kinds.push_back(facts(own[j]).shape);
        if (facts(own[j]).shape != kinds[j]) return false;
        leaves[j * trees.size() + k] = own[j];
      }
    }
    VectorLoop::Places places;
    Graph body;
    std::vector<Id> stack;
    std::size_t next = 0;
    for (const Op op : shape) {
      std::array<Id, 3> args{};
      for (unsigned k = arity(op); k-- > 0; stack.pop_back()) args[k] = stack.back();
      stack.push_back(op == Op::symbol ? input_for(std::span(leaves).subspan(next++ * trees.size(),
                                                                             trees.size()),
                                                   body, places)
                                       : body.make(op, args[0], args[1], args[2]));
    }
    std::vector<std::uint32_t> targets;
    targets.reserve(trees.size());
    std::uint8_t array = 0;
    for (const Tree& tree : trees) {
      const Place target = target_of(tree);
      array = target.array;
      targets.push_back(target.index);
    }
    places.written = column_of(array, targets);
    std::size_t scattered = places.written->scattered.size();
    for (const Column& column : places.read) scattered += column.scattered.size();
    cost_ +=
        scattered_lane * static_cast<double>(scattered) +
        static_cast<double>(trees.size()) *
            (lane_operation * static_cast<double>(shape.size() - own.size()) +
             copied_lane * static_cast<double>(places.read.size() + 1) + body_call / loop_width);
    add(std::move(places), std::move(body), stack);
    return true;
  }

  void add_straight_code(std::span<const Tree> trees) {
    VectorLoop::Places places;
    Graph body;
    std::map<Id, Id> inputs;
    const auto input = [&](Id leaf) {
      if (const auto number = graph_.constant_value(leaf)) return body.constant(*number);
      const auto [known, is_new] = inputs.try_emplace(leaf);
      if (is_new) {
        known->second = body.symbol(Argument::parameter, places.shared.size());
        places.shared.push_back(place_of(leaf));
      }
      return known->second;
    };
    std::vector<Id> results;
    std::vector<std::pair<Id, unsigned>> pending;  // With the count of its arguments that are done.
    for (const Tree& tree : trees) {
      if (tree.output != shared && is_leaf(tree.root)) {
        results.push_back(input(tree.root));
      } else {
        pending.emplace_back(tree.root, 0);
      }
      while (!pending.empty()) {
        const Node node = graph_[pending.back().first];
        if (pending.back().second < arity(node.op)) {
          const Id arg = node.args[pending.back().second++];
          if (is_leaf(arg)) {
            results.push_back(input(arg));
          } else {
            pending.emplace_back(arg, 0);
          }
          continue;
        }
        std::array<Id, 3> args{};
        for (unsigned k = arity(node.op); k-- > 0; results.pop_back()) args[k] = results.back();
        results.push_back(body.make(node.op, args[0], args[1], args[2]));
        pending.pop_back();
        ++cost_;
      }
      places.results.push_back(target_of(tree));
    }
    cost_ += scattered_lane * static_cast<double>(places.shared.size() + places.results.size());
    add(std::move(places), std::move(body), results);
  }

  void add(VectorLoop::Places places, Graph body, std::span<const Id> results) {
    VectorLoop& loop = loops_.emplace_back();
    loop.shared.resize(places.shared.size());
    loop.inputs.resize(places.read.size() * loop_width);
    loop.outputs.resize(places.written ? loop_width : results.size());
    loop.places = std::make_shared<VectorLoop::Places>(std::move(places));
    assign_all(bodies_.emplace_back(std::move(body), 0).second, {Argument::result}, results);
  }

  const Graph& graph_;
  std::span<const Assignment> outputs_;
  Subgraph nodes_;
  Backend backend_;
  AlignedVector& temporaries_;
  std::vector<Facts> facts_;
  std::vector<VectorLoop> loops_;
  std::vector<std::pair<Graph, std::vector<Assignment>>> bodies_;
  std::size_t operations_ = 0, copies_ = 0;  // An output may only repeat a value.
  double cost_ = 0;
};

}  // namespace

std::vector<VectorLoop> find_loops(const Graph& graph, std::span<const Assignment> outputs,
                                   Backend backend, AlignedVector& temporaries) {
  std::vector<Id> roots(outputs.size());
  std::ranges::transform(outputs, roots.begin(), &Assignment::value);
  return LoopFinder(graph, outputs, roots, backend, temporaries).find();
}

}  // namespace odesmith
