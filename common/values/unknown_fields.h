#pragma once

#include <cstddef>

namespace tuner {

// Whether a protobuf message has, at any depth, a field that only a later release knows.
bool HasUnknownFields(auto message) {
  const size_t bytes = message.ByteSizeLong();
  message.DiscardUnknownFields();
  return message.ByteSizeLong() != bytes;
}

}  // namespace tuner
