// Which of a study's searched revisions the source on disk comes from. Several people may search
// different sources under one name, so the newest search need not be of this one.
#pragma once

#include <string>
#include <vector>

#include "tuner/catalogue/catalogue.h"

namespace tuner {

// The searched revisions in groups, the likeliest first: the source's own; then those that were
// searched or rechecked from its folder, the newest first; then the rest, by how few files differ.
// Nothing tells the revisions of one group apart. `runs` are the study's, the newest first.
absl::StatusOr<std::vector<std::vector<std::string>>> LikelyOrigins(
    const StoreClient& store, const Study& study, const std::vector<v1::Search>& runs);

}  // namespace tuner
