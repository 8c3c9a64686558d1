#include "core/libraries/shortfin/library.h"
#include "core/libraries/shortfin/text.h"

namespace tensorloupe {
namespace {

std::string stats(const StyleRequest& request) {
  return shortfin_text(request.tensor, statistics_of(request.tensor.view, {.mode = true}, request.job));
}

}  // namespace

Style shortfin_style() { return {"shortfin", stats, stats, {"mode"}}; }

}  // namespace tensorloupe
