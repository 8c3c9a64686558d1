// Tensors in standard containers and behind base classes, each reported under the name that a list must give.
#include <array>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <stack>
#include <tuple>
#include <unordered_map>
#include <variant>

#include "oracle.h"

using Values = std::vector<float>;

struct Layer {
  virtual ~Layer() = default;
};
struct Tagged {
  virtual ~Tagged() = default;
  long tag = 1;
};
struct Dense : Tagged, Layer {
  Values weight;
  Layer* previous = nullptr;
};
struct Hiding : Dense {
  Values weight{-1};
};
template <int N>
struct Norm : virtual Layer {
  std::array<float, N> scale{};
};
struct Buffer : Layer, Values {};
struct Block {
  Values w;
};

namespace {

struct Private : Layer {
  Values unseen{1};
};

Values fresh() {
  static long first = 0;
  return samples(2, first += 2);
}

void listed(const std::string& name, const Values& values) {
  expect_items(name.c_str(), "float32", {std::ssize(values)}, values.data());
}

template <class Container>
void listed_each(const std::string& name, const Container& container) {
  int position = 0;
  for (const Values& values : container) listed(name + "[" + std::to_string(position++) + "]", values);
}

}  // namespace

struct Model {
  std::map<std::string, Block> named{{"a \"b\" --c", {fresh()}}, {"\xc3\xa9\xff", {fresh()}}};
  std::unordered_map<int, Values> numbered{{-3, fresh()}};
  std::map<std::pair<int, int>, Values> paired{{{1, 2}, fresh()}, {{0, 5}, fresh()}};
  std::multimap<int, Values> repeated{{7, fresh()}, {7, fresh()}};
  std::set<Values> ordered{fresh(), fresh(), fresh()};
  std::list<Values> linked{fresh(), fresh()};
  std::forward_list<Values> chained{fresh(), fresh()};
  std::deque<Values> history;
  std::queue<Values> waiting{{fresh()}};
  std::stack<Values, std::vector<Values>> stacked{{fresh()}};
  std::tuple<int, Values, std::less<>, Block> tuple{1, fresh(), {}, {fresh()}};
  std::variant<int, Values, Block> values = fresh(), block = Block{fresh()}, number = 3;
  std::optional<std::vector<Block>> maybe{{{fresh()}, {fresh()}}};
  std::shared_ptr<std::map<int, Block>> shared = std::make_shared<std::map<int, Block>>();
  std::vector<std::unique_ptr<Layer>> layers;
  Layer* head = nullptr;
};

int main() {
  Model model;
  if (!model.maybe) return 1;
  const auto* const blocks = &*model.maybe;
  // It starts inside one block, and ends in the next.
  for (int i = 0; i < 171; ++i) model.history.push_back(fresh());
  for (int i = 0; i < 167; ++i) model.history.pop_front();
  (*model.shared)[4].w = fresh();
  auto* const dense = new Dense;
  auto* const norm = new Norm<2>;
  auto* const buffer = new Buffer;
  auto* const head = new Dense;
  dense->weight = fresh();
  norm->scale = {3, 4};
  buffer->assign({5, 6});
  head->weight = fresh();
  head->previous = dense;
  dense->previous = model.head = head;
  for (Layer* layer : std::initializer_list<Layer*>{dense, norm, buffer, nullptr, new Private})
    model.layers.emplace_back(layer);

  listed(R"(model.named[\"a \\\"b\\\" --c\"].w)", model.named.begin()->second.w);
  listed(R"(model.named[\"é\\xff\"].w)", model.named["\xc3\xa9\xff"].w);
  listed("model.numbered[-3]", model.numbered[-3]);
  listed("model.paired[0].second", model.paired[{0, 5}]);
  listed("model.paired[1].second", model.paired[{1, 2}]);
  listed("model.repeated[0].second", model.repeated.begin()->second);
  listed("model.repeated[1].second", model.repeated.rbegin()->second);
  listed_each("model.ordered", model.ordered);
  listed_each("model.linked", model.linked);
  listed_each("model.chained", model.chained);
  listed_each("model.history", model.history);
  listed("model.waiting[0]", model.waiting.front());
  listed("model.stacked[0]", model.stacked.top());
  listed("model.tuple[1]", std::get<1>(model.tuple));
  listed("model.tuple[3].w", std::get<3>(model.tuple).w);
  listed("model.values", std::get<Values>(model.values));
  listed("model.block->w", std::get<Block>(model.block).w);
  listed("model.maybe[0].w", blocks->front().w);
  listed("model.maybe[1].w", blocks->back().w);
  listed("model.shared[4].w", (*model.shared)[4].w);
  listed("model.layers[0]->weight", dense->weight);
  listed("model.layers[0]->previous->weight", head->weight);
  listed("model.layers[1]->scale", {norm->scale.begin(), norm->scale.end()});
  listed("model.layers[2]", *buffer);

  Hiding hiding;
  hiding.Dense::weight = {-2};
  const Dense& as_dense = hiding;
  const Layer* const as_layer = head;
  const auto* const table = model.shared.get();
  const void* const bare = blocks->data();
  std::list<Values> ring{{1}, {2}};
  auto* const node = reinterpret_cast<void**>(&ring.front()) - 2;  // Both libraries put its two links there.
  node[0] = node[1] = static_cast<void*>(node);
  keep(model, hiding, as_dense, as_layer, blocks, table, bare, ring);
  stop_here("main");
  keep(model, hiding, as_dense, as_layer, blocks, table, bare, ring);
  std::_Exit(0);
}
