#pragma once

#include <array>
#include <map>
#include <set>

#include "core/trace/ports.h"
#include "core/trace/reader.h"

namespace tensorloupe {

// What an event is paired by.
struct EventKey {
  std::string site;
  std::string op;    // Empty outside a hunt, unless the tensor knows it.
  std::string name;  // Empty if it has none, or one that only counts the nodes, as "node_12" does.
  std::int64_t output;

  explicit EventKey(const TraceEvent& event);
  auto operator<=>(const EventKey&) const = default;
};

// Pairs the events of a run, as they come, with the records of a reference that may have more or fewer. It
// goes only by what a record holds, and by no tolerance, so a live run and its trace pair alike.
class Aligner {
 public:
  Aligner(const Trace& reference, Job& job);

  struct Match {
    std::int64_t record;
    std::int64_t skipped = 0;  // Records between the last pair and this one.

    // It may be an event that the reference lacks. The next match tells, or else `finish` keeps it.
    bool is_in_doubt = false;
    bool confirms_doubtful = false;

    // So many of the latest pairs were not alike, and now turn out to be such events.
    std::size_t undone = 0;
  };
  // False for a module that the reference's library has nothing like. It is no part of the comparison, nor
  // are the reference's own, which the second counts.
  bool is_shared(const TraceEvent& event) { return !ports_.is_port(event) || ports_.in_reference(event); }
  bool is_shared(std::int64_t record) const {
    return ports_.is_shared(lists_[record]->first.name, lists_[record]->first.output);
  }
  std::int64_t unshared_count() const;

  std::optional<Match> add(const TraceEvent& event);
  void finish();

  // The records from `begin` to before `end` that have no partner, by their key, in the order of each key's
  // first.
  struct Unpaired {
    const EventKey* key;
    std::int64_t first;
    std::int64_t count;
  };
  std::vector<Unpaired> unpaired_in(std::int64_t begin, std::int64_t end) const;
  std::vector<std::int64_t> unpaired_from(std::int64_t first, std::int64_t count) const;

 private:
  enum class Likeness : std::uint8_t { Far, Near, Identical };

  // What pairing needs of an event besides its key. The first two are hashes, and 0 for none.
  struct Sketch {
    std::size_t shape = 0;
    std::size_t line = 0;
    std::optional<std::uint64_t> hash;
    std::array<float, 8> samples{};

    explicit Sketch(const TraceEvent& event);
    Likeness likeness_to(const Sketch& record) const;
  };
  struct Pair {
    std::int64_t record;
    Likeness likeness;
    bool has_same_line;
  };

  Pair pair_with(std::int64_t record, const Sketch& sketch) const;
  std::vector<std::int64_t> candidates(const EventKey& key, const Sketch& sketch) const;
  std::optional<Pair> choose(const EventKey& key, const Sketch& sketch) const;
  std::size_t undo_for(const EventKey& key, const Sketch& sketch);
  void accept(Pair pair);

  std::map<EventKey, std::set<std::int64_t>> unpaired_;
  std::vector<decltype(unpaired_)::iterator> lists_;  // For each record.
  std::vector<Sketch> sketches_;
  PortNames ports_;
  std::int64_t next_ = 0;  // The record after the last pair.
  std::optional<Pair> doubtful_;
  std::vector<std::int64_t> far_;  // The records of the pairs since the last that was alike.
  bool lines_agree_ = false;       // At the last pair.
};

struct AlignedRuns {
  std::vector<std::optional<std::int64_t>> records;  // For each event of the run.
  std::vector<std::int64_t> unshared_events;         // See Aligner::is_shared.
  std::vector<std::int64_t> unshared_records;
};
AlignedRuns align_runs(const Trace& run, const Trace& reference, Job& job);

}  // namespace tensorloupe
