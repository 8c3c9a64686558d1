#pragma once

#include "core/viewer/overviews.h"
#include "core/viewer/tensor_json.h"

// The page's requests about a picture: its colours, its cells and the elements behind them. Each checks the
// request, which page/types.js describes.
namespace tensorloupe::viewer {

struct Reply {
  Json object;
  std::vector<double> numbers;
};

Json palette_json();

// The automatic scale of those cells, widened to the numbers in `included`: its `range`, and its `digits`.
Json scale_json(std::span<const Extent> cells, bool is_image, const std::vector<double>& included = {});

Reply picture_reply(const TensorView& view, const nlohmann::json& request, Overviews& overviews, Job& job);
Reply thumbnail_reply(const TensorView& view, Job& job);
Json texts_reply(const TensorView& view, const nlohmann::json& request, int precision);
Json element_reply(const TensorView& view, const nlohmann::json& request, Job& job);
Json search_reply(const TensorView& view, const nlohmann::json& request, Job& job);

}  // namespace tensorloupe::viewer
