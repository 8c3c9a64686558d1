#include "core/libraries/torch/repeated_call.h"

#include <deque>

#include "core/libraries/torch/ivalues.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe::torch {
namespace {

using Impls = RepeatedCall::Impls;
using OwnWords = std::vector<std::uint64_t>;

constexpr auto kLoadWord = [](std::uint64_t address) { return load(address); };

std::uint64_t address_of_words(const OwnWords& words) {
  return reinterpret_cast<std::uintptr_t>(words.data());
}

OwnWords words_at(std::uint64_t address, std::size_t count) {
  OwnWords words(count);
  for (std::size_t i = 0; i < count; ++i) words[i] = load(address + (i * kWord));
  return words;
}

bool is_tensor_value(const std::uint64_t* value) { return (value[1] & UINT32_MAX) == kTensorTag; }

// A std::vector of IValues for a callee, who may change it. So it is on the program's heap, and has a
// reference to each of its objects. Those go to `held` at the end.
class LentValues {
 public:
  LentValues(RepeatedCall::Session& session, const OwnWords& values, std::vector<DeviceOperators::Held>& held)
      : session_(session), held_(held) {
    const std::size_t bytes = values.size() * kWord;
    const std::uint64_t first = session.allocate(bytes);
    std::memcpy(reinterpret_cast<void*>(first), values.data(), bytes);  // NOLINT(performance-no-int-to-ptr)
    words_ = {first, first + bytes, first + bytes};
    each_object([&](std::uint64_t object) { session.shared(object); });
  }
  ~LentValues() {
    attempt([&] {
      each_object([&](std::uint64_t object) { held_.push_back(session_.own(object)); });
      session_.free(words_[vector_], words_[vector_ + 2] - words_[vector_]);
    });
  }
  LentValues(const LentValues&) = delete;
  LentValues& operator=(const LentValues&) = delete;

  // Puts it inside a c10::detail::ListImpl like that one, which has too many references ever to be freed.
  void become_list(const OwnWords& object) {
    vector_ = offset_of_members(object[2]) / kWord;
    const OwnWords vector = std::exchange(words_, object);
    std::ranges::copy(vector, &words_[vector_]);
    words_[1] |= kManyReferences;
  }

  std::uint64_t address() const { return address_of_words(words_); }

 private:
  // Such a list goes with its own LentValues.
  void each_object(FunctionRef<void(std::uint64_t)> visit) const {
    for (std::uint64_t value = words_[vector_]; value != words_[vector_ + 1]; value += kIValueBytes) {
      if (load<std::uint32_t>(value + kWord) == kTensorTag ||
          (class_in_value(session_.memory(), {value}) && (load(load(value) + kWord) & kManyReferences) == 0))
        visit(load(value));
    }
  }

  static constexpr std::uint64_t kManyReferences = 1 << 30;

  RepeatedCall::Session& session_;
  std::vector<DeviceOperators::Held>& held_;
  OwnWords words_;
  std::size_t vector_ = 0;
};

// What it takes to make a list like one of the program's, with other tensors in it.
class ListPattern {
 public:
  explicit ListPattern(std::uint64_t list) {
    const std::uint64_t vector = list + offset_of_members(load(list + (2 * kWord)));
    object_ = words_at(list, ((vector - list) / kWord) + 5);
    items_ = words_at(load(vector), (load(vector + kWord) - load(vector)) / kWord);
  }

  std::uint64_t lend(const Impls& tensors, std::deque<LentValues>& lent, RepeatedCall::Session& session,
                     std::vector<DeviceOperators::Held>& held) const {
    OwnWords items = items_;
    for (std::size_t at = 0, next = 0; at < items.size(); at += 2) {
      if (is_tensor_value(&items[at])) items[at] = tensors.at(next++);
    }
    LentValues& list = lent.emplace_back(session, items, held);
    list.become_list(object_);
    return list.address();
  }

 private:
  OwnWords object_;
  OwnWords items_;
};

class UnboxedCall final : public RepeatedCall {
 public:
  UnboxedCall(const Operator& called, LiveCall& call) : called_(called), call_(call) {}

  bool each_tensor(std::size_t position, FunctionRef<bool(std::uint64_t)> visit) const override {
    const auto word = [&](int number) { return call_.argument(position, called_.signature, number); };
    return each_in_argument(form_of(called_.types[position]), word, kLoadWord, visit);
  }

  std::unique_ptr<CallArguments> arguments(const Scope& scope) const override {
    const auto word = [this](std::size_t position, int number) {
      return call_.argument(position, called_.signature, number);
    };
    return std::make_unique<UnboxedArguments>(called_, word, *scope.memory);
  }

  // The caller keeps all that the arguments refer to, but for the tensors in a list of indices.
  std::unique_ptr<RepeatedCall> keep(Session& /*session*/) const override {
    return std::make_unique<UnboxedCall>(*this);
  }
  bool frees_arguments() const override { return false; }

  Impls results(std::size_t position) const override { return results_at(call_.result_address(), position); }

  std::vector<Impls> run(Session& session, const Changes& changes,
                         std::vector<DeviceOperators::Held>& held) const override {
    const std::vector<Schema::Item>& results = called_.schema.results;
    CallOut again = call_.repeated();
    const auto word = [&](std::size_t position, int number = 0) -> std::uint64_t& {
      const ArgumentPlace place = place_of_argument(kOwnCpu, position, called_.signature, number);
      return again.arguments.at(place.index +
                                (place.kind == ArgumentPlace::Kind::Stack ? CallOut::kRegisters : 0));
    };
    std::deque<OwnWords> objects;
    std::deque<LentValues> lists;
    for (std::size_t i = 0; i < changes.tensors.size(); ++i) {
      const Impls& tensors = changes.tensors[i];
      if (tensors.empty()) continue;
      const auto refer_to = [&](OwnWords object) {
        word(i) = address_of_words(objects.emplace_back(std::move(object)));
      };
      switch (form_of(called_.types[i])) {
        case TensorForm::Reference:
        case TensorForm::Array:
          word(i) = address_of_words(tensors);
          break;
        case TensorForm::Optional:
          refer_to({tensors.front(), 1});
          break;
        case TensorForm::OldOptional:
          refer_to({1, tensors.front()});
          break;
        case TensorForm::List:
          refer_to({address_of_words(tensors), tensors.size(), 0});
          break;
        case TensorForm::Indices:
          refer_to({ListPattern(load(word(i))).lend(tensors, lists, session, held)});
      }
    }
    for (const auto& [position, number] : changes.numbers) {
      const std::string& type = called_.types[position];
      const int bits = type.find("Device") != std::string::npos ? 16 : 8;
      const bool is_optional = type.find("optional<") != std::string::npos;
      word(position) = !is_optional               ? number
                       : called_.has_own_optional ? number << 8 | 1
                                                  : number | 1 << bits;
    }
    OwnWords returned((3 * results.size()) + 1);
    if (called_.signature.returns_in_memory) again.return_into(address_of_words(returned));
    session.run(again);

    std::vector<Impls> made(results.size());
    for (std::size_t i = 0; i < results.size() && called_.signature.returns_in_memory; ++i) {
      made[i] = results_at(address_of_words(returned), i);
      for (const std::uint64_t impl : made[i]) held.push_back(session.own(impl));
      const std::uint64_t place = address_of_words(returned) + offset_of_result(called_, i);
      if (results[i].is_list && is_new_tensor(results[i]))
        session.free(load(place), load(place + (2 * kWord)) - load(place));
    }
    return made;
  }

 private:
  Impls results_at(std::uint64_t address, std::size_t position) const {
    Impls impls;
    if (called_.signature.returns_in_memory && is_new_tensor(called_.schema.results[position]))
      each_in_result(called_, position, address, kLoadWord,
                     [&](std::uint64_t impl) { return impls.push_back(impl), true; });
    return impls;
  }

  const Operator& called_;
  LiveCall& call_;
};

class BoxedCall final : public RepeatedCall {
 public:
  BoxedCall(const Operator& called, LiveCall& call, Memory& memory)
      : called_(called),
        call_(call),
        memory_(memory),
        values_(on_stack(call.argument(1), called.schema.arguments.size())) {}

  bool each_tensor(std::size_t position, FunctionRef<bool(std::uint64_t)> visit) const override {
    return std::ranges::all_of(tensors_in_value(memory_, values_[position]),
                               [&](Address impl) { return visit(impl.value); });
  }

  std::unique_ptr<CallArguments> arguments(const Scope& /*scope*/) const override {
    return std::make_unique<BoxedArguments>(memory_, values_);
  }

  std::unique_ptr<RepeatedCall> keep(Session& session) const override {
    auto kept = std::make_unique<BoxedCall>(*this);
    for (const Address value : values_) {
      Kept& one = kept->kept_.emplace_back(Kept{words_at(value.value, 2)});
      const std::optional<std::string> held = class_in_value(memory_, value);
      if (held == kListClass && !tensors_in_value(memory_, value).empty()) {
        one.list.emplace(one.value[0]);
      } else if (held == kListClass || held == kStringClass || held == kComplexClass) {
        one.object = session.own(session.shared(one.value[0]));
      } else if (held) {
        throw Error(ErrorKind::Unsupported, "it takes an object, which a second call might change", "");
      }
    }
    return kept;
  }
  bool frees_arguments() const override { return true; }

  Impls results(std::size_t position) const override { return results_on(call_.argument(1), position); }

  std::vector<Impls> run(Session& session, const Changes& changes,
                         std::vector<DeviceOperators::Held>& held) const override {
    std::deque<LentValues> lists;
    OwnWords values;
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      const auto& [value, list, object] = kept_[i];
      values.push_back(list                            ? list->lend(changes.tensors[i], lists, session, held)
                       : is_tensor_value(value.data()) ? changes.tensors[i].front()
                                                       : value[0]);
      values.push_back(value[1]);
    }
    for (const auto& [position, number] : changes.numbers) {
      if ((values[(2 * position) + 1] & UINT32_MAX) != kNoneTag) values[2 * position] = number;
    }
    const LentValues stack(session, values, held);
    CallOut again = call_.repeated();
    again.arguments[1] = stack.address();
    session.run(again);
    std::vector<Impls> made(called_.schema.results.size());
    for (std::size_t i = 0; i < made.size(); ++i) made[i] = results_on(stack.address(), i);
    return made;
  }

 private:
  struct Kept {
    OwnWords value;
    std::optional<ListPattern> list;
    DeviceOperators::Held object;
  };

  std::vector<Address> on_stack(std::uint64_t stack, std::size_t count) const {
    return top_of_stack(memory_, {stack}, count);
  }

  Impls results_on(std::uint64_t stack, std::size_t position) const {
    if (!is_new_tensor(called_.schema.results[position])) return {};
    return mapped(tensors_in_value(memory_, on_stack(stack, called_.schema.results.size())[position]),
                  [](Address impl) { return impl.value; });
  }

  const Operator& called_;
  LiveCall& call_;
  Memory& memory_;
  std::vector<Address> values_;
  std::vector<Kept> kept_;
};

}  // namespace

void with_unboxed_call(const Operator& called, LiveCall& call, FunctionRef<void(const RepeatedCall&)> work) {
  work(UnboxedCall(called, call));
}

void with_boxed_call(const Operator& called, LiveCall& call, const Scope& scope,
                     FunctionRef<void(const RepeatedCall&)> work) {
  work(BoxedCall(called, call, *scope.memory));
}

}  // namespace tensorloupe::torch
