// The product of a cluster's blocks. Their parameters lie end to end, the response's last.
#pragma once

#include "model/catalogue.hpp"

namespace mdplm {

class Model {
 public:
  Model(std::vector<Settings> descriptions, const Table& table) {
    require(table.n_columns > 0 && table.n_columns % kColumnMultiple == 0,
            "the width of the table");
    for (Settings& settings : descriptions) {
      require(!response_, "the response comes last");
      settings.n_columns = table.n_columns;
      std::unique_ptr<Block> block;
      if (auto kernel = make_kernel(settings)) {
        kernels_.push_back({kernel.get(), size_});
        const std::vector<int> columns = settings.columns("columns");
        std::copy_n(columns.begin(), std::min(columns.size(), kernel->n_scored_columns()),
                    std::back_inserter(kernel_columns_));
        if (kernel->moment_columns() > 0)
          summed_columns_.insert(summed_columns_.end(), columns.begin(), columns.end());
        if (has_gaps(table, columns)) gapped_kernels_.push_back(kernels_.back());
        block = std::move(kernel);
      } else {
        auto response = make_response(settings);
        response_ = response.get();
        response_place_ = size_;
        block = std::move(response);
      }
      block->check(table);
      moment_columns_ = std::max(moment_columns_, block->moment_columns());
      score_work_ += block->score_work();
      draw_work_ += block->draw_work();
      const Index place = size_;
      size_ += block->size();
      blocks_.push_back({std::move(block), place});
    }
  }

  Index size() const { return size_; }
  Index moment_columns() const { return moment_columns_; }
  Index score_work() const { return score_work_; }
  Index draw_work() const { return draw_work_; }
  // The columns that the kernels need in moments, and those that they score
  const std::vector<int>& summed_columns() const { return summed_columns_; }
  const std::vector<int>& kernel_columns() const { return kernel_columns_; }
  Response* response() const { return response_; }
  Index response_place() const { return response_place_; }

  std::vector<Index> places() const {
    std::vector<Index> result;
    for (const auto& entry : blocks_) result.push_back(entry.place);
    return result;
  }

  void draw_prior(Rng& rng, double* theta) {
    for (auto& [block, place] : blocks_) block->draw_prior(rng, theta + place);
  }

  void score_covariates(const double* theta, const Tile& tile, Lane& total) {
    for (auto& [kernel, place] : kernels_) kernel->score(theta + place, tile, total);
  }

  void score_response(const double* theta, const Tile& tile, Lane& total) {
    if (response_) response_->score(theta + response_place_, tile, total);
  }

  double log_floor_factor(const double* theta) const {
    double total = 0;
    for (auto& [block, place] : blocks_) total += block->log_floor_factor(theta + place);
    return total;
  }

  void update(Members& members, Rng& rng, double* theta) {
    for (auto& [block, place] : blocks_) block->update(members, rng, theta + place);
    members.tile.work.add(draw_work_);
  }

  void fit_proposal(Members& members) {
    for (auto& entry : blocks_) entry.block->fit_proposal(members);
    members.tile.work.add(2 * draw_work_);
  }

  void draw_proposal(Noise noise, double* theta) {
    for (auto& [block, place] : blocks_) block->draw_proposal(noise, theta + place);
  }

  double log_importance(Members& members, const double* theta) {
    double total = 0;
    for (auto& [block, place] : blocks_) total += block->log_importance(members, theta + place);
    return total;
  }

  void update_hyperparameters(const Thetas& clusters, Rng& rng) {
    for (auto& [block, place] : blocks_) {
      shifted_ = clusters;
      for (const double*& theta : shifted_) theta += place;
      block->update_hyperparameters(shifted_, rng);
    }
  }

  void append_hyperparameters(std::vector<double>& values) const {
    for (const auto& entry : blocks_) entry.block->append_hyperparameters(values);
  }

  double fill(const double* theta, const Gap& gap, Rng& rng) {
    double total = 0;
    for (auto& [kernel, place] : gapped_kernels_) total += kernel->fill(theta + place, gap, rng);
    return total;
  }

  void centre(const double* row, double* theta) const {
    for (auto& [kernel, place] : kernels_) kernel->centre(row, theta + place);
  }

 private:
  static bool has_gaps(const Table& table, const std::vector<int>& columns) {
    for (Index i = 0; table.missing && i < table.n_rows; ++i) {
      for (const int column : columns) {
        if (table.missing_in(i)[column]) return true;
      }
    }
    return false;
  }

  template <class Pointer>
  struct Placed {
    Pointer block;
    Index place;
  };

  std::vector<Placed<std::unique_ptr<Block>>> blocks_;
  std::vector<Placed<Kernel*>> kernels_, gapped_kernels_;
  std::vector<int> kernel_columns_, summed_columns_;
  Response* response_ = nullptr;
  Index size_ = 0, response_place_ = 0, moment_columns_ = 0, score_work_ = 0, draw_work_ = 0;
  Thetas shifted_;
};

}  // namespace mdplm
