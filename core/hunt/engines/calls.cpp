#include "core/hunt/engines/calls.h"

#include <algorithm>
#include <utility>

namespace tensorloupe::hunt {

void Calls::add_site(Site site, std::uint64_t module, bool is_enabled, Debugger& debugger) {
  const Address entry = site.code.begin;
  // A linker may have folded two functions into one.
  if (sites_.emplace(entry, Placed{std::move(site), module, false}).second)
    set_enabled(entry, is_enabled, debugger);
}

void Calls::set_enabled(Address site, bool is_enabled, Debugger& debugger) {
  const auto found = sites_.find(site);
  if (found == sites_.end() || std::exchange(found->second.is_enabled, is_enabled) == is_enabled) return;
  if (is_enabled) {
    debugger.breakpoints().add_hidden(site, probe_);
  } else {
    debugger.breakpoints().remove_hidden(site, probe_);
  }
}

// A return address may have been in it too. Those that still serve are set again at their next call.
void Calls::forget_module(std::uint64_t module, Debugger& debugger) {
  for (const auto& [entry, placed] : sites_) {
    if (placed.module == module) set_enabled(entry, false, debugger);
  }
  std::erase_if(sites_, [&](const auto& entry) { return entry.second.module == module; });
  for (const Address address : std::set(returns_)) release(address, false, debugger);
}

const Site* Calls::site_at(Address address) const {
  const auto found = sites_.find(address);
  return found == sites_.end() ? nullptr : &found->second.site;
}

const Site* Calls::site_around(Address address) const {
  const auto after = sites_.upper_bound(address);
  if (after == sites_.begin()) return nullptr;
  const Site& site = std::prev(after)->second.site;
  return address < site.code.end() ? &site : nullptr;
}

void Calls::await(std::int64_t thread, Awaited call, Debugger& debugger) {
  if (returns_.insert(call.return_address).second)
    debugger.breakpoints().add_hidden(call.return_address, probe_);
  std::vector<Awaited>& calls = threads_[thread];
  calls.insert(std::ranges::upper_bound(calls, call.slot, std::greater(), &Awaited::slot), std::move(call));
}

std::vector<Calls::Awaited> Calls::take_ended(std::int64_t thread, Address stack_pointer, Memory& memory) {
  std::vector<Awaited> ended;
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return ended;
  const auto is_over = [&](const Awaited& call) {
    return call.slot < stack_pointer ||
           (call.has_slot && memory.read_pointer(call.slot) != call.return_address);
  };
  for (std::vector<Awaited>& calls = found->second; !calls.empty() && is_over(calls.back()); calls.pop_back())
    ended.push_back(std::move(calls.back()));
  if (found->second.empty()) threads_.erase(found);
  return ended;
}

void Calls::drop_guesses(std::int64_t thread, Debugger& debugger) {
  std::vector<Awaited> calls = std::move(threads_[thread]);
  threads_.erase(thread);
  std::set<Address> places;
  for (Awaited& call : calls) {
    if (call.is_guess) places.insert(call.return_address);
    if (!call.is_guess) threads_[thread].push_back(std::move(call));
  }
  for (const Address place : places) release(place, false, debugger);
}

bool Calls::give_up_if_costly(std::int64_t thread, Address return_address) {
  constexpr std::int64_t kMostHits = 256;
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return false;
  std::vector<Awaited>& calls = found->second;
  for (Awaited& call : calls) call.other_returns += call.return_address == return_address ? 1 : 0;
  const auto is_costly = [](const Awaited& call) { return !call.handler && call.other_returns > kMostHits; };
  const bool is_left = std::erase_if(calls, is_costly) != 0 && std::ranges::none_of(calls, &Awaited::unmasks);
  if (calls.empty()) threads_.erase(found);
  return is_left;
}

void Calls::release(Address address, bool is_worth_keeping, Debugger& debugger) {
  const auto awaits = [&](const auto& thread) {
    return std::ranges::count(thread.second, address, &Awaited::return_address) != 0;
  };
  if (is_worth_keeping || std::ranges::any_of(threads_, awaits)) return;
  if (returns_.erase(address) != 0) debugger.breakpoints().remove_hidden(address, probe_);
}

Calls::Awaited* Calls::outermost(std::int64_t thread) {
  const auto found = threads_.find(thread);
  return found == threads_.end() ? nullptr : &found->second.front();
}

bool Calls::has_handler(std::int64_t thread) const {
  const auto found = threads_.find(thread);
  return found != threads_.end() && std::ranges::any_of(found->second, [](const Awaited& call) {
           return (call.handler != nullptr && !call.is_around) || call.is_guess;
         });
}

bool Calls::has_handler_in_other(std::int64_t thread) const {
  return std::ranges::any_of(
      threads_, [&](const auto& other) { return other.first != thread && has_handler(other.first); });
}

}  // namespace tensorloupe::hunt
