#include "core/libraries/standard/library.h"

namespace tensorloupe {

Library standard_library() {
  std::vector<CollectionClass> collections = std_node_collections();
  for (const auto& more : {std_deque_collections(), std_variadic_collections()})
    collections.insert(collections.end(), more.begin(), more.end());
  return {
      .adapters = {std_container_adapters(), std_wrapper_adapters(), mdspan_adapters()},
      .collections = collections,
      .complex_classes = {"std::complex"},
      .returned_in_memory = {"std::shared_ptr", "std::unique_ptr", "std::valarray", "std::vector"},
      .returned_as_members = {"std::span", "std::pair", "std::__pair_base", "std::complex"},
  };
}

}  // namespace tensorloupe
