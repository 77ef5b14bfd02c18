// The random effects of one factor, and their moves.
//
// Given everything else, a level's effects have a Laplace approximation N(mode, (L L')^-1), which
// is exact for a normal response. The whitened effects e = L' (b - mode) are then nearly
// independent of all other parameters (as in Tan 2021). The approximation is a function of those
// parameters alone, never of b, so a move that holds e fixed is exact however rough it is.
#pragma once

#include <utility>

#include "effects/covariance.hpp"
#include "random/slice.hpp"
#include "responses/kept_rows.hpp"

namespace mdplm {

class LevelEffects {
 public:
  LevelEffects(const Settings& settings, const Factor& source, const Family& family)
      : factor(source), prior(settings, source), family_(family), q_(source.size), system_(q_) {}

  void allocate() {
    if (values.size()) return;
    for (Matrix* matrix : {&values, &whitened_, &modes_, &trial_, &slopes_})
      matrix->setZero(q_, factor.n_levels);
    roots_.setZero(q_ * q_, factor.n_levels);
    products_ = roots_;
    weights_.setZero(factor.n_levels);
    is_open_.assign(factor.n_levels, false);
  }

  // The methods below work on these rows, whose predictors lack this factor's effects.
  void select(KeptRows& rows, const Table& table, WorkMeter& work) {
    rows_ = &rows;
    work_ = &work;
    levels_.clear();
    if (designs_.size() < rows.size()) designs_.resize(rows.size(), {Lanes(q_), {}, {}});
    for (size_t t = 0; t < rows.size(); ++t) {
      for (int i = 0; i < kTileRows; ++i) {
        const double* row = table.row(rows[t].rows[i]);
        const int level = designs_[t].levels[i] = factor.level_of(row);
        for (int k = 0; k < q_; ++k) designs_[t].z[k][i] = row[factor.columns[k]];
        if (!std::exchange(is_open_[level], true)) levels_.push_back(level);
      }
    }
    for (const int level : levels_) is_open_[level] = false;
  }

  // In order of first appearance
  const std::vector<int>& levels() const { return levels_; }

  // Newton's method from zero. Each level stops by itself, so it does not depend on the others.
  void approximate() {
    for (const int level : levels_) {
      modes_.col(level).setZero();
      is_open_[level] = true;
    }
    for (size_t open = levels_.size(), round = 1; open > 0; ++round) {
      add_derivatives();
      work_->add(static_cast<Index>(open) * (10 + 6 * q_ * q_));
      for (const int level : levels_) {
        if (is_open_[level] && (newton_step(level) || round == kMostSteps)) {
          is_open_[level] = false;
          --open;
        }
      }
    }
  }

  void whiten() {
    for (const int level : levels_) {
      const double *root = &roots_(0, level), *b = &values(0, level), *mode = &modes_(0, level);
      for (int k = 0; k < q_; ++k) {
        double e = 0;
        for (int i = k; i < q_; ++i) e += root[k * q_ + i] * (b[i] - mode[i]);
        whitened_(k, level) = e;
      }
    }
  }

  void colour() { colour(whitened_, values); }

  // Each level's log likelihood given e, which leaves trial() and eta() at the effects that e gives
  const Vector& weigh() {
    colour(whitened_, trial_);
    weigh(trial_);
    return weights_;
  }
  const Matrix& trial() const { return trial_; }
  const Lanes& eta(size_t t) const { return designs_[t].eta; }

  // A Crank-Nicolson step of random length for each level's e. Both forms must be current.
  void refresh(Rng& rng) {
    Matrix& proposed = slopes_;
    for (const int level : levels_) {
      const double step = family_.is_quadratic() ? 1 : std::min(1.0, 2 * rng.uniform());
      for (int k = 0; k < q_; ++k)
        proposed(k, level) = std::sqrt(1 - step * step) * whitened_(k, level) + step * rng.normal();
    }
    if (family_.is_quadratic()) return colour(proposed, values);
    weigh(values);
    before_ = weights_;
    colour(proposed, trial_);
    weigh(trial_);
    for (const int level : levels_) {
      const double squares = proposed.col(level).squaredNorm() - whitened_.col(level).squaredNorm();
      if (std::log(rng.uniform()) < weights_[level] - before_[level] + squares / 2)
        values.col(level) = trial_.col(level);
    }
  }

  // Given the effects, and then together with them (Yu and Meng 2011). The first mixes well where
  // levels have much data, and the second where they have little. All rows must be selected.
  void update_covariance(Rng& rng) {
    if (prior.is_fixed()) return;
    prior.update(values, rng);
    for (size_t t = 0; t < rows_->size(); ++t) set_eta(t, values);
    const std::vector<int>& starts = factor.block_starts;
    for (size_t block = 0; block + 1 < starts.size(); ++block) {
      for (int k = starts[block]; k < starts[block + 1]; ++k) {
        for (int l = starts[block]; l <= k; ++l)
          transform(k, l, starts[block + 1] - starts[block], rng);
      }
    }
  }

  Factor factor;
  EffectCovariance prior;
  Matrix values;  // a column for each level

 private:
  static constexpr size_t kMostSteps = 25;

  struct TileDesign {
    Lanes z, eta;
    std::array<int, kTileRows> levels;
  };

  Lane gather(size_t t, const Matrix& effects, int k) const {
    Lane result;
    for (int i = 0; i < kTileRows; ++i) result[i] = effects(k, designs_[t].levels[i]);
    return result;
  }

  void set_eta(size_t t, const Matrix& effects) {
    TileDesign& design = designs_[t];
    design.eta = (*rows_)[t].eta;
    for (int k = 0; k < q_; ++k)
      design.eta[factor.predictors[k]] += design.z[k] * gather(t, effects, k);
  }

  // Adds each row's term to element 0 of its level's stretch of `stride` totals.
  void scatter(size_t t, const Lane& terms, double* totals, Index stride) const {
    const int* levels = designs_[t].levels.data();
    for (int i = 0, size = (*rows_)[t].size; i < size; ++i) totals[levels[i] * stride] += terms[i];
  }

  Lane log_likelihood(size_t t) const {
    const KeptTile& tile = (*rows_)[t];
    return family_.log_likelihood(designs_[t].eta.data(), tile.outcome(), tile.phi);
  }

  void add_derivatives() {
    for (const int level : levels_) {
      std::fill_n(&slopes_(0, level), q_, 0.0);
      std::fill_n(&products_(0, level), q_ * q_, 0.0);
    }
    for (size_t t = 0; t < rows_->size(); ++t) {
      const TileDesign& design = designs_[t];
      const KeptTile& tile = (*rows_)[t];
      const auto is_open = [&](int level) { return is_open_[level]; };
      if (std::none_of(design.levels.begin(), design.levels.end(), is_open)) continue;
      set_eta(t, modes_);
      Lane slope, curvature;
      for (int k = 0; k < q_; ++k) {
        const int c = factor.predictors[k];
        if (k == 0 || c != factor.predictors[k - 1])
          family_.differentiate(design.eta.data(), c, tile.outcome(), tile.phi, slope, curvature);
        scatter(t, slope * design.z[k], &slopes_(k, 0), q_);
        for (int l = k; l < q_; ++l) {
          if (factor.predictors[l] == c)
            scatter(t, curvature * design.z[k] * design.z[l], &products_(k * q_ + l, 0), q_ * q_);
        }
      }
      work_->add(120 * q_ + 20 * q_ * q_);
    }
  }

  // Whether the level has converged
  bool newton_step(int level) {
    double *step = &slopes_(0, level), *mode = &modes_(0, level), *lower = system_.lower.data();
    const double *products = &products_(0, level), *precision = prior.precision.data();
    for (int j = 0; j < q_ * q_; ++j) lower[j] = products[j] + precision[j];
    for (int k = 0; k < q_; ++k) {
      for (int l = 0; l < q_; ++l) step[k] -= precision[k * q_ + l] * mode[l];
    }
    system_.factorize();
    std::copy_n(lower, q_ * q_, &roots_(0, level));
    system_.solve_lower(step);
    double gain = 0, longest = 1.5;
    for (int k = 0; k < q_; ++k) gain += step[k] * step[k];
    system_.solve_upper(step, q_);
    for (int k = 0; k < q_; ++k) longest = std::max(longest, std::abs(step[k]));
    const double length = family_.is_quadratic() ? 1 : 1.5 / longest;
    for (int k = 0; k < q_; ++k) mode[k] += length * step[k];
    return family_.is_quadratic() || gain < 0.1;
  }

  void colour(const Matrix& whitened, Matrix& effects) const {
    for (const int level : levels_) {
      const double* root = &roots_(0, level);
      double* b = &effects(0, level);
      for (int k = q_ - 1; k >= 0; --k) {
        double value = whitened(k, level);
        for (int i = k + 1; i < q_; ++i) value -= root[k * q_ + i] * b[i];
        b[k] = value / root[k * q_ + k];
      }
      for (int k = 0; k < q_; ++k) b[k] += modes_(k, level);
    }
  }

  // log(likelihood * prior of b / det L)
  void weigh(const Matrix& effects) {
    for (const int level : levels_) {
      const double* b = &effects(0, level);
      double squares = 0;
      LogProduct determinant;
      for (int k = 0; k < q_; ++k) {
        determinant.multiply(roots_(k * q_ + k, level));
        for (int l = 0; l < q_; ++l) squares += b[k] * prior.precision(l, k) * b[l];
      }
      weights_[level] = -squares / 2 - determinant.value();
    }
    for (size_t t = 0; t < rows_->size(); ++t) {
      set_eta(t, effects);
      scatter(t, log_likelihood(t), weights_.data(), 1);
      work_->add(80 + 30 * q_);
    }
  }

  // Slice samples the move of EffectCovariance::log_prior_after.
  void transform(int k, int l, int block_size, Rng& rng) {
    const int c = factor.predictors[k];
    directions_.resize(rows_->size());
    origins_.resize(rows_->size());
    for (size_t t = 0; t < rows_->size(); ++t) {
      directions_[t] = designs_[t].z[k] * gather(t, values, l);
      origins_[t] = designs_[t].eta[c];
    }
    const auto amount = [&](double x) { return k == l ? std::expm1(x) : x; };
    const auto posterior = [&](double x) {
      double total = prior.log_prior_after(k, l, x, block_size);
      for (size_t t = 0; t < rows_->size(); ++t) {
        designs_[t].eta[c] = origins_[t] + amount(x) * directions_[t];
        total += log_likelihood(t).head((*rows_)[t].size).sum();
        work_->add(family_.is_quadratic() ? 20 : 70);
      }
      return total;
    };
    // Neither factor changes along the move, as the slice's width must not.
    const double unit = k == l ? 1 : prior.scale() / std::sqrt(prior.covariance()(l, l));
    const double x = slice_update(rng, posterior, 0, unit * 6 / std::cbrt(factor.n_levels));
    for (size_t t = 0; t < rows_->size(); ++t)
      designs_[t].eta[c] = origins_[t] + amount(x) * directions_[t];
    values.row(k) += amount(x) * values.row(l);
    prior.transform(k, l, x);
  }

  const Family& family_;
  int q_;
  Cholesky system_;
  KeptRows* rows_ = nullptr;
  WorkMeter* work_ = nullptr;
  std::vector<TileDesign> designs_;
  std::vector<int> levels_;
  std::vector<std::uint8_t> is_open_;
  Matrix whitened_, modes_, trial_, slopes_, products_,
      roots_;  // the last two hold square matrices
  Vector weights_, before_;
  Lanes directions_, origins_;
};

}  // namespace mdplm
