#include "core/operand/found_tensors.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kCannotBeRead = "they cannot be read";

// All variables together may spend this many times the limits of one.
constexpr std::int64_t kMostFullVariables = 8;

std::string names_in(const Unchecked::Group& group) {
  constexpr std::int64_t kMostNamed = 6;
  const std::int64_t named = std::min<std::int64_t>(std::ssize(group.names), kMostNamed);
  return join({group.names.begin(), group.names.begin() + named}, ", ") +
         (group.count == named ? "" : fmt::format(" and {} more", group.count - named));
}

bool has_no_values(const Error& error) {
  return error.kind() == ErrorKind::Null || error.kind() == ErrorKind::Empty ||
         error.kind() == ErrorKind::Undefined || error.kind() == ErrorKind::Freed;
}

}  // namespace

std::vector<std::string> unsearched_remarks(const Inventory& inventory) {
  std::vector<std::string> remarks;
  for (const Unchecked::Group& group : inventory.unchecked.groups()) {
    if (group.reason != kCannotBeRead)
      remarks.push_back(fmt::format("not searched: {}; {}", names_in(group), group.reason));
  }
  return remarks;
}

std::vector<std::string> verdict_remarks(const Inventory& inventory) {
  std::vector<std::string> remarks;
  std::string verdict = fmt::format("{} of {} tensors are bad", inventory.bad_count, inventory.found_count);
  std::int64_t places = inventory.unchecked.count();
  for (const Unchecked::Group& group : inventory.unchecked.groups()) {
    if (group.reason != kCannotBeRead) continue;
    remarks.push_back(fmt::format("not read: {}; without --bad, their rows say why", names_in(group)));
    verdict += fmt::format(", and {} could not be read", group.count);
    places -= group.count;
  }
  if (places != 0)
    verdict += fmt::format("; {} more {} not searched", places, places == 1 ? "place was" : "places were");
  remarks.push_back(verdict);
  return remarks;
}

void FoundTensors::begin(const std::string& name) {
  variable_ = name;
  in_variable_ = {};
  is_cut_ = false;
}

// Healthy rows have a limit of their own, so that they never crowd out a bad one.
void FoundTensors::add_row(const std::string& name, std::variant<Listed::Measured, Error> state) {
  Listed row{name, place.frame, place.function, std::move(state), place.thread};
  const bool is_bad = row.is_bad();
  ++inventory_.found_count;
  if (is_bad) ++inventory_.bad_count;
  if (keeps_only_bad && !is_bad) return;
  const auto rows = is_bad ? &Spent::other_rows : &Spent::healthy_rows;
  if (!max_unmeasured_ &&
      (in_variable_.*rows == kMaxRows || in_all_.*rows == kMostFullVariables * kMaxRows)) {
    ++unshown_;
    return;
  }
  ++(in_variable_.*rows);
  ++(in_all_.*rows);
  inventory_.tensors.push_back(std::move(row));
}

void FoundTensors::add(ResolvedTensor resolved) {
  if (glob && !matches_glob(*glob, resolved.annotations.name.value_or(resolved.expression))) return;
  const std::string name = resolved.expression;
  add_row(name, max_unmeasured_ ? Listed::Measured{std::move(resolved)}
                                : measure_health(std::move(resolved), job_));
}

void FoundTensors::add_or_report(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    // The name of its own, which the pattern may mean, is unknown too.
    if (!has_no_values(error)) inventory_.unchecked.add(kCannotBeRead, name);
    add_without_values(name, error);
  }
}

void FoundTensors::add_without_values(const std::string& name, const Error& error) {
  if (!glob || matches_glob(*glob, name)) add_row(name, error);
}

void FoundTensors::note_unsearched(const std::string& name) {
  note_unsearched(name, "name one, or give a pointer its shape with tensor-view");
}

void FoundTensors::note_unsearched(const std::string& name, std::string_view reason) {
  inventory_.unchecked.add(reason, name);
}

void FoundTensors::remark(const std::string& text) {
  if (!text.empty() && std::ranges::count(inventory_.remarks, text) == 0) inventory_.remarks.push_back(text);
}

bool FoundTensors::is_full() {
  job_.checkpoint(0);
  if (is_cut_) return true;
  std::string limit;
  if (max_unmeasured_ && std::ssize(inventory_.tensors) >= *max_unmeasured_)
    limit = counted(*max_unmeasured_, "tensor");
  if (++in_variable_.visits > kMaxVisits) limit = fmt::format("{} objects in a variable", kMaxVisits);
  if (++in_all_.visits > kMostFullVariables * kMaxVisits)
    limit = counted(kMostFullVariables * kMaxVisits, "object");
  is_cut_ = !limit.empty();
  if (is_cut_)
    note_unsearched("the rest of " + variable_, fmt::format("the search ended at its limit of {}", limit));
  return is_cut_;
}

void FoundTensors::move_into(Inventory& all) {
  if (unshown_ != 0)
    remark(fmt::format("and {} more, which are checked but not shown; --name or --bad picks some", unshown_));
  std::ranges::move(inventory_.tensors, std::back_inserter(all.tensors));
  std::ranges::move(inventory_.remarks, std::back_inserter(all.remarks));
  all.unchecked.add(inventory_.unchecked);
  all.found_count += inventory_.found_count;
  all.bad_count += inventory_.bad_count;
}

}  // namespace tensorloupe
