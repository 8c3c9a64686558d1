#include "core/viewer/question.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe::viewer {
namespace {

using namespace std::chrono_literals;

// After this, the page gets the rows that are measured, and asks again for the rest.
constexpr auto kBatchTime = 60ms;

// Two stops' copies of the selected tensor must fit beside those of the small ones.
constexpr std::int64_t kLargestCopy = History::kMostBytes / 4;

constexpr std::int64_t kLongestAxis = std::int64_t{1} << 53;

// The hash of a sparse tensor would take as long as that of a dense one.
std::uint64_t fingerprint_of(const TensorView& view, Job& job) {
  const auto stored = StoredElements::of(view);
  if (!stored) return hash_of(view, job);
  std::uint64_t hash = hash_of(stored->condensed(0).values, job);
  for (const std::int64_t index : stored->entries().indices) hash = (hash ^ index) * 0x9e3779b97f4a7c15;
  return hash;
}

}  // namespace

Question::Question(Moment& moment, History& history, const Closeness& closeness, Console& console)
    : moment_(moment),
      history_(history),
      closeness_(closeness),
      console_(console),
      job_(&console, moment.scene().session.settings.threads),
      serial_reads_(moment.serial_reads, std::defer_lock) {}

ResolvedTensor Question::open(const std::string& key) {
  ResolvedTensor tensor = moment_.open(key, console_, job_);
  if (tensor.view.dtype().is_string())
    throw Error(ErrorKind::Unsupported, "it holds strings", "tensor-print shows them");
  if (std::ranges::any_of(tensor.view.axes(), [](const Axis& axis) { return axis.length > kLongestAxis; }))
    throw Error(ErrorKind::Limit, "an axis is longer than 2^53, which the page cannot count", "slice it");
  reads_program_ = reads_program_ || tensor.is_in_program;
  while (!tensor.view.memory()->concurrent() && !serial_reads_ && !serial_reads_.try_lock_for(kPollInterval))
    poll_cancellation();
  return tensor;
}

ResolvedTensor Question::open_reference(const nlohmann::json& request, const ResolvedTensor& tensor) {
  if (!request.value("is_against_previous", false)) return open(request.at("against"));
  const std::optional<History::Record> record = history_.before(
      moment_.scene().call, moment_.identity_of(request.at("key"), tensor), moment_.stop_number);
  // What was read at this very stop serves only if the user has written to it since.
  if (!record || (record->stop == moment_.stop_number && record->signature == signature(tensor.view) &&
                  record->hash == fingerprint_of(tensor.view, job_)))
    throw Error(ErrorKind::Usage, "the page has not seen this object at an earlier stop in this call",
                "step, with the page open");
  if (!record->copy) {
    throw Error(
        ErrorKind::Limit,
        fmt::format("no copy was kept at {}: one of over {} elements is kept only while it is selected, "
                    "and up to {}",
                    record->place, kMaxSmallElements, byte_size_text(kLargestCopy)),
        "step again, or compare with a snapshot from tensor-save --to @NAME");
  }
  return *record->copy;
}

History::Record Question::remember(const std::string& key, const ResolvedTensor& tensor,
                                   const TensorView& source, bool is_copy) {
  History::Record record{moment_.stop_number, moment_.scene().place, signature(source),
                         fingerprint_of(source, job_)};
  if (is_copy)
    record.copy = {"before, in " + record.place, tensor.type_name, tensor.device, source, {}, "", false};
  return records_.emplace_back(moment_.identity_of(key, tensor), std::move(record)).second;
}

Json Question::health(const std::string& key) {
  const int precision = moment_.precision();
  if (const auto known =
          moment_.file() != nullptr ? moment_.file()->health(key, precision, job_) : std::nullopt)
    return *known;
  const ResolvedTensor tensor = open(key);
  const TensorView source = fetched_if_small(tensor.view, job_);
  Json object = Health::of(source, precision, job_).json(precision);
  object["signature"] = signature(source);
  if (!tensor.is_in_program) return object;
  const History::Record now = remember(key, tensor, source, source.memory() != tensor.view.memory());
  const CallId& call = moment_.scene().call;
  const std::string identity = moment_.identity_of(key, tensor);
  if (const auto place = history_.missing_at(call, identity, now.stop)) {
    object.update({{"has_changed", true}, {"is_new", true}, {"since", *place}});
  } else if (const auto before = history_.before(call, identity, now.stop);
             before && (before->stop != now.stop || !before->is_like(now))) {
    object.update({{"has_changed", !before->is_like(now)}, {"since", before->place}});
  }
  return object;
}

Json Question::healths(const nlohmann::json& keys) {
  const auto start = std::chrono::steady_clock::now();
  Json list = Json::array();
  for (const std::string key : keys) {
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

Json Question::list() {
  Json groups = moment_.groups();
  if (moment_.scene().state == "stopped")
    history_.add(moment_.scene().call,
                 {moment_.stop_number, moment_.scene().place, moment_.listed_objects()});
  return {{"groups", std::move(groups)}};
}

// A row and its partner are judged as the list judges them.
Json Question::comparison(const nlohmann::json& request, const ResolvedTensor& tensor) {
  const ResolvedTensor reference = open_reference(request, tensor);
  const std::string against = request.value("against", "");
  if (const FileRows* const file = moment_.file()) {
    if (const auto diff = file->compare(request.at("key"), against, job_); diff && diff->values)
      return comparison_json(*diff, moment_.precision());
  }
  const HuntRows* const hunt = moment_.scene().hunt.get();
  const Closeness* const own = hunt != nullptr ? hunt->closeness_for(against) : nullptr;
  return comparison_json(compared(tensor, reference, own != nullptr ? *own : closeness_, job_),
                         moment_.precision());
}

Reply Question::read(const std::string& name, const nlohmann::json& request) {
  const int precision = moment_.precision();
  if (name == "list") return {list()};
  if (name == "health") return {healths(request.at("keys"))};

  const ResolvedTensor tensor = open(request.at("key"));
  if (name == "keep") {
    const bool is_large = tensor.view.element_count() > kMaxSmallElements;
    if (tensor.is_in_program && is_large && tensor.view.byte_count() <= kLargestCopy)
      remember(request.at("key"), tensor, local_copy(tensor.view, job_), true);
    return {Json::object()};
  }
  if (name == "compare") return {comparison(request, tensor)};

  const std::string part = request.value("part", "tensor");
  ResolvedTensor shown = part == "tensor" ? tensor : open_reference(request, tensor);
  const TensorView& view = shown.view = part_of(part, tensor, shown);
  if (name == "describe") {
    Json description = description_json(shown);
    description["expression"] = printable(shown.expression);
    return {description};
  }
  if (name == "statistics") return {statistics_json(view, precision, job_)};
  if (name == "picture") return picture_reply(view, request, moment_.overviews, job_);
  if (name == "thumbnail") return thumbnail_reply(view, job_);
  if (name == "texts") return {texts_reply(view, request, precision)};
  if (name == "element") return {element_reply(view, request, job_)};
  if (name == "search") return {search_reply(view, request, job_)};
  throw Error(ErrorKind::Usage, fmt::format("unknown request '{}'", name), "reload the page");
}

void Question::confirm() {
  if (reads_program_) moment_.confirm();
  if (moment_.has_overwritten_file()) throw Cancelled();
}

Reply Question::answer(const std::string& name, const nlohmann::json& request) {
  Reply reply;
  try {
    reply = read(name, request);
  } catch (const Error&) {
    confirm();
    throw;
  }
  confirm();
  for (auto& [object, record] : records_) history_.add(moment_.scene().call, object, std::move(record));
  return reply;
}

}  // namespace tensorloupe::viewer
