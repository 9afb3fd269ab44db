#include "search/models/gaussian_process.h"

#include <ceres/gradient_problem.h>
#include <ceres/gradient_problem_solver.h>

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

using Eigen::ArrayXf;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Eigen::VectorXd;
using Eigen::VectorXf;

// The priors: medians, and deviations of the logarithms.
constexpr double kVariance = 1.7;
constexpr double kNoise = 0.02;
constexpr double kCommon = 0.3;
constexpr double kPeculiar = 0.2;
constexpr double kShareSpread = 1.5;
constexpr double kWeightSpread = 1.5;
constexpr double kEffectSpread = 1.5;
constexpr double kVarianceSpread = 1.0;
constexpr double kNoiseSpread = 1.5;
// In deviations. Without a bound the covariance can become too ill-conditioned to factor.
constexpr double kBound = 3.5;
constexpr double kMinNoise = 2e-4;
constexpr int kFitIterations = 12;
// Candidates that are worked on together, few enough to stay in the cache.
constexpr Index kBlock = 256;

// Points by features, so that a feature's values are contiguous.
MatrixXf Columns(const FeatureRows& rows, size_t width, Index first = 0, Index count = -1) {
  const Eigen::Map<const MatrixXf> all(rows.data(), width, rows.size() / width);
  return all.middleCols(first, count < 0 ? all.cols() : count).transpose();
}

// Between each of `points` and one other.
void Covariances(const CovarianceFunction& covariance_function, const MatrixXf& points,
                 const float* other, Eigen::Ref<VectorXf> result) {
  ArrayXf distance = ArrayXf::Zero(points.rows());
  result.setZero();
  for (Index f = 0; f < points.cols(); ++f) {
    const Feature& feature = covariance_function.features[f];
    const auto weight = static_cast<float>(5 * feature.weight);
    const auto effect = static_cast<float>(feature.effect);
    const auto column = points.col(f).array();
    const auto squared = (column - other[f]).square();
    if (feature.categorical) {
      if (weight > 0) distance += weight * squared.min(1.0F);
      if (effect > 0) result.array() += effect * (1 - squared.min(1.0F));
    } else {
      if (weight > 0) distance += weight * squared;
      if (effect > 0) result.array() += effect * other[f] * column;
    }
  }
  distance = distance.sqrt();
  result.array() += static_cast<float>(covariance_function.variance) *
                    (1 + distance + distance.square() * (1.0F / 3)) * (-distance).exp();
}

// Points by rows.
MatrixXf CrossCovariance(const CovarianceFunction& covariance_function, const MatrixXf& points,
                         const FeatureRows& rows) {
  const size_t width = covariance_function.features.size();
  MatrixXf result(points.rows(), rows.size() / width);
  for (Index i = 0; i < result.cols(); ++i) {
    Covariances(covariance_function, points, &rows[i * width], result.col(i));
  }
  return result;
}

// Between every two cases of the sample.
MatrixXd Correlations(const CovarianceFunction& covariance_function, const Sample& sample) {
  const auto count = std::ssize(sample.cases);
  MatrixXd result = MatrixXd::Identity(count, count);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < a; ++b) {
      result(a, b) = result(b, a) =
          covariance_function.Correlation(sample.cases[a], sample.cases[b]);
    }
  }
  return result;
}

// Turns the lower triangle of the configurations' covariance into that of the results.
void AddCases(const Sample& sample, const MatrixXd& correlations, double noise,
              MatrixXd& covariance) {
  const Index n = covariance.rows();
  for (Index j = 0; j < n; ++j) {
    const uint32_t own = sample.case_of_row[j];
    const CaseTraits& traits = sample.cases[own];
    for (Index i = j; i < n; ++i) {
      const uint32_t other = sample.case_of_row[i];
      covariance(i, j) *= correlations(other, own);
      if (other == own) covariance(i, j) += traits.level;
    }
    covariance(j, j) += noise + traits.noise;
  }
}

// Its lower triangle.
MatrixXd NoisyCovariance(const CovarianceFunction& covariance_function, const Sample& sample) {
  const MatrixXf points = Columns(sample.rows, covariance_function.features.size());
  MatrixXd result = CrossCovariance(covariance_function, points, sample.rows).cast<double>();
  AddCases(sample, Correlations(covariance_function, sample), covariance_function.noise, result);
  return result;
}

// Rounding to floats can leave a covariance slightly indefinite; a larger diagonal mends that.
Eigen::LLT<MatrixXd> Factor(MatrixXd covariance) {
  Eigen::LLT<MatrixXd> factor(covariance);
  for (double jitter = kMinNoise; factor.info() != Eigen::Success && jitter < 1e6; jitter *= 10) {
    covariance.diagonal().array() += jitter;
    factor.compute(covariance);
  }
  return factor;
}

// The lower triangle of the inverse. It skips the zeros that a general solve would work through.
MatrixXd LowerInverse(const Eigen::LLT<MatrixXd>& factor) {
  constexpr Index kPanel = 24;
  const Index n = factor.rows();
  MatrixXd inverse = MatrixXd::Identity(n, n);
  for (Index first = 0; first < n; first += kPanel) {
    const auto lower = factor.matrixLLT().bottomRightCorner(n - first, n - first);
    auto panel = inverse.block(first, first, n - first, std::min(kPanel, n - first));
    lower.triangularView<Eigen::Lower>().solveInPlace(panel);
    lower.transpose().triangularView<Eigen::Upper>().solveInPlace(panel);
  }
  return inverse;
}

// Minus the log density of `values`, but for a constant.
double Surprise(const Eigen::LLT<MatrixXd>& factor, const VectorXd& values) {
  return factor.matrixL().solve(values).squaredNorm() / 2 +
         factor.matrixLLT().diagonal().array().log().sum();
}

struct Hyperparameter {
  double* value;
  double spread;
};

// The weights, the effects, the variance, the noise, and then those of the cases.
std::vector<Hyperparameter> Hyperparameters(CovarianceFunction& covariance_function) {
  std::vector<Hyperparameter> all;
  for (Feature& feature : covariance_function.features) {
    if (feature.weight > 0) all.push_back({&feature.weight, kWeightSpread});
  }
  for (Feature& feature : covariance_function.features) {
    if (feature.effect > 0) all.push_back({&feature.effect, kEffectSpread});
  }
  all.push_back({&covariance_function.variance, kVarianceSpread});
  all.push_back({&covariance_function.noise, kNoiseSpread});
  if (covariance_function.case_features.empty()) return all;
  for (Feature& feature : covariance_function.case_features) {
    all.push_back({&feature.weight, kWeightSpread});
  }
  all.push_back({&covariance_function.common, kShareSpread});
  all.push_back({&covariance_function.peculiar, kShareSpread});
  return all;
}

// How badly a covariance function accounts for one sample.
class SampleCost {
 public:
  SampleCost(const std::vector<Feature>& features, const Sample& sample)
      : sample_(sample),
        targets_(Eigen::Map<const VectorXd>(sample.targets.data(), sample.targets.size())) {
    const Index n = targets_.size();
    const Index pairs = n * (n + 1) / 2;
    distances_.resize(pairs, std::ranges::count_if(features, [](auto& f) { return f.weight > 0; }));
    products_.resize(pairs, std::ranges::count_if(features, [](auto& f) { return f.effect > 0; }));
    const MatrixXf points = Columns(sample.rows, features.size(), 0, n);
    for (Index f = 0, weight = 0, effect = 0; f < points.cols(); ++f) {
      ArrayXf squared(pairs);
      ArrayXf product(pairs);
      for (Index j = 0, pair = 0; j < n; pair += n - j++) {
        squared.segment(pair, n - j) = (points.col(f).tail(n - j).array() - points(j, f)).square();
        product.segment(pair, n - j) = points.col(f).tail(n - j) * points(j, f);
      }
      if (features[f].categorical) {
        squared = squared.min(1.0F);
        product = 1 - squared;
      }
      if (features[f].weight > 0) distances_.col(weight++) = 5 * squared;
      if (features[f].effect > 0) products_.col(effect++) = product;
    }
  }

  // Adds the cost's derivative by each hyperparameter to `slopes`, unless that is null.
  double Evaluate(CovarianceFunction tried, VectorXf* slopes) const {
    const std::vector<Hyperparameter> all = Hyperparameters(tried);
    const Index weights = distances_.cols();
    const Index effects = products_.cols();
    const Index n = targets_.size();
    VectorXf values(weights + effects);
    for (Index i = 0; i < values.size(); ++i) values[i] = static_cast<float>(*all[i].value);
    const auto variance = static_cast<float>(tried.variance);
    const ArrayXf distance = (distances_ * values.head(weights)).array().sqrt();
    const ArrayXf decay = (-distance).exp();
    const VectorXf shape = (1 + distance + distance.square() * (1.0F / 3)) * decay;
    VectorXf pairs = variance * shape;
    pairs.noalias() += products_ * values.tail(effects);

    MatrixXd covariance = MatrixXd::Zero(n, n);
    for (Index j = 0, pair = 0; j < n; pair += n - j++) {
      covariance.col(j).tail(n - j) = pairs.segment(pair, n - j).cast<double>();
    }
    const MatrixXd correlations = Correlations(tried, sample_);
    AddCases(sample_, correlations, tried.noise + kMinNoise, covariance);
    const Eigen::LLT<MatrixXd> factor = Factor(std::move(covariance));
    const double cost = Surprise(factor, targets_);
    if (slopes == nullptr) return cost;

    // The derivative by each pair's covariance, and from that by each hyperparameter.
    const VectorXd alpha = factor.solve(targets_);
    const MatrixXd inverse = LowerInverse(factor);
    MatrixXd by_correlation = MatrixXd::Zero(correlations.rows(), correlations.cols());
    for (Index j = 0, pair = 0; j < n; ++j) {
      const uint32_t own = sample_.case_of_row[j];
      (*slopes)[weights + effects + 1] +=
          static_cast<float>(inverse(j, j) - alpha[j] * alpha[j]) / 2;
      for (Index i = j; i < n; ++i, ++pair) {
        const double slope = (inverse(i, j) - alpha[i] * alpha[j]) * (i == j ? 0.5 : 1);
        by_correlation(sample_.case_of_row[i], own) += slope * pairs[pair];
        pairs[pair] = static_cast<float>(slope * correlations(sample_.case_of_row[i], own));
      }
    }
    const VectorXf by_distance = pairs.array() * (-variance / 6) * (1 + distance) * decay;
    slopes->head(weights).noalias() += distances_.transpose() * by_distance;
    slopes->segment(weights, effects).noalias() += products_.transpose() * pairs;
    (*slopes)[weights + effects] += shape.dot(pairs);
    // The cases are few, so differences are cheap.
    for (Index i = weights + effects + 2; i < slopes->size(); ++i) {
      const double step = *all[i].value * 1e-5;
      *all[i].value += step;
      const MatrixXd change = Correlations(tried, sample_) - correlations;
      (*slopes)[i] += static_cast<float>(change.cwiseProduct(by_correlation).sum() / step);
      *all[i].value -= step;
    }
    return cost;
  }

 private:
  const Sample& sample_;
  VectorXd targets_;
  // For each pair of rows in the lower triangle, what a weight and what an effect multiplies.
  MatrixXf distances_;
  MatrixXf products_;
};

// The negative log posterior of the hyperparameters. Each is a free number that a tanh keeps within
// its bounds.
class Evidence : public ceres::FirstOrderFunction {
 public:
  Evidence(CovarianceFunction medians, std::span<const Sample> samples)
      : medians_(std::move(medians)), count_(static_cast<int>(Hyperparameters(medians_).size())) {
    for (const Sample& sample : samples) costs_.emplace_back(medians_.features, sample);
  }

  int NumParameters() const final { return count_; }

  CovarianceFunction Decode(const double* free) const {
    CovarianceFunction decoded = medians_;
    for (const Hyperparameter& each : Hyperparameters(decoded)) {
      *each.value *= std::exp(each.spread * kBound * std::tanh(*free++ / kBound));
    }
    return decoded;
  }

  bool Evaluate(const double* free, double* cost, double* gradient) const override {
    CovarianceFunction tried = Decode(free);
    VectorXf slopes = VectorXf::Zero(count_);
    *cost = 0;
    for (const SampleCost& sample : costs_) {
      *cost += sample.Evaluate(tried, gradient != nullptr ? &slopes : nullptr);
    }
    for (Index i = 0; const auto& [value, spread] : Hyperparameters(tried)) {
      const double tanh = std::tanh(free[i] / kBound);
      *cost += std::pow(kBound * tanh, 2) / 2;
      if (gradient != nullptr)
        gradient[i] = (slopes[i] * *value * spread + kBound * tanh) * (1 - tanh * tanh);
      ++i;
    }
    return std::isfinite(*cost);
  }

 private:
  CovarianceFunction medians_;
  int count_;
  std::vector<SampleCost> costs_;
};

}  // namespace

CovarianceFunction::CovarianceFunction(std::vector<Feature> priors,
                                       std::vector<Feature> case_priors)
    : features(std::move(priors)),
      case_features(std::move(case_priors)),
      variance(kVariance),
      noise(kNoise),
      common(kCommon),
      peculiar(kPeculiar) {}

double CovarianceFunction::Correlation(const CaseTraits& a, const CaseTraits& b) const {
  double sizes = 0;
  double kinds = 0;
  for (size_t f = 0; f < case_features.size(); ++f) {
    const double gap = a.features[f] - b.features[f];
    if (!case_features[f].categorical) sizes += case_features[f].weight * gap * gap;
    if (case_features[f].categorical && gap != 0) kinds += case_features[f].weight;
  }
  const double distance = std::sqrt(3 * sizes);
  const double near = (1 + distance) * std::exp(-distance);
  return a.trust * b.trust * std::exp(-kinds) * (common + near) / (common + 1 + peculiar);
}

Sample Sample::OfOneCase(FeatureRows rows, std::vector<double> targets) {
  return {
      {CaseTraits()}, std::vector<uint32_t>(targets.size()), std::move(rows), std::move(targets)};
}

CovarianceFunction FitCovariance(const CovarianceFunction& medians,
                                 std::span<const Sample> samples) {
  if (std::ranges::none_of(samples, [](const Sample& s) { return s.targets.size() >= 2; }))
    return medians;
  auto* evidence = new Evidence(medians, samples);
  const ceres::GradientProblem problem(evidence);  // Takes ownership.
  ceres::GradientProblemSolver::Options options;
  options.max_num_iterations = kFitIterations;
  options.function_tolerance = 1e-3;
  options.use_approximate_eigenvalue_bfgs_scaling = true;
  options.logging_type = ceres::SILENT;
  std::vector<double> free(evidence->NumParameters());
  ceres::GradientProblemSolver::Summary summary;
  // A failed solve leaves `free` as it was.
  ceres::Solve(options, problem, free.data(), &summary);
  CovarianceFunction fitted = evidence->Decode(free.data());
  fitted.noise += kMinNoise;
  return fitted;
}

std::vector<double> LogLikelihoods(const CovarianceFunction& covariance_function, Sample sample,
                                   std::span<const CaseTraits> hypotheses) {
  std::vector<Index> own;
  std::vector<Index> others;
  for (Index i = 0; i < std::ssize(sample.targets); ++i) {
    (sample.case_of_row[i] == 0 ? own : others).push_back(i);
  }
  sample.cases[0].trust = 1;
  sample.cases[0].noise = 0;
  const MatrixXd covariance =
      NoisyCovariance(covariance_function, sample).selfadjointView<Eigen::Lower>();
  const VectorXd targets = Eigen::Map<const VectorXd>(sample.targets.data(), sample.targets.size());
  const Eigen::LLT<MatrixXd> factor = Factor(covariance(others, others));
  const MatrixXd whitened = factor.matrixL().solve(MatrixXd(covariance(others, own)));
  const VectorXd predicted =
      whitened.transpose() * factor.matrixL().solve(VectorXd(targets(others)));
  const MatrixXd explained = whitened.transpose() * whitened;
  std::vector<double> likelihoods;
  for (const CaseTraits& each : hypotheses) {
    MatrixXd left = covariance(own, own) - each.trust * each.trust * explained;
    left.diagonal().array() += each.noise;
    likelihoods.push_back(
        -Surprise(Factor(std::move(left)), targets(own) - each.trust * predicted));
  }
  return likelihoods;
}

struct Posterior::State {
  CovarianceFunction covariance_function;
  Sample sample;
  // For each row, how its case goes with the first.
  VectorXf correlations;
  // The transpose of the Cholesky factor.
  MatrixXf upper;
  VectorXf coefficients;

  MatrixXf CovariancesOf(const MatrixXf& points) const {
    MatrixXf result = CrossCovariance(covariance_function, points, sample.rows);
    for (Index i = 0; i < result.cols(); ++i) {
      if (sample.case_of_row[i] == 0) {
        result.col(i).array() += static_cast<float>(sample.cases[0].level);
      } else {
        result.col(i) *= correlations[i];
      }
    }
    return result;
  }
};

Posterior::Posterior(CovarianceFunction covariance_function, Sample sample)
    : state_(new State{std::move(covariance_function), std::move(sample)}) {
  State& s = *state_;
  const auto known = std::ssize(s.sample.targets);
  const Eigen::LLT<MatrixXd> factor = Factor(NoisyCovariance(s.covariance_function, s.sample));
  s.upper = MatrixXd(factor.matrixU()).cast<float>();
  const auto lower = factor.matrixLLT().topLeftCorner(known, known).triangularView<Eigen::Lower>();
  const VectorXd whitened = lower.solve(Eigen::Map<const VectorXd>(s.sample.targets.data(), known));
  s.coefficients = lower.transpose().solve(whitened).cast<float>();
  s.correlations.resize(factor.rows());
  for (Index i = 0; i < factor.rows(); ++i) {
    s.correlations[i] = static_cast<float>(s.covariance_function.Correlation(
        s.sample.cases[0], s.sample.cases[s.sample.case_of_row[i]]));
  }
}

Posterior::Posterior(Posterior&&) noexcept = default;
Posterior::~Posterior() = default;

Prediction Posterior::Predict(const FeatureRows& rows, bool with_variances) const {
  const State& s = *state_;
  const std::vector<Feature>& features = s.covariance_function.features;
  const auto count = static_cast<Index>(rows.size() / features.size());
  const auto prior = static_cast<float>(s.covariance_function.variance + s.sample.cases[0].level);
  Prediction prediction{std::vector<float>(count), std::vector(with_variances ? count : 0, prior)};
  for (Index first = 0; first < count; first += kBlock) {
    const MatrixXf points = Columns(rows, features.size(), first, std::min(kBlock, count - first));
    MatrixXf covariances = s.CovariancesOf(points);
    Eigen::Map<VectorXf>(&prediction.means[first], points.rows()).noalias() =
        covariances.leftCols(s.coefficients.size()) * s.coefficients;
    if (!with_variances) continue;
    Eigen::Map<ArrayXf> variances(&prediction.variances[first], points.rows());
    for (Index f = 0; f < points.cols(); ++f) {
      const auto effect = static_cast<float>(features[f].effect);
      if (features[f].categorical) variances += effect;
      if (!features[f].categorical) variances += effect * points.col(f).array().square();
    }
    if (covariances.cols() == 0) continue;
    s.upper.triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(covariances);
    for (Index i = 0; i < covariances.cols(); ++i) variances -= covariances.col(i).array().square();
  }
  return prediction;
}

double Posterior::Explained() const {
  const Sample& sample = state_->sample;
  const VectorXd wanted = Eigen::Map<const VectorXd>(sample.targets.data(), sample.targets.size());
  const Eigen::LLT<MatrixXd> factor = Factor(NoisyCovariance(state_->covariance_function, sample));
  const double missed =
      factor.solve(wanted).cwiseQuotient(LowerInverse(factor).diagonal()).squaredNorm();
  const double total = (wanted.array() - wanted.mean()).square().sum();
  return missed < total ? 1 - missed / total : 0;
}

}  // namespace tuner
