#pragma once

#include "core/scan/statistics/symptoms.h"

namespace tensorloupe {

// A phrase for each symptom, the gravest first.
std::vector<std::string> warnings_of(const TensorView& view, const Symptoms& symptoms, int precision);

}  // namespace tensorloupe
