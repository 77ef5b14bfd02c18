// Adaptive rejection sampling (Gilks and Wild 1992) from a log-concave density on an interval.
// Tangents form the upper hull and chords the squeeze. A density that is not log-concave would be
// sampled wrongly without any sign, so every new point is checked against its neighbours.
#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>

#include "random/variates.hpp"

namespace mdplm {

struct Tangent {
  double x, height, slope;
  double at(double point) const { return height + slope * (point - x); }
};

class Hull {
 public:
  Hull(double lower, double upper) : lower_(lower), upper_(upper) {}

  const Tangent& first() const { return points_[0]; }
  const Tangent& last() const { return points_[count_ - 1]; }

  void insert(const Tangent& point) {
    if (!std::isfinite(point.height) || !std::isfinite(point.slope)) {
      throw std::domain_error("adaptive rejection sampling met a density that is not finite");
    }
    int place = 0;
    while (place < count_ && points_[place].x < point.x) ++place;
    if (place > 0) check_concave(points_[place - 1], point);
    if (place < count_) check_concave(point, points_[place]);
    if (count_ == kCapacity || (place < count_ && points_[place].x == point.x)) return;
    std::copy_backward(&points_[place], points_.data() + count_, points_.data() + count_ + 1);
    points_[place] = point;
    ++count_;
  }

  struct Candidate {
    double x, ceiling, squeeze;
  };

  Candidate draw(Rng& rng) const {
    std::array<double, kCapacity + 1> edges;
    std::array<double, kCapacity> peaks, decays, masses;
    edges[0] = lower_;
    double highest = -INFINITY, total = 0;
    for (int i = 0; i < count_; ++i) {
      edges[i + 1] = i + 1 < count_ ? intersection(points_[i], points_[i + 1]) : upper_;
      peaks[i] = points_[i].at(edges[points_[i].slope > 0 ? i + 1 : i]);
      highest = std::max(highest, peaks[i]);
    }
    for (int i = 0; i < count_; ++i) {
      decays[i] = std::expm1(-steepness(i) * (edges[i + 1] - edges[i]));
      total += masses[i] = -std::exp(peaks[i] - highest) * decays[i] / steepness(i);
    }
    const int i = draw_index(rng, count_, total, [&](int k) { return masses[k]; });
    const double distance = -std::log1p(rng.uniform() * decays[i]) / steepness(i);
    const double x = std::clamp(
        points_[i].slope > 0 ? edges[i + 1] - distance : edges[i] + distance, lower_, upper_);
    const int left = x < points_[i].x ? i - 1 : i;
    if (left < 0 || left + 1 == count_) return {x, points_[i].at(x), -INFINITY};
    const Tangent &a = points_[left], &b = points_[left + 1];
    return {x, points_[i].at(x), a.height + (b.height - a.height) * (x - a.x) / (b.x - a.x)};
  }

 private:
  static constexpr int kCapacity = 48;

  double steepness(int i) const { return std::max(std::abs(points_[i].slope), 1e-100); }

  static double intersection(const Tangent& a, const Tangent& b) {
    if (a.slope <= b.slope) return (a.x + b.x) / 2;
    return std::clamp(a.x + (b.at(a.x) - a.height) / (a.slope - b.slope), a.x, b.x);
  }

  static void check_concave(const Tangent& a, const Tangent& b) {
    const double rounding = 1e-5 + 1e-9 * (std::abs(a.height) + std::abs(b.height));
    if (b.height > a.at(b.x) + rounding || a.height > b.at(a.x) + rounding) {
      throw std::domain_error("adaptive rejection sampling met a density that is not log-concave");
    }
  }

  double lower_, upper_;
  int count_ = 0;
  std::array<Tangent, kCapacity> points_;
};

// `tangent(x)` gives the log density and its slope. `guess` and `width` affect only the speed.
template <class TangentAt>
double draw_log_concave(Rng& rng, const TangentAt& tangent, double lower, double upper,
                        double guess, double width) {
  Hull hull(lower, upper);
  guess = std::clamp(guess, lower, upper);
  // Steps towards a bound stop short of it, since densities are often very steep there.
  const auto towards = [](double from, double step, double bound) {
    return std::abs(step) < 0.75 * std::abs(bound - from) ? from + step
                                                          : from + 0.75 * (bound - from);
  };
  hull.insert(tangent(towards(guess, -width, lower)));
  hull.insert(tangent(towards(guess, width, upper)));
  // An unbounded side needs a tangent that clearly falls, or candidates land absurdly far out.
  const auto is_open = [&](double outward_slope, double room) {
    return std::isinf(room) ? outward_slope * width > -1e-3 : outward_slope * room > 1;
  };
  for (double step = width; is_open(-hull.first().slope, hull.first().x - lower); step *= 2) {
    hull.insert(tangent(towards(hull.first().x, -step, lower)));
    if (step > 1e9 * width) break;
  }
  for (double step = width; is_open(hull.last().slope, upper - hull.last().x); step *= 2) {
    hull.insert(tangent(towards(hull.last().x, step, upper)));
    if (step > 1e9 * width) break;
  }
  for (int attempt = 0; attempt < 10000; ++attempt) {
    const Hull::Candidate candidate = hull.draw(rng);
    const double level = candidate.ceiling + std::log(rng.uniform());
    if (level <= candidate.squeeze) return candidate.x;
    const Tangent point = tangent(candidate.x);
    hull.insert(point);
    if (level <= point.height) return candidate.x;
  }
  throw std::domain_error("adaptive rejection sampling accepted no candidate");
}

}  // namespace mdplm
