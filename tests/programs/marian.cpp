// Classes with the names and the members of Marian's, which no distribution packages.
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>

#include "oracle.h"

template <class T>
class IntrusivePtr {
 public:
  IntrusivePtr(T* pointer = nullptr) : ptr_(pointer) {}
  T* operator->() const { return ptr_; }
  T* ptr_;
};

namespace marian {

enum class Type : std::uint64_t {  // NOLINT(performance-enum-size): it is as wide in Marian.
  int8 = 0x101,
  uint32 = 0x204,
  float16 = 0x402,
  float32 = 0x404,
  intgemm8avx2 = 0x11001,
};
enum class DeviceType : std::uint64_t { gpu, cpu };  // NOLINT(performance-enum-size)

struct DeviceId {
  std::size_t no;
  DeviceType type;
};

struct Backend {
  explicit Backend(DeviceId id) : deviceId_(id) {}
  virtual ~Backend() = default;
  DeviceId deviceId_;
};

struct MemoryPiece {
  std::uint8_t* data_;
  std::size_t size_;
};

struct Shape {
  std::vector<int> shape_;
};

struct TensorBase {
  TensorBase(MemoryPiece piece, Shape shape, Type type, DeviceId device)
      : memory_(new MemoryPiece(piece)),
        shape_(std::move(shape)),
        type_(type),
        backend_(std::make_shared<Backend>(device)) {}
  virtual ~TensorBase() = default;
  IntrusivePtr<MemoryPiece> memory_;
  Shape shape_;
  Type type_;
  std::shared_ptr<Backend> backend_;
};
using Tensor = IntrusivePtr<TensorBase>;

template <class Data>
struct Chainable {
  virtual ~Chainable() = default;
  std::size_t references_ = 1;
};
using Expr = IntrusivePtr<Chainable<Tensor>>;

struct Node : Chainable<Tensor> {
  explicit Node(Shape shape, Tensor value = {}, Tensor gradient = {})
      : shape_(std::move(shape)), val_(value), adj_(gradient) {}
  bool destroy_ = true;
  std::vector<Expr> children_;
  Shape shape_;
  Type valueType_ = Type::float32;
  Tensor val_;
  Tensor adj_;
};

struct TupleNode {
  virtual ~TupleNode() = default;
  Tensor tupleVal_;
};

// A template, whose Node is not its first base.
template <int k>
struct TopKNodeOp : TupleNode, Node {
  using Node::Node;
};

// Each has a val_ that is out of date.
struct ViewNode : Node {
  ViewNode(Shape shape, Tensor stale) : Node(std::move(shape), stale, stale) { destroy_ = false; }
};
struct ReshapeNodeOp : ViewNode {
  using ViewNode::ViewNode;
  Expr reshapee_;
};
struct CallbackNodeOp : ReshapeNodeOp {
  using ReshapeNodeOp::ReshapeNodeOp;
};
struct ClipGradientNodeOp : ViewNode {
  using ViewNode::ViewNode;
  Expr clipee_;
};
struct ChooseNodeOp : ViewNode {
  using ViewNode::ViewNode;
  Expr chosen_;
};
struct SliceViewNodeOp : ViewNode {
  using ViewNode::ViewNode;
  Expr viewedNode_;
  std::size_t byteOffset_ = 0;
  std::size_t byteSize_ = 0;
};
struct TupleViewNodeOp : ViewNode {
  using ViewNode::ViewNode;
  Expr tupleNode_;
};

namespace io {
struct Item {
  std::vector<char> bytes;
  const char* ptr = nullptr;
  bool mapped = false;
  std::string name;
  Shape shape;
  Type type = Type::float32;
};
}  // namespace io
}  // namespace marian

using namespace marian;

// Padded to 256 bytes, as the allocator does, with bytes whose sign matters to the hash.
template <class T>
Tensor make(const Shape& shape, Type type, const std::vector<T>& values,
            DeviceId device = {0, DeviceType::cpu}) {
  const std::size_t size = (values.size() * sizeof(T) + 255) / 256 * 256;
  auto* const bytes = new std::uint8_t[size];
  std::memset(bytes, 0xab, size);
  std::memcpy(bytes, values.data(), values.size() * sizeof(T));
  return new TensorBase({bytes, size}, shape, type, device);
}

template <class View>
View* view_of(const Expr& source, Expr View::* member, const Shape& shape) {
  auto* const view = new View(shape, make(shape, Type::float32, std::vector<float>(24, -1)));
  view->*member = source;
  return view;
}

int main() {
  const std::vector<float> values = samples(24);
  const std::vector<float> gradients = samples(24, 50);
  const Tensor t = make({{2, 3, 4}}, Type::float32, values, {3, DeviceType::cpu});
  const TensorBase& base = *t.ptr_;
  expect_items("t", "float32", {2, 3, 4}, values.data());
  expect_items("base", "float32", {2, 3, 4}, values.data());

  std::size_t hash = 0;
  for (std::size_t i = 0; i < t->memory_->size_; ++i)
    hash ^=
        std::hash<char>()(static_cast<char>(t->memory_->data_[i])) + 0x9e3779b9 + (hash << 6) + (hash >> 2);
  expect_items("&hash --shape 1", "uint64", {1}, &hash);

  const std::vector<std::uint16_t> bits{0x3c00, 0xc100, 0x7c00};
  const Tensor half = make({{3}}, Type::float16, bits);
  expect_items("half", "float16", {3}, bits.data());

  const Expr node =
      new Node({{4, 6}}, make({{4, 6}}, Type::float32, values), make({{4, 6}}, Type::float32, gradients));
  const Expr reshaped = view_of(node, &ReshapeNodeOp::reshapee_, {{6, 4}});
  const Expr callback = view_of<CallbackNodeOp>(reshaped, &CallbackNodeOp::reshapee_, {{6, 4}});
  const Expr clipped = view_of(callback, &ClipGradientNodeOp::clipee_, {{6, 4}});
  const Expr chosen = view_of(clipped, &ChooseNodeOp::chosen_, {{6, 4}});
  auto* const slice = view_of(chosen, &SliceViewNodeOp::viewedNode_, {{3, 4}});
  slice->byteOffset_ = 32;
  slice->byteSize_ = 48;
  const Expr sliced = slice;
  const std::vector<Expr> nodes{node, sliced};
  for (const char* name : {"node", "node->val_", "reshaped->reshapee_"})
    expect_items(name, "float32", {4, 6}, values.data());
  for (const char* name : {"node --grad", "node->adj_"})
    expect_items(name, "float32", {4, 6}, gradients.data());
  expect_items("chosen", "float32", {6, 4}, values.data());
  for (const char* name : {"sliced", "slice", "nodes[1]"}) expect_items(name, "float32", {3, 4}, &values[8]);
  expect_items("nodes[1][1] --grad", "float32", {4}, &gradients[12]);

  const std::vector<std::uint32_t> places{3, 1};
  auto* const top = new TopKNodeOp<2>({{2}}, make({{2}}, Type::float32, values));
  top->tupleVal_ = make({{2}}, Type::uint32, places);
  const Expr best = top;
  const Expr indices = view_of(best, &TupleViewNodeOp::tupleNode_, {{2}});
  expect_items("best", "float32", {2}, values.data());
  expect_items("indices", "uint32", {2}, places.data());

  const auto* const bytes = reinterpret_cast<const char*>(values.data());
  const io::Item item{{bytes, bytes + 96}, nullptr, false, "w", {{6, 4}}};
  const io::Item mapped{{}, bytes + 16, true, "b", {{1, 5}}};
  expect_items("item", "float32", {6, 4}, values.data());
  expect_items("mapped", "float32", {1, 5}, &values[4]);

  const Tensor null;
  const Tensor on_gpu = make({{2, 3}}, Type::float32, values, {1, DeviceType::gpu});
  const Tensor packed = make({{2, 2}}, Type::intgemm8avx2, std::vector<std::int8_t>{1, -2, 3, -4});
  const Tensor unknown = make({{24}}, Type{0x4004}, values);
  expect_items("unknown --dtype f32", "float32", {24}, values.data());
  const Tensor too_large = make({{100}}, Type::float32, values);
  const Tensor freed = make({{24}}, Type::float32, values);
  *freed->memory_.ptr_ = {};
  const Expr pending = new Node({{5, 7}});
  const Expr other_view = new ViewNode({{24}}, t);
  auto* const circle = view_of(node, &ReshapeNodeOp::reshapee_, {{24}});
  circle->reshapee_ = circle;
  stop_here("main");
}
