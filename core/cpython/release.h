#pragma once

#include "core/target/value.h"

namespace tensorloupe::python {

// Where one minor release of a 64-bit CPython keeps what is private to it.
struct Release {
  int minor;

  // In _PyRuntime, and in an interpreter. From 3.13 these move in patch releases, and the runtime lists them.
  std::int64_t first_interpreter;
  std::int64_t next_interpreter;
  std::int64_t first_thread;

  // In a thread's state. Up to 3.12, `frame` leads to a C frame, which has the Python one at
  // `frame_in_c_frame`.
  std::int64_t native_thread_id;
  std::int64_t frame;
  std::int64_t frame_in_c_frame;

  // In a frame. The globals are two words before the dict of locals.
  std::int64_t code;
  std::int64_t previous;
  std::int64_t locals_dict;
  std::int64_t owner;
  std::int64_t variables;

  // After an object's header.
  std::int64_t ascii_text;   // In a str.
  std::int64_t cached_keys;  // In a class: the names that its instances share.

  Address runtime;
};

// Throws if the program has no CPython, or one that we do not know.
Release release_of(const Scope& scope);

}  // namespace tensorloupe::python
