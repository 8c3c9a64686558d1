#pragma once

#include "core/viewer/answers.h"
#include "core/viewer/overviews.h"

// The page's questions about a part of a tensor. Each checks the request, which page/types.js describes.
namespace tensorloupe::viewer {

struct Reply {
  Json object;
  std::vector<double> numbers;
};

Reply picture_reply(const TensorView& view, const nlohmann::json& request, Overviews& overviews, Job& job);
Reply thumbnail_reply(const TensorView& view, Job& job);
Json texts_reply(const TensorView& view, const nlohmann::json& request, int precision);
Json element_reply(const TensorView& view, const nlohmann::json& request, Job& job);
Json search_reply(const TensorView& view, const nlohmann::json& request, Job& job);

}  // namespace tensorloupe::viewer
