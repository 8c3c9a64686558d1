#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library standard_library();

std::span<const Adapter> std_container_adapters();
std::span<const Adapter> std_wrapper_adapters();
std::span<const Adapter> mdspan_adapters();

std::vector<CollectionClass> std_node_collections();
std::vector<CollectionClass> std_deque_collections();
std::vector<CollectionClass> std_variadic_collections();
Reading read_variant(const Value& variant);

}  // namespace tensorloupe
