#pragma once

#include <map>
#include <mutex>
#include <set>

#include "core/format/resolved_tensor.h"
#include "core/viewer/identity.h"

namespace tensorloupe::viewer {

// What the page has read in each call, at this stop and at the last one before. An object is named by
// `StopState::identity_of`. Any thread may call.
class History {
 public:
  // Of all copies together.
  static constexpr std::int64_t kMostBytes = std::int64_t{512} << 20;

  struct Record {
    std::int64_t stop;  // Counts up.
    std::string location;
    std::string signature;
    std::uint64_t hash;
    std::optional<ResolvedTensor> copy;

    bool is_like(const Record& other) const { return hash == other.hash && signature == other.signature; }
  };

  // The objects that a frame's list could read.
  struct Listing {
    std::int64_t stop;
    std::string location;
    std::set<std::string> objects;

    bool is_like(const Listing& other) const { return objects == other.objects; }
  };

  // Forgets the calls that have ended, and what is long past.
  void enter(const CallId& innermost, std::int64_t stop);

  // Counts the calls that have had this id.
  std::int64_t number_of(const CallId& call, const CallProgress& progress, std::int64_t stop);

  // Copies from before the stop that precedes the record's are dropped for room, and then the record's own.
  void add(const CallId& call, const std::string& object, Record record);

  // An object that has left the list is forgotten: one that takes its place is another.
  void add(const CallId& call, Listing listing);

  // From the last stop before. Without one, as it was first read at this stop.
  std::optional<Record> before(const CallId& call, const std::string& object, std::int64_t stop);

  // If the list has only now gained the object: the location at which it lacked it.
  std::optional<std::string> missing_at(const CallId& call, const std::string& object, std::int64_t stop);

 private:
  template <class Version>
  struct Versions {
    std::optional<Version> earlier;
    Version latest;

    void add(Version version) {
      if (latest.stop != version.stop || (!earlier && !latest.is_like(version))) earlier = std::move(latest);
      latest = std::move(version);
    }
    const Version& before(std::int64_t stop) const {
      return latest.stop == stop && earlier ? *earlier : latest;
    }
  };

  struct CallHistory {
    std::map<std::string, Versions<Record>> records;
    std::optional<Versions<Listing>> listings;
    CallProgress progress;
    std::int64_t last_stop = 0;
    std::int64_t number = 0;
  };

  void drop_copies_before(std::int64_t stop);

  std::mutex mutex_;
  std::map<CallId, CallHistory> calls_;
  std::int64_t bytes_ = 0;  // Never too few. `drop_copies_before` makes it exact.
};

}  // namespace tensorloupe::viewer
