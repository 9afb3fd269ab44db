// How far one case follows the others.
#pragma once

#include "search/models/gaussian_process.h"

namespace tuner {

// `traits`, those of the sample's first case, with a new trust and noise. These are the mean of a
// few hypotheses, weighed by how well each predicts that case's results from those of the others.
CaseTraits Judged(const CovarianceFunction& covariance_function, Sample sample, CaseTraits traits);

}  // namespace tuner
