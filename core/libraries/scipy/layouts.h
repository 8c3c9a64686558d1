#pragma once

#include "core/io/format.h"

namespace tensorloupe {

// A matrix of scipy.sparse, whose objects and files have the same arrays under the same names. `format` is
// "csr" or the like. `coordinates` gives those of the format "coo".
TensorView scipy_tensor(std::string_view format, const Shape& shape,
                        const std::function<TensorView(const std::string&)>& array,
                        const std::function<std::vector<TensorView>()>& coordinates);

// A file of scipy.sparse.save_npz.
void recognize_scipy_file(const Format& format, const Bytes& file, FileContents& contents, Job& job);

}  // namespace tensorloupe
