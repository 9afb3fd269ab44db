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
constexpr double kWeightSpread = 1.5;
constexpr double kEffectSpread = 1.5;
constexpr double kVarianceSpread = 1.0;
constexpr double kNoiseSpread = 1.5;
// In deviations. Without a bound the covariance can become too ill-conditioned to factor.
constexpr double kBound = 3.5;
constexpr double kMinNoise = 2e-4;
constexpr int kFitIterations = 12;
// Candidates that are worked on together, few enough to stay in the cache.
constexpr Index kBlock = 512;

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

MatrixXd NoisyCovariance(const CovarianceFunction& covariance_function, const FeatureRows& rows) {
  MatrixXd result =
      CrossCovariance(covariance_function, Columns(rows, covariance_function.features.size()), rows)
          .cast<double>();
  result.diagonal().array() += covariance_function.noise;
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

// The negative log posterior of the hyperparameters. They are laid out as the weights, the effects,
// the variance and the noise, each as a free number that a tanh keeps within its bounds.
class Evidence : public ceres::FirstOrderFunction {
 public:
  Evidence(const std::vector<Feature>& priors, const FeatureRows& rows,
           std::span<const double> targets)
      : priors_(priors), targets_(Eigen::Map<const VectorXd>(targets.data(), targets.size())) {
    CovarianceFunction medians(priors);
    for (const Hyperparameter& each : Hyperparameters(medians)) {
      medians_.push_back(*each.value);
      spreads_.push_back(each.spread);
    }
    const Index n = targets_.size();
    const auto has_weight = [](const Feature& feature) { return feature.weight > 0; };
    distances_.resize(n * (n + 1) / 2, std::ranges::count_if(priors, has_weight));
    products_.resize(distances_.rows(), NumParameters() - distances_.cols() - 2);
    const MatrixXf points = Columns(rows, priors.size());
    for (Index f = 0, weight = 0, effect = 0; f < points.cols(); ++f) {
      ArrayXf squared(distances_.rows());
      ArrayXf product(distances_.rows());
      for (Index j = 0, pair = 0; j < n; pair += n - j++) {
        squared.segment(pair, n - j) = (points.col(f).tail(n - j).array() - points(j, f)).square();
        product.segment(pair, n - j) = points.col(f).tail(n - j) * points(j, f);
      }
      if (priors[f].categorical) squared = squared.min(1.0F);
      if (priors[f].weight > 0) distances_.col(weight++) = 5 * squared;
      if (priors[f].effect > 0) products_.col(effect++) = product;
    }
  }

  int NumParameters() const final { return static_cast<int>(medians_.size()); }

  CovarianceFunction Decode(const std::vector<double>& free) const {
    CovarianceFunction covariance_function(priors_);
    size_t i = 0;
    for (const Hyperparameter& each : Hyperparameters(covariance_function)) {
      *each.value *= std::exp(each.spread * kBound * std::tanh(free[i++] / kBound));
    }
    covariance_function.noise += kMinNoise;
    return covariance_function;
  }

  bool Evaluate(const double* free, double* cost, double* gradient) const override {
    const Index count = NumParameters();
    const Index n = targets_.size();
    VectorXf values(count);
    *cost = 0;
    for (Index i = 0; i < count; ++i) {
      const double deviations = kBound * std::tanh(free[i] / kBound);
      values[i] = static_cast<float>(medians_[i] * std::exp(spreads_[i] * deviations));
      *cost += deviations * deviations / 2;
    }
    const float variance = values[count - 2];
    const ArrayXf distance = (distances_ * values.head(distances_.cols())).array().sqrt();
    const ArrayXf decay = (-distance).exp();
    const VectorXf shape = (1 + distance + distance.square() * (1.0F / 3)) * decay;
    VectorXf pairs = variance * shape;
    pairs.noalias() += products_ * values.segment(distances_.cols(), products_.cols());

    MatrixXd covariance = MatrixXd::Zero(n, n);
    for (Index j = 0, pair = 0; j < n; pair += n - j++) {
      covariance.col(j).tail(n - j) = pairs.segment(pair, n - j).cast<double>();
    }
    covariance.diagonal().array() += values[count - 1] + kMinNoise;
    const Eigen::LLT<MatrixXd> factor = Factor(std::move(covariance));
    const VectorXd alpha = factor.solve(targets_);
    *cost += targets_.dot(alpha) / 2 + factor.matrixLLT().diagonal().array().log().sum();
    if (gradient == nullptr) return std::isfinite(*cost);

    // The cost's derivative by each pair's covariance, and from that by each hyperparameter.
    const MatrixXd inverse = LowerInverse(factor);
    VectorXf slopes(count);
    slopes[count - 1] = 0;
    for (Index j = 0, pair = 0; j < n; pair += n - j++) {
      pairs.segment(pair, n - j) =
          (inverse.col(j).tail(n - j) - alpha[j] * alpha.tail(n - j)).cast<float>();
      pairs[pair] /= 2;
      slopes[count - 1] += pairs[pair];
    }
    const VectorXf by_distance = pairs.array() * (-variance / 6) * (1 + distance) * decay;
    slopes.head(distances_.cols()).noalias() = distances_.transpose() * by_distance;
    slopes.segment(distances_.cols(), products_.cols()).noalias() = products_.transpose() * pairs;
    slopes[count - 2] = shape.dot(pairs);
    for (Index i = 0; i < count; ++i) {
      const double tanh = std::tanh(free[i] / kBound);
      gradient[i] = (slopes[i] * values[i] * spreads_[i] + kBound * tanh) * (1 - tanh * tanh);
    }
    return std::isfinite(*cost);
  }

 private:
  struct Hyperparameter {
    double* value;
    double spread;
  };

  std::vector<Hyperparameter> Hyperparameters(CovarianceFunction& covariance_function) const {
    std::vector<Hyperparameter> all;
    for (size_t f = 0; f < priors_.size(); ++f) {
      if (priors_[f].weight > 0)
        all.push_back({&covariance_function.features[f].weight, kWeightSpread});
    }
    for (size_t f = 0; f < priors_.size(); ++f) {
      if (priors_[f].effect > 0)
        all.push_back({&covariance_function.features[f].effect, kEffectSpread});
    }
    all.push_back({&covariance_function.variance, kVarianceSpread});
    all.push_back({&covariance_function.noise, kNoiseSpread});
    return all;
  }

  std::vector<Feature> priors_;
  VectorXd targets_;
  std::vector<double> medians_;
  std::vector<double> spreads_;
  // For each pair of rows in the lower triangle, what a weight and what an effect multiplies.
  MatrixXf distances_;
  MatrixXf products_;
};

}  // namespace

CovarianceFunction::CovarianceFunction(const std::vector<Feature>& priors)
    : features(priors), variance(kVariance), noise(kNoise) {}

CovarianceFunction FitCovariance(const std::vector<Feature>& priors, const FeatureRows& rows,
                                 std::span<const double> targets) {
  if (targets.size() < 2) return CovarianceFunction(priors);
  auto* evidence = new Evidence(priors, rows, targets);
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
  return evidence->Decode(free);
}

Regression::Regression(CovarianceFunction covariance_function, FeatureRows rows,
                       std::span<const double> targets)
    : covariance_function_(std::move(covariance_function)), rows_(std::move(rows)) {
  const VectorXd wanted = Eigen::Map<const VectorXd>(targets.data(), targets.size());
  const Eigen::LLT<MatrixXd> factor = Factor(NoisyCovariance(covariance_function_, rows_));
  const VectorXd alpha = factor.solve(wanted);
  coefficients_.assign(alpha.begin(), alpha.end());
  const double missed = alpha.cwiseQuotient(LowerInverse(factor).diagonal()).squaredNorm();
  const double total = (wanted.array() - wanted.mean()).square().sum();
  if (missed < total) explained_ = 1 - missed / total;
}

std::vector<float> Regression::Predict(const FeatureRows& rows) const {
  const size_t width = covariance_function_.features.size();
  std::vector<float> means(rows.size() / width);
  const auto count = static_cast<Index>(means.size());
  const Eigen::Map<const VectorXf> coefficients(coefficients_.data(), coefficients_.size());
  for (Index first = 0; first < count; first += kBlock) {
    const MatrixXf points = Columns(rows, width, first, std::min(kBlock, count - first));
    Eigen::Map<VectorXf>(&means[first], points.rows()).noalias() =
        CrossCovariance(covariance_function_, points, rows_) * coefficients;
  }
  return means;
}

struct Posterior::State {
  struct Block {
    Index first;
    MatrixXf points;
    // Candidates by rows: their covariances, times the inverse of the factor's transpose.
    MatrixXf whitened;
  };

  Index size() const {
    return static_cast<Index>(rows.size() / covariance_function.features.size());
  }
  static Eigen::Map<VectorXf> Part(std::vector<float>& values, const Block& block) {
    return {&values[block.first], block.points.rows()};
  }

  CovarianceFunction covariance_function;
  FeatureRows rows;
  // Both have room for every row to come. The covariance includes the noise.
  MatrixXd covariance;
  MatrixXd factor;
  VectorXf whitened_targets;
  std::vector<Block> blocks;
  std::vector<float> means;
  std::vector<float> variances;
  std::vector<double> fitted;
};

Posterior::Posterior(CovarianceFunction covariance_function, const FeatureRows& rows,
                     size_t capacity)
    : state_(new State{std::move(covariance_function), rows, MatrixXd::Zero(capacity, capacity),
                       MatrixXd::Zero(capacity, capacity)}) {
  const Index n = state_->size();
  const MatrixXd covariance = NoisyCovariance(state_->covariance_function, rows);
  state_->covariance.topLeftCorner(n, n) = covariance;
  state_->factor.topLeftCorner(n, n) = Factor(covariance).matrixL();
}

Posterior::~Posterior() = default;

void Posterior::AddRow(const FeatureRows& row) {
  State& s = *state_;
  const Index n = s.size();
  s.rows.insert(s.rows.end(), row.begin(), row.end());
  VectorXd column =
      CrossCovariance(s.covariance_function, Columns(s.rows, row.size()), row).cast<double>();
  column[n] += s.covariance_function.noise;
  s.covariance.col(n).head(n + 1) = column;
  s.covariance.row(n).head(n + 1) = column;
  const VectorXd solved =
      s.factor.topLeftCorner(n, n).triangularView<Eigen::Lower>().solve(column.head(n));
  s.factor.row(n).head(n) = solved;
  s.factor(n, n) =
      std::sqrt(std::max(column[n] - solved.squaredNorm(), s.covariance_function.noise));

  const VectorXf earlier = solved.cast<float>();
  for (State::Block& block : s.blocks) {
    auto added = block.whitened.col(n);
    Covariances(s.covariance_function, block.points, row.data(), added);
    added.noalias() -= block.whitened.leftCols(n) * earlier;
    added *= static_cast<float>(1 / s.factor(n, n));
    State::Part(s.variances, block) -= added.cwiseAbs2();
  }
}

void Posterior::SetTargets(std::span<const std::optional<double>> targets) {
  State& s = *state_;
  const Index n = s.size();
  std::vector<Index> known;
  VectorXd values = VectorXd::Zero(n);
  for (Index i = 0; i < n; ++i) {
    if (targets[i]) known.push_back(i);
    values[i] = targets[i].value_or(0);
  }
  if (std::ssize(known) < n && !known.empty()) {
    const VectorXd alpha = Factor(s.covariance(known, known)).solve(VectorXd(values(known)));
    values.setZero();
    values(known) = alpha;
    values = s.covariance.topLeftCorner(n, n) * values;
  }
  const auto lower = s.factor.topLeftCorner(n, n);
  const VectorXd whitened = lower.triangularView<Eigen::Lower>().solve(values);
  values -= s.covariance_function.noise *
            lower.transpose().triangularView<Eigen::Upper>().solve(whitened);
  s.fitted.assign(values.begin(), values.end());
  s.whitened_targets = whitened.cast<float>();
  for (const State::Block& block : s.blocks) {
    State::Part(s.means, block).noalias() = block.whitened.leftCols(n) * s.whitened_targets;
  }
}

void Posterior::AddCandidates(const FeatureRows& rows) {
  State& s = *state_;
  const Index n = s.size();
  const size_t width = s.covariance_function.features.size();
  const auto count = static_cast<Index>(rows.size() / width);
  const auto before = static_cast<Index>(s.means.size());
  s.means.resize(before + count);
  s.variances.resize(before + count, static_cast<float>(s.covariance_function.variance));
  const MatrixXf upper = s.factor.topLeftCorner(n, n).transpose().cast<float>();
  for (Index first = 0; first < count; first += kBlock) {
    State::Block block{before + first,
                       Columns(rows, width, first, std::min(kBlock, count - first))};
    block.whitened.resize(block.points.rows(), s.factor.cols());
    auto whitened = block.whitened.leftCols(n);
    whitened = CrossCovariance(s.covariance_function, block.points, s.rows);
    if (n > 0) upper.triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(whitened);
    State::Part(s.means, block).noalias() = whitened * s.whitened_targets;

    auto variances = State::Part(s.variances, block);
    for (Index f = 0; f < block.points.cols(); ++f) {
      const auto effect = static_cast<float>(s.covariance_function.features[f].effect);
      if (effect > 0) variances += effect * block.points.col(f).cwiseAbs2();
    }
    for (Index i = 0; i < n; ++i) variances -= whitened.col(i).cwiseAbs2();
    s.blocks.push_back(std::move(block));
  }
}

const std::vector<float>& Posterior::means() const { return state_->means; }
const std::vector<float>& Posterior::variances() const { return state_->variances; }
const std::vector<double>& Posterior::fitted() const { return state_->fitted; }

}  // namespace tuner
