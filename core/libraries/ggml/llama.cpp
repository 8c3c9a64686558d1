// llama_model and llama_context. Their members move with every release, and are shipped without debug info,
// so each is found by what it holds:
//
//   llama_model    a vector of pairs of a std::string and a tensor that has that name
//   llama_context  first the model's address; somewhere, that of its cache, which RTTI tells
//   a cache        a vector of ggml_context, or the addresses of other caches
//   ggml_context   a size, a buffer, two flags, a count, and the first and the last object in that buffer
//   such an object its offset, its size, the next one, and its kind, which is 0 for a tensor
#include <fmt/core.h>

#include <set>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/base/cancellation.h"
#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {
namespace {

constexpr std::int64_t kPointer = 8;
constexpr std::int64_t kMostTensors = 1 << 16;

// Those of an object from `new`. glibc has its size in front of it; with another allocator, they may run on
// past it.
std::vector<std::uint64_t> words_of(Memory& memory, Address object, std::int64_t most_bytes) {
  constexpr std::int64_t kSmallest = 32;
  std::int64_t size = 0;
  attempt([&] { size = (memory.read_signed(object + -kPointer, kPointer) & ~std::int64_t{15}) - kPointer; });
  if (size < kSmallest - kPointer || size > most_bytes) size = most_bytes;
  std::vector<std::uint64_t> words;
  attempt([&] {
    while (std::ssize(words) < size / kPointer)
      words.push_back(memory.read_pointer(object + (kPointer * std::ssize(words))).value);
  });
  return words;
}

// The items of the std::vector that three words could be. Empty if they could not.
Range vector_in(std::span<const std::uint64_t> words) {
  constexpr std::uint64_t kMostBytes = 64 * kMostTensors;
  const bool fits = words[0] % kPointer == 0 && words[0] != 0 && words[0] < words[1] &&
                    words[1] <= words[2] && words[2] - words[0] <= kMostBytes;
  return fits ? Range{Address{words[0]}, static_cast<std::int64_t>(words[1] - words[0])} : Range{};
}

class LlamaTensors {
 public:
  explicit LlamaTensors(const Value& owner)
      : scope_(owner.scope()),
        memory_(*owner.program()),
        type_(owner.part(declared_type("ggml_tensor"), 0).defined().type()) {
    if (memory_.machine().pointer_size != kPointer) throw unknown_layout(owner, "tensors");
  }

  bool add_weights(Address model) {
    constexpr std::int64_t kLargestModel = 1 << 17;
    const std::vector<std::uint64_t> words = words_of(memory_, model, kLargestModel);
    for (std::size_t at = 0; at + 3 <= words.size(); ++at) {
      const Range items = vector_in(std::span(words).subspan(at));
      // A string's size in libstdc++, and in libc++.
      for (const std::int64_t string_size : {32, 24}) {
        const std::int64_t step = string_size + kPointer;
        const auto tensor = [&](std::int64_t offset) {
          return memory_.read_pointer(items.begin + (offset + string_size));
        };
        const auto agrees = [&](std::int64_t offset) {
          bool is_equal = false;
          attempt([&] {
            const Range text = std_string_at(memory_, items.begin + offset);
            const std::string name = Node(Value(type_, scope_, tensor(offset))).name();
            is_equal = !name.empty() && text.size == std::ssize(name) &&
                       memory_.read_text(text.begin, text.size) == name;
          });
          return is_equal;
        };
        if (items.size == 0 || items.size % step != 0 || !agrees(0) || !agrees(items.size - step)) continue;
        for (std::int64_t offset = 0; offset < items.size; offset += step) add(tensor(offset));
        return true;
      }
    }
    return false;
  }

  void add_caches(Address holder, int depth) {
    constexpr std::int64_t kLargestHolder = 1 << 12;
    const std::vector<std::uint64_t> words = words_of(memory_, holder, kLargestHolder);
    for (std::size_t at = 1; at < words.size(); ++at) {
      poll_cancellation();
      if (depth > 0 && at + 3 <= words.size() && add_contexts(vector_in(std::span(words).subspan(at))))
        return;
      const Address other{words[at]};
      if (depth == kDeepestCache || !is_cache(other) || !seen_.insert(other).second) continue;
      add_caches(other, depth + 1);
      if (depth == 0) return;
    }
  }

  std::int64_t count() const { return std::ssize(tensors_); }

  List list(std::string_view kind) && {
    const bool is_unique = std::set(names_.begin(), names_.end()).size() == names_.size();
    return {.description = fmt::format("{} of {} tensors", kind, count()),
            .length = count(),
            .item = [tensors = std::move(tensors_)](std::int64_t index) { return tensors[index]; },
            .names = [names = std::move(names_)]() -> const std::vector<std::string>& { return names; },
            .is_listed_by_name = is_unique};
  }

 private:
  static constexpr int kDeepestCache = 3;

  bool is_cache(Address object) const {
    if (object.is_null() || object.value % kPointer != 0) return false;
    const std::string name = mangled_class_name(memory_, object).value_or("");
    return (name.find("llama_kv_cache") != std::string::npos ||
            name.find("llama_memory_") != std::string::npos) &&
           !name.ends_with("_context");
  }

  // Tied weights are there twice.
  void add(Address address) {
    poll_cancellation();
    const Node node(Value(type_, scope_, address));
    if (!seen_.insert(address).second) return;
    tensors_.push_back(node.value());
    names_.push_back(node.name());
  }

  bool is_context(Address context) const {
    bool fits = false;
    attempt([&] {
      const Address first = memory_.read_pointer(context + 24);
      fits = !first.is_null() && first == memory_.read_pointer(context + 8) &&
             memory_.read_signed(first, kPointer) == 32;
    });
    return fits;
  }

  // Each may have its buffer beside it.
  bool add_contexts(Range items) {
    constexpr std::int64_t kMostBytes = 1024;
    bool has_any = false;
    for (std::int64_t offset = 0; items.size <= kMostBytes && offset < items.size; offset += kPointer) {
      Address context;
      attempt([&] { context = memory_.read_pointer(items.begin + offset); });
      if (!is_context(context)) {
        if (offset == 0) return false;
        continue;
      }
      has_any = true;
      const Address buffer = memory_.read_pointer(context + 8);
      Address object = buffer;
      for (std::int64_t left = std::min(memory_.read_signed(context + 20, 4), kMostTensors); left > 0;
           --left, object = memory_.read_pointer(object + 16)) {
        const Value tensor(type_, scope_, buffer + memory_.read_signed(object, kPointer));
        if (memory_.read_signed(object + 24, 4) == 0 &&
            Node(tensor).owner().value().address() == tensor.address())
          add(tensor.address());
      }
    }
    return has_any;
  }

  Scope scope_;
  Memory& memory_;
  TypePtr type_;
  std::vector<Value> tensors_;
  std::vector<std::string> names_;
  std::set<Address> seen_;
};

Error no_weights() {
  return {ErrorKind::Unsupported,
          "no weights are found in it: they are not loaded, or it is from a llama.cpp that we do not know",
          "stop after the model is loaded, or read its GGUF file with file:"};
}

}  // namespace

Reading read_llama_model(const Value& model) {
  LlamaTensors tensors(model);
  if (!tensors.add_weights(model.address())) throw no_weights();
  return std::move(tensors).list("a model");
}

Reading read_llama_context(const Value& context) {
  LlamaTensors tensors(context);
  if (!tensors.add_weights(context.home()->read_pointer(context.address()))) throw no_weights();
  const std::int64_t weights = tensors.count();
  tensors.add_caches(context.address(), 0);
  const bool has_cache = tensors.count() > weights;
  List list = std::move(tensors).list("a context");
  if (!has_cache) list.missing = "the KV cache";
  return list;
}

}  // namespace tensorloupe::ggml
