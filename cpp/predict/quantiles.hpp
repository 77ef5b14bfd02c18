// Quantiles of finite mixtures, with the terms of one row side by side in lanes. A result is NaN
// where these quick methods do not serve, and Python's general solver then takes that row.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/tails.hpp"

namespace mdplm {

// One row's terms. Their weights may sum to less than one.
struct MixtureRow {
  std::array<const double*, 3> parameters;
  const double* weights;
  Index count;

  // The last lane is filled out with copies of the last term, which have no weight.
  template <class Law>
  void read(std::vector<Law>& laws, Lanes& lane_weights) const {
    laws.clear();
    lane_weights.clear();
    for (Index first = 0; first < count; first += kTileRows) {
      const Index size = std::min<Index>(kTileRows, count - first);
      const auto lane = [&](const double* values, double filler) {
        Lane result = Lane::Constant(filler);
        std::copy_n(values + first, size, result.data());
        return result;
      };
      const auto parameter = [&](int j) { return lane(parameters[j], parameters[j][count - 1]); };
      laws.emplace_back(parameter(0), parameter(1), parameter(2));
      lane_weights.push_back(lane(weights, 0));
    }
  }
};

// Each continuous law is of a t that is unbounded. `centre` and `spread` need only be rough, and
// at(t) gives the distribution function and the density.
struct Cumulative {
  Lane below, density;
};

struct NormalLaw {
  NormalLaw(const Lane& mean, const Lane& sd, const Lane&) : centre(mean), spread(sd) {}

  Cumulative at(double t) const {
    const Lane z = (t - centre) / spread, height = exp_lane(-z.square() / 2);
    const Lane outer = height * scaled_normal_tail(z.abs());
    return {(z < 0).select(outer, 1 - outer), height / (std::sqrt(2 * kPi) * spread)};
  }

  Lane centre, spread;
};

// The logarithm of a gamma variable
struct LogGammaLaw {
  LogGammaLaw(const Lane& log_mean, const Lane& a, const Lane&)
      : centre(log_mean - (3 * a + 1).inverse()),
        spread(a.rsqrt()),
        shape(a),
        log_scale(log_mean - log_lane(a)),
        constant(log_gamma_lane(a)) {}

  Cumulative at(double t) const {
    const Lane x = exp_lane(t - log_scale);
    const Lane density = exp_lane(shape * (t - log_scale) - x - constant);
    return {incomplete_gamma(shape, x, density), density};
  }

  Lane centre, spread, shape, log_scale, constant;
};

// The logit of a beta variable
struct LogitBetaLaw {
  LogitBetaLaw(const Lane& first, const Lane& second, const Lane&)
      : centre(log_lane(first / second)),
        spread((first.inverse() + second.inverse()).sqrt()),
        a(first),
        b(second),
        constant(log_gamma_lane(a) + log_gamma_lane(b) - log_gamma_lane(a + b)) {}

  Cumulative at(double t) const {
    const double log_x = log_logistic(t), log_rest = log_x - t;
    const Lane density = exp_lane(a * log_x + b * log_rest - constant);
    const Lane x = Lane::Constant(std::exp(log_x)), rest = Lane::Constant(std::exp(log_rest));
    return {incomplete_beta(a, b, x, rest, density), density};
  }

  Lane centre, spread, a, b, constant;
};

struct StudentLaw {
  StudentLaw(const Lane& location, const Lane& scale, const Lane& degrees)
      : centre(location),
        spread(scale),
        half(degrees / 2),
        constant(log_gamma_lane(half) + log_gamma(0.5) - log_gamma_lane(half + 0.5)) {}

  Cumulative at(double t) const {
    const Lane z = ((t - centre) / spread).abs().max(1e-100).min(1e100);
    const Lane odds = z.square() / (2 * half), x = (1 + odds).inverse(), rest = odds * x;
    const Lane front = exp_lane(half * log_lane(x) - constant) * rest.sqrt();
    const Lane outer = incomplete_beta(half, Lane::Constant(0.5), x, rest, front) / 2;
    return {(centre > t).select(outer, 1 - outer), front / (z * spread)};
  }

  Lane centre, spread, half, constant;
};

// Newton's method on the logit of the distribution function, inside a shrinking bracket
template <class Law>
class ContinuousQuantiles {
 public:
  void solve(const MixtureRow& row, const double* levels, Index count, double* results) {
    row.read(laws_, weights_);
    total_ = sum([](const Law&) { return Lane::Ones(); });
    centre_ = sum([](const Law& law) { return law.centre; }) / total_;
    const auto variance = [&](const Law& law) -> Lane {
      return law.spread.square() + (law.centre - centre_).square();
    };
    spread_ = std::sqrt(sum(variance) / total_);
    narrow_ = total_ / sum([](const Law& law) -> Lane { return law.spread.inverse(); });
    for (Index j = 0; j < count; ++j) results[j] = levels[j] > 0 ? root(levels[j]) : -HUGE_VAL;
  }

 private:
  template <class Function>
  double sum(const Function& of) const {
    double result = 0;
    for (size_t k = 0; k < laws_.size(); ++k) result += (weights_[k] * of(laws_[k])).sum();
    return result;
  }

  double root(double level) const {
    const double target = std::log(level / (total_ - level));
    double t = centre_ + spread_ * target / std::sqrt(kPi * kPi / 4 + std::abs(target) / 4);
    double low = -HUGE_VAL, high = HUGE_VAL, reach = spread_;
    for (int iteration = 0; iteration < 60; ++iteration) {
      double below = 0, density = 0;
      for (size_t k = 0; k < laws_.size(); ++k) {
        const Cumulative values = laws_[k].at(t);
        below += (weights_[k] * values.below).sum();
        density += (weights_[k] * values.density).sum();
      }
      const double above = std::max(total_ - below, 0.0), error = std::log(below / above) - target;
      if (std::isnan(error)) break;
      const double step = -error * below * above / (total_ * density);
      // A short step squares the error, so it need not be checked.
      if (std::abs(error) < 5e-4 && std::abs(step) < 5e-4 * narrow_) return t + step;
      if (std::abs(error) < 1e-8) return t;
      (error < 0 ? low : high) = t;
      if (std::isinf(high - low)) {
        reach *= 2;
        t += std::abs(step) < reach ? step : std::copysign(reach, -error);
      } else {
        const bool trusts = low < t + step && t + step < high && (iteration < 6 || iteration % 2);
        t = trusts ? t + step : low / 2 + high / 2;
      }
    }
    return NAN;
  }

  std::vector<Law> laws_;
  Lanes weights_;
  double total_ = 0, centre_ = 0, spread_ = 0, narrow_ = 0;
};

// Counts with P(k) = (u + v / k) P(k - 1), summed upwards from zero (Panjer 1981): the Poisson,
// the binomial and the negative binomial. The levels must rise.
class CountQuantiles {
 public:
  void solve(const MixtureRow& row, const double* levels, Index count, double* results) {
    std::fill_n(results, count, NAN);
    row.read(laws_, masses_);
    double below = 0, lost = 0;
    for (size_t j = 0; j < laws_.size(); ++j) {
      const auto underflows = laws_[j].log_zero < kLeastLog;
      lost += underflows.select(masses_[j], 0.0).sum();
      masses_[j] *= exp_lane(laws_[j].log_zero);
      laws_[j].u = underflows.select(0.0, laws_[j].u);
      laws_[j].v = underflows.select(0.0, laws_[j].v);
      below += masses_[j].sum();
    }
    Index found = 0;
    for (int k = 0; k < kMostCounts && found < count;) {
      // The terms that were lost matter only if they could have reached the level.
      if (!(below + lost < levels[found])) {
        if (!(below >= levels[found])) return;
        results[found++] = k;
      } else {
        below += advance(++k);
      }
    }
  }

 private:
  static constexpr double kLeastLog = -500;
  static constexpr int kMostCounts = 5000;

  struct Law {
    Law(const Lane& first, const Lane& second, const Lane& third)
        : log_zero(first), u(second), v(third) {}
    Lane log_zero, u, v;
  };

  // The floor keeps spent terms from turning subnormal, which is slow.
  double advance(int k) {
    Lane total = Lane::Zero();
    for (size_t j = 0; j < laws_.size(); ++j)
      total += masses_[j] = (masses_[j] * (laws_[j].u + laws_[j].v * (1.0 / k))).max(1e-280);
    return total.sum();
  }

  std::vector<Law> laws_;
  Lanes masses_;
};

}  // namespace mdplm
