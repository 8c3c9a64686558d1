#include "core/io/json_input.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {
namespace {

using nlohmann::json;

// Builds the tree, within limits. The library's own parser with a callback takes quadratic time on a large
// object.
class BoundedBuilder final : public json::json_sax_t {
 public:
  // With `visit`, it gives away each member of the root.
  BoundedBuilder(json& root, JsonVisitor visit) : next_(&root), visit_(std::move(visit)) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    hand_over();
    next_ = &(*open_.back())[name];
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr std::uint64_t kMaxDepth = 16;
  static constexpr std::uint64_t kMaxValues = kMaxEntries + 1024;

  bool add(json value) {
    at_most(kMaxValues, ++count_, "values in its JSON");
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool open(json container) {
    at_most(kMaxDepth, open_.size() + 1, "levels of nesting");
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }
  bool close() {
    hand_over();
    open_.pop_back();
    return true;
  }
  void hand_over() {
    if (!visit_ || open_.size() != 1 || !open_.back()->is_object() || open_.back()->empty()) return;
    visit_(open_.back()->begin().key(), open_.back()->front());
    open_.back()->clear();
    count_ = 0;
  }

  json* next_;
  JsonVisitor visit_;
  std::vector<json*> open_;
  std::uint64_t count_ = 0;
};

json parse(const std::string& text, const JsonVisitor& visit) {
  json tree;
  BoundedBuilder builder(tree, visit);
  // The parser would take a NUL for the end.
  if (text.find('\0') != std::string::npos || !json::sax_parse(text, &builder))
    throw damaged("its JSON is not valid");
  return tree;
}

}  // namespace

json parse_bounded_json(const std::string& text) { return parse(text, nullptr); }

void each_json_member(const std::string& text, const JsonVisitor& visit) {
  if (!parse(text, visit).is_object()) throw damaged("its header is no JSON object");
}

Shape lengths_in(const nlohmann::json& list, std::string_view what) {
  const auto is_length = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || list.size() > kMaxRank || !std::ranges::all_of(list, is_length))
    throw damaged(fmt::format("{} is no list of up to {} whole numbers", what, kMaxRank));
  return list.get<Shape>();
}

}  // namespace tensorloupe
