#pragma once

#include <cstring>
#include <exception>

// Returns null, or an error message for the caller to free.
template <typename Work> static char *catch_exception(Work work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception &error) {
    return strdup(error.what());
  }
}
