// Values to and from their protobuf form.
#pragma once

#include "common/values/value.h"
#include "tuner/v1/value.pb.h"

namespace tuner {

using WireValues = google::protobuf::RepeatedPtrField<v1::NamedValue>;

WireValues ToWire(const Values& values);
Values FromWire(const WireValues& wire);

}  // namespace tuner
