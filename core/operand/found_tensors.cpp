#include "core/operand/found_tensors.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMostNamed = 6;

}  // namespace

bool matches_glob(std::string_view pattern, const std::string& name) {
  return fnmatch(std::string(without_single_quotes(pattern)).c_str(), name.c_str(), 0) == 0;
}

std::string unsearched_remark(const Inventory& inventory) {
  const std::int64_t others = inventory.unsearched_count - std::ssize(inventory.unsearched);
  return fmt::format("not searched: {}{}; name one, or give a pointer its shape with tensor-view",
                     join(inventory.unsearched, ", "),
                     others == 0 ? "" : fmt::format(" and {} more", others));
}

void FoundTensors::add(ResolvedTensor resolved) {
  if (glob && !matches_glob(*glob, resolved.annotations.name.value_or(resolved.expression))) return;
  const std::string name = resolved.expression;
  inventory_.tensors.push_back(
      {name, place.frame, place.function,
       measures_ ? measure_health(std::move(resolved), job_) : Listed::Measured{std::move(resolved)},
       place.thread});
}

void FoundTensors::add_or_report(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!glob || matches_glob(*glob, name))
      inventory_.tensors.push_back({name, place.frame, place.function, error, place.thread});
  }
}

void FoundTensors::note_unsearched(const std::string& name) {
  if (++inventory_.unsearched_count <= kMostNamed) inventory_.unsearched.push_back(name);
}

void FoundTensors::remark(const std::string& text) {
  if (!text.empty() && std::ranges::count(inventory_.remarks, text) == 0) inventory_.remarks.push_back(text);
}

bool FoundTensors::is_full() {
  job_.checkpoint(0);
  if (!is_cut_ && (std::ssize(inventory_.tensors) >= max_rows_ || ++visits_ > kMaxVisits)) {
    is_cut_ = true;
    remark(fmt::format("the search ended at its limit of {} tensors or {} objects", max_rows_, kMaxVisits));
  }
  return is_cut_;
}

void FoundTensors::move_into(Inventory& all) {
  std::ranges::move(inventory_.tensors, std::back_inserter(all.tensors));
  std::ranges::move(inventory_.remarks, std::back_inserter(all.remarks));
  std::ranges::move(inventory_.unsearched, std::back_inserter(all.unsearched));
  all.unsearched_count += inventory_.unsearched_count;
  all.unsearched.resize(std::min(all.unsearched_count, kMostNamed));
}

}  // namespace tensorloupe
