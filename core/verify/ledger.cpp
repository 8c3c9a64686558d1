#include "core/verify/ledger.h"

namespace tensorloupe::verify {
namespace {

bool is_worse(std::optional<double> snr, std::optional<double> than) {
  return snr.value_or(HUGE_VAL) < than.value_or(HUGE_VAL);
}

}  // namespace

void Row::merge(const Row& other) {
  verified += other.verified;
  wrong += other.wrong;
  sampled += other.sampled;
  by_itself += other.by_itself;
  share = std::max(share, other.share);
  if (is_worse(other.snr, snr)) snr = other.snr, where = other.where;
}

void Record::merge(const Record& other) {
  for (const auto& [kernel, row] : other.rows) rows[kernel].merge(row);
  for (const auto& [op, count] : other.random) random[op] += count;
  without_reference += other.without_reference;
  left_out += other.left_out;
}

Row Record::total() const {
  Row all;
  for (const auto& [kernel, row] : rows) all.merge(row);
  return all;
}

bool Ledger::is_due(FunctionRef<std::uint64_t()> key) {
  constexpr std::size_t kMostKeys = 1 << 20;
  if (every_ == 1) return true;
  if (calls_.size() == kMostKeys) calls_.clear();
  const bool is = calls_[key()]++ % every_ == 0;
  record.left_out += is ? 0 : 1;
  return is;
}

void Ledger::add(const Kernel& kernel, const Outcome& outcome, Basis basis,
                 FunctionRef<std::string()> where) {
  Row& row = record.rows[kernel];
  row.merge({.verified = 1,
             .wrong = outcome.mismatch ? 1 : 0,
             .sampled = basis == Basis::Sampled ? 1 : 0,
             .by_itself = basis == Basis::ByItself ? 1 : 0,
             .share = outcome.share,
             .snr = outcome.snr,
             .where = is_worse(outcome.snr, row.snr) ? where() : ""});
}

}  // namespace tensorloupe::verify
