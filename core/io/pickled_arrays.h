#pragma once

#include "core/io/format.h"
#include "core/io/pickle.h"

// NumPy's arrays in a pickle. One is a call of _reconstruct, which is then given the state
//
//   (version, shape, dtype, is_fortran, data)
//
// or, in protocol 5, the call _frombuffer(data, dtype, shape, order[, axes]). A dtype is the call
// numpy.dtype("f4", ...) with the state (version, "<", ...). Before protocol 3, bytes are the call
// _codecs.encode(text, "latin1").
namespace tensorloupe::pickle {

// Also for such a state alone, from which other libraries rebuild their own arrays.
bool is_array(const Node& node);

// The list of an array's items, if they are Python objects.
const Node* objects_of(const Node& array);

// False for objects, strings and dates.
bool has_numbers(const Node& array);

// It lives no longer than the Job.
Entry array_entry(std::string name, const std::shared_ptr<const Graph>& graph, const Node& array, Job& job);

// Whether the node is bytes that are a file of tensors in turn, or a pickle that may hold some.
bool is_nested_file(const Graph& graph, const Node& node);

}  // namespace tensorloupe::pickle
