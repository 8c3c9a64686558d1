#pragma once

#include "core/hunt/judge/growth.h"
#include "core/hunt/judge/verdict.h"
#include "core/scan/statistics/statistics.h"

namespace tensorloupe::hunt {

// The way of a suspect's values, after the operation that made them.
struct Trail {
  enum class End : std::uint8_t {
    Loss,
    Parameter,
    Optimiser,
    Program,
    Caller,
    Collective,
    Integer,
    Swallowed,  // By an operation that is not meant to drop anything.
    Unused,     // Their memory has been written again.
    Compared,
    Spread,
    AlwaysSkipped,
    NeverCleared,
  };
  struct Link {
    std::string op;
    std::string name;
    std::optional<std::string> module;
  };

  std::vector<Link> links;
  std::int64_t left_out = 0;
  std::size_t left_out_at = 0;  // Before that link.
  End end = End::NeverCleared;
  std::string reader;                       // For the ends that have one.
  std::optional<OperationId> discarded_by;  // In the forward pass, if the backward pass has used them.
  std::vector<OperationId> merged;          // What has made other bad values on that way.
};

// What --save-case keeps of an operation until it is reported.
struct Case {
  std::vector<std::pair<std::string, TensorView>> tensors;
  std::vector<std::string> notes;  // On what is missing.
  std::optional<Operation::Recipe> recipe;
};

// All that is known of one bad operation. It needs the program no more.
struct Finding {
  struct Measured {
    OpenedTensor opened;
    std::string name;  // Its own, or that of a Python variable. It may be empty.
    Statistics statistics;
    std::optional<Scalar> element;  // At the place of the verdict, where that means something.
    bool is_relevant = true;        // False for the other members of a list.
  };

  // How far the program had gone on when it became certain.
  enum class Delay : std::uint8_t { None, NextOperation, Followed, EndOfRun };

  Verdict verdict;
  std::string op;
  std::string name;
  std::string note;                   // The library's.
  std::optional<std::int64_t> index;  // Operations count from 1. A trap has no number.
  std::optional<std::int64_t> row;    // The same count, where it is in the timeline.
  Delay delay = Delay::None;
  std::vector<Measured> outputs;
  std::vector<Measured> inputs;
  std::vector<SourceFrame> python;
  std::vector<SourceFrame> native;
  ModelLocation location;
  std::optional<std::int64_t> step;
  std::optional<std::int64_t> token_position;
  std::optional<Sample> sample;
  std::string test_case;
  std::optional<Trail> trail;
  Growth growth;
  std::optional<Measured> reference;  // Of a wrong output.
  std::shared_ptr<const Case> copies;
  std::string case_folder;  // Once the report has written those.
  std::optional<std::int64_t> rank;
  std::int64_t collectives_before = 0;  // A clock that the ranks of a job share.
};

// "out", "in0" and so on. There are none once the program has gone on.
std::vector<std::pair<std::string, const OpenedTensor*>> named_tensors(const Finding& finding);

// With all that the operation and its call site can tell. Unless it is to be whole, it lacks what takes
// milliseconds to learn: the names of variables, the history, and perhaps the native frames.
Finding measure_finding(OpenOperation& operation, Verdict verdict, bool is_whole, Job& job);

Case copy_case(const Finding& finding, const OpenOperation& operation, Job& job);

}  // namespace tensorloupe::hunt
