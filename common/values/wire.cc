#include "common/values/wire.h"

namespace tuner {
namespace {

struct Writer {
  v1::NamedValue& out;
  void operator()(int64_t value) const { out.set_int_value(value); }
  void operator()(double value) const { out.set_float_value(value); }
  void operator()(bool value) const { out.set_bool_value(value); }
  void operator()(const std::string& value) const { out.set_text_value(value); }
  void operator()(const IntList& value) const {
    out.mutable_list_value()->mutable_items()->Add(value.begin(), value.end());
  }
};

Value Read(const v1::NamedValue& wire) {
  switch (wire.value_case()) {
    case v1::NamedValue::kIntValue:
      return wire.int_value();
    case v1::NamedValue::kFloatValue:
      return wire.float_value();
    case v1::NamedValue::kBoolValue:
      return wire.bool_value();
    case v1::NamedValue::kListValue:
      return IntList(wire.list_value().items().begin(), wire.list_value().items().end());
    default:
      return wire.text_value();
  }
}

}  // namespace

WireValues ToWire(const Values& values) {
  WireValues wire;
  for (const auto& [name, value] : values) {
    v1::NamedValue& out = *wire.Add();
    out.set_name(name);
    std::visit(Writer{out}, value);
  }
  return wire;
}

Values FromWire(const WireValues& wire) {
  Values values;
  for (const v1::NamedValue& entry : wire) values.Set(entry.name(), Read(entry));
  return values;
}

}  // namespace tuner
