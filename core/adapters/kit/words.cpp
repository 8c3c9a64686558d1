#include "core/adapters/kit/words.h"

#include <algorithm>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"

namespace tensorloupe {

Words::Words(const Value& owner) : Words(owner, owner.home(), owner.address()) {
  if (owner.program()->machine().pointer_size != kBytes)
    throw Error(ErrorKind::Unsupported,
                template_name(owner.info().name) + " is read only in a 64-bit program",
                "give the data pointer with --shape and --dtype");
}

Words Words::held(std::int64_t word) const {
  if (pointer(word).is_null()) throw holds_nothing();
  return behind(word);
}

std::string Words::class_name() const { return mangled_class_name(*memory_, start_).value_or(""); }

std::int64_t Words::vector_length(std::int64_t word, std::int64_t item_size) const {
  const Address begin = pointer(word);
  const Address end = pointer(word + 1);
  const auto size = static_cast<std::int64_t>(end.value - begin.value);
  if (end < begin || pointer(word + 2) < end || size < 0 || size % item_size != 0) throw misfit();
  return size / item_size;
}

Shape Words::vector_shape(std::int64_t word, std::int64_t item_size) const {
  return read_shape(*owner_.program(), pointer(word), checked_rank(owner_, vector_length(word, item_size)),
                    item_size);
}

Error Words::misfit() const {
  return {ErrorKind::Uninitialized,
          "this " + template_name(owner_.info().name) +
              " fits no known layout: it is not constructed, or damaged, or of a release that we do not know",
          "give the data pointer with --shape and --dtype"};
}

Error holds_nothing() { return {ErrorKind::Undefined, "it holds nothing", "stop after it has been set"}; }

void note_first_index(Tensor& tensor, const Shape& first) {
  if (std::ranges::count(first, 0) != std::ssize(first))
    tensor.add_note("indices count from 0 here, and from " + list_text(first) + " in the program");
}

}  // namespace tensorloupe
