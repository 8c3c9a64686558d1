// The headers that nearly every file needs, which the build and the linter parse once.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <thread>
#include <variant>
