// Takes in the replies of python/tuner/scan.
#pragma once

#include <nlohmann/json.hpp>

#include "tuner/init/scaffold.h"

namespace tuner {

// Of an object that holds texts, bools and lists of such objects.
Fields ToFields(const nlohmann::json& object);

}  // namespace tuner
