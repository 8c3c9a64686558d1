#include "core/viewer/request.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe::viewer {
namespace {

// After this, the page gets the rows that are measured, and asks again for the rest.
constexpr std::chrono::milliseconds kBatchTime{60};

// Two stops' copies of the selected tensor must fit beside those of the small ones.
constexpr std::int64_t kLargestCopy = History::kMostBytes / 4;

constexpr std::int64_t kLongestAxis = std::int64_t{1} << 53;

}  // namespace

ResolvedTensor Request::open(const std::string& key) {
  ResolvedTensor tensor = state_.open(key, console_, job_);
  if (tensor.view.dtype().is_string())
    throw Error(ErrorKind::Unsupported, "it holds strings", "tensor-print shows them");
  if (std::ranges::any_of(tensor.view.axes(), [](const Axis& axis) { return axis.length > kLongestAxis; }))
    throw Error(ErrorKind::Limit, "an axis is longer than 2^53, which the page cannot count", "slice it");
  reads_program_ = reads_program_ || tensor.is_in_program;
  while (!tensor.view.memory()->concurrent() && !serial_reads_ && !serial_reads_.try_lock_for(kPollInterval))
    poll_cancellation();
  return tensor;
}

ResolvedTensor Request::open_reference(const ResolvedTensor& tensor) {
  if (!body_.value("is_against_previous", false)) return open(body_.at("against"));
  const std::optional<History::Record> record =
      history_.before(info_.call, state_.identity_of(body_.at("key"), tensor), info_.stop_number);
  // What was read at this very stop serves only if the user has written to it since.
  if (!record || (record->stop == info_.stop_number && record->signature == signature(tensor.view) &&
                  record->hash == hash_of(tensor.view, job_, kMaxSmallElements)))
    throw Error(ErrorKind::Usage, "the page has not seen this object at an earlier stop in this call",
                "step, with the page open");
  if (!record->copy) {
    throw Error(
        ErrorKind::Limit,
        fmt::format("no copy was kept at {}: one of over {} elements is kept only while it is selected, "
                    "and up to {}",
                    record->location, kMaxSmallElements, byte_size_text(kLargestCopy)),
        "step again, or compare with a snapshot from tensor-save --to @NAME");
  }
  return *record->copy;
}

const History::Record& Request::remember(std::string identity, const ResolvedTensor& tensor,
                                         const TensorView& source, bool is_copy) {
  History::Record record{info_.stop_number, info_.location, signature(source),
                         hash_of(source, job_, kMaxSmallElements)};
  if (is_copy)
    record.copy = {"before, in " + record.location, tensor.type_name, tensor.device, source, {}, "", false};
  return records_.emplace_back(std::move(identity), std::move(record)).second;
}

Json Request::health(const std::string& key) {
  const int precision = info_.precision();
  if (const auto known = info_.file ? info_.file->health(key, precision, job_) : std::nullopt) return *known;
  const ResolvedTensor tensor = open(key);
  const TensorView source = fetched_if_small(tensor.view, job_);
  Json object = Health::of(source, precision, job_).json(precision);
  object["signature"] = signature(source);
  if (!tensor.is_in_program) return object;
  const std::string identity = state_.identity_of(key, tensor);
  const History::Record& now = remember(identity, tensor, source, source.memory() != tensor.view.memory());
  if (const auto location = history_.missing_at(info_.call, identity, now.stop)) {
    object.update({{"has_changed", true}, {"is_new", true}, {"since", *location}});
  } else if (const auto before = history_.before(info_.call, identity, now.stop);
             before && (before->stop != now.stop || !before->is_like(now))) {
    object.update({{"has_changed", !before->is_like(now)}, {"since", before->location}});
  }
  return object;
}

Json Request::healths() {
  const auto start = std::chrono::steady_clock::now();
  Json list = Json::array();
  for (const std::string key : body_.at("keys")) {
    try {
      list.push_back(health(key));
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& exception) {
      list.push_back({{"error", printable(as_error(exception).what())}});
    }
    if (std::chrono::steady_clock::now() - start > kBatchTime) break;
  }
  return {{"healths", list}};
}

// A row and its partner are judged as the list judges them.
checkpoint::EntryDiff Request::compare(const ResolvedTensor& tensor) {
  const ResolvedTensor reference = open_reference(tensor);
  const std::string against = body_.value("against", "");
  const auto diff = info_.file ? info_.file->compare(body_.at("key"), against, job_) : std::nullopt;
  if (diff && diff->values) return *diff;
  const Closeness* const own = info_.hunt ? info_.hunt->closeness_for(against) : nullptr;
  return compared(tensor, reference, own != nullptr ? *own : closeness_, job_);
}

Reply Request::dispatch(const std::string& name) {
  const int precision = info_.precision();
  if (name == "list") return {{{"groups", list_groups(state_, history_)}}};
  if (name == "health") return {healths()};

  const std::string key = body_.at("key");
  const ResolvedTensor tensor = open(key);
  if (name == "keep") {
    const bool is_large = tensor.view.element_count() > kMaxSmallElements;
    if (tensor.is_in_program && is_large && tensor.view.byte_count() <= kLargestCopy)
      remember(state_.identity_of(key, tensor), tensor, local_copy(tensor.view, job_), true);
    return {Json::object()};
  }
  if (name == "compare") return {comparison_json(compare(tensor), precision)};

  const std::string part = body_.value("part", "tensor");
  const ResolvedTensor shown =
      part == "tensor" ? tensor : comparison_part(part, tensor, open_reference(tensor));
  const TensorView& view = shown.view;
  if (name == "describe") return {description_json(shown)};
  if (name == "statistics") return {statistics_json(view, precision, job_)};
  if (name == "picture") return picture_reply(view, body_, state_.overviews, job_);
  if (name == "thumbnail") return thumbnail_reply(view, job_);
  if (name == "texts") return {texts_reply(view, body_, precision)};
  if (name == "element") return {element_reply(view, body_, job_)};
  if (name == "search") return {search_reply(view, body_, job_)};
  throw Error(ErrorKind::Usage, fmt::format("unknown request '{}'", name), "reload the page");
}

void Request::check_unchanged() {
  if (reads_program_) state_.check_generation();
  if (state_.has_overwritten_file()) throw Cancelled();
}

Reply Request::answer(const std::string& name) {
  Reply reply;
  try {
    reply = dispatch(name);
  } catch (const Error&) {
    check_unchanged();
    throw;
  }
  check_unchanged();
  for (auto& [object, record] : records_) history_.add(info_.call, object, std::move(record));
  return reply;
}

}  // namespace tensorloupe::viewer
