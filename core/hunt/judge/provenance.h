#pragma once

#include <map>

#include "core/hunt/judge/open_operation.h"

namespace tensorloupe::hunt {

struct Carrier;

// Where the bad values in some memory came from.
struct Origin {
  // The later one counts, where an operation mixes them.
  enum class Kind : std::uint8_t {
    Constant,    // The program asked for them, as for a mask.
    Unreported,  // No operation that we stop at made them, and none has used them yet.
    Reported,    // Or they are a suspect's, and have a carrier.
  };
  enum class Clue : std::uint8_t {
    None,
    LooksLikeMask,  // No operation made that constant.
    Parameter,
    NanConstant,  // These four name their `operation`.
    LeftOut,      // By --name.
    Discarded,    // So long ago that its finding is gone.
    Collective,   // They came from another rank.
  };
  Kind kind;
  Clue clue = Clue::None;
  OperationId operation;
  std::shared_ptr<Carrier> carrier;

  bool is_explained() const { return clue != Clue::None && clue != Clue::LooksLikeMask; }
};

// Remembers that by address. We do not see memory being freed, so an entry also has the bytes of one bad
// element, and holds only while they are unchanged.
class Provenance {
 public:
  // `index` is that of the first bad element.
  void record(const TensorView& view, std::int64_t index, bool has_nan, Origin origin);

  // For memory whose values are not known yet. What an operation leaves of it stays.
  void expect(Range range, Origin origin);

  // For a tensor that was written, and has no bad values.
  void clear(const TensorView& view);
  void cut_out(Range range, bool is_all_written);

  // Those of the entries; or, if they are more than `most`, one that covers all.
  std::vector<Range> ranges(std::size_t most) const;

  // `program` is null for a copy from a device.
  std::optional<Origin> find(const TensorView& view, std::int64_t index, bool has_nan, Memory* program) const;

  // For memory that has been overwritten since.
  std::optional<Origin> find_overlap(Range range) const;
  bool has_nan_in(Range range) const;

 private:
  struct Witness {
    Address address;
    std::int64_t size;
    std::uint64_t bits;
    bool is_lowest;  // No bad element lay before it.
  };
  struct Entry {
    Address end;
    Origin origin;
    bool has_nan;
    std::optional<Witness> witness;
  };

  std::map<Address, Entry> entries_;  // None overlap.
};

}  // namespace tensorloupe::hunt
